"""Ask tcb for a plan or a verdict. server.go is the other end."""

import _socket
import json
import sys

from common import Failure, say
from messages import PORT, Event, Plan, Reply, Request


def ask(request: Request) -> Reply:
    """Show tcb's messages until its answer comes. The module socket would take longer to import than this takes to run."""
    connection = _socket.socket()
    connection.connect(("127.0.0.1", PORT))
    connection.sendall(json.dumps(request).encode() + b"\n")
    with open(connection.detach(), "rb") as lines:
        for line in lines:
            reply: Reply = json.loads(line)
            if reply["error"]:
                raise Failure(reply["error"])
            if not reply["message"]:
                return reply
            print(reply["message"], end="", file=sys.stderr, flush=True)
    raise Failure("tcb did not answer")


def get_plan(kind: str) -> Plan:
    """kind is plan, rebuild or printer."""
    plan = ask({"ask": kind, "event": None, "stack": ""})["plan"]
    assert plan
    return plan


def describe_origin(stack: str) -> str:
    return ask({"ask": "origin", "event": None, "stack": stack})["origin"]


def report(event: Event) -> bool:
    """Show the verdict on an event, and return whether all is well."""
    verdict = ask({"ask": "verdict", "event": event, "stack": ""})["verdict"]
    assert verdict
    for note in verdict["notes"]:
        say(note)
    return verdict["ok"]
