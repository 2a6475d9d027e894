"""Carry out the plan of a session on a device in the image's lldb: for the terminal, or step by step for an editor."""

import os
import sys
import time
from typing import Any

sys.path[:0] = ["/tcb/session/python"]
sys.pycache_prefix = "/tcb/cache/derived/bytecode"

import lldb
import lldb_common
import lldb_link
from common import Failure, say
from lldb_common import break_at, execute
from lldb_link import Link, break_before_main

CONTROL_PORT = 5038
SETUP = [
    *lldb_common.SETUP,
    "settings set interpreter.prompt-on-quit false",
    "settings set target.preload-symbols false",
    # For a program that the user launches by hand: lldb would overwrite the device's copy.
    "settings set target.auto-install-main-executable false",
    "script import lldb_link",
    *(f"command script add --function lldb_device.{name} tcb-{name}" for name in ("start", "connect", "attach", "go")),
]


def open_link(debugger: Any) -> Link:
    """tcb listens once it has the plan."""
    while True:
        try:
            return Link(debugger, CONTROL_PORT, os._exit)
        except ConnectionRefusedError:
            time.sleep(0.005)


def pause_if_ending(link: Link) -> None:
    with link.busy:
        pass


def run_to_first_stop(link: Link) -> bool:
    plan = link.plan
    with link.busy:
        link.connect()
        target = link.debugger.CreateTarget("")
        if not plan["pid"]:
            for text in plan["breaks"] or ():
                break_at(link.debugger.GetDummyTarget(), text)
            say("connected; go on with: platform process list, or: process attach -p PID")
            return True
        link.attach(target)
        asked = {text: break_at(target, text) for text in plan["breaks"] or ()}
        runs_on = bool(asked) or (plan["fresh"] and break_before_main(target))
    if asked and not plan["fresh"]:
        for text in [text for text, breakpoint_ in asked.items() if not breakpoint_.GetNumLocations()]:
            say(f"the breakpoint {text} matches no code that is loaded yet")
        say(f"attached to process {plan['pid']}; it runs on to a breakpoint")
    if runs_on:
        link.process.Continue()
    pause_if_ending(link)
    stopped = bool(link.process.GetState() == lldb.eStateStopped)
    for text, breakpoint_ in asked.items():
        if not breakpoint_.GetNumLocations():
            say(f"the breakpoint {text} matches no code")
        elif not stopped:
            say(f"the breakpoint {text} was never hit")
    if not stopped:
        say("the program ended without stopping")
    execute(link.debugger, "process status")
    return stopped


def start(debugger: Any, _command: str, _result: object, _: object) -> None:
    """Run the plan of tcb shell --attach-device."""
    link = open_link(debugger)
    link.debugger.SetDestroyCallback(link.let_go)
    link.debugger.SetAsync(False)
    try:
        worked = run_to_first_stop(link)
    except Failure as failure:
        say(str(failure))
        link.end(1)
    for command in (link.plan["commands"] or ()) if worked else ():
        worked = execute(link.debugger, command) and worked
        pause_if_ending(link)
    if link.plan["batch"]:
        link.end(0 if worked else 1)


def connect(debugger: Any, _command: str, result: Any, _: object) -> None:
    """For the adapter: select the device, before it makes its target."""
    link = open_link(debugger)
    with link.step(result):
        link.connect()


def attach(debugger: Any, _command: str, result: Any, _: object) -> None:
    """For the adapter: attach in its target, whose events it listens to."""
    with lldb_link.current.step(result):
        lldb_link.current.attach(debugger.GetSelectedTarget())


def go(_debugger: Any, entry: str, _result: Any, _: object) -> None:
    """For the adapter: set the first stop."""
    lldb_link.current.set_first_stop(entry)


def __lldb_init_module(debugger: Any, _: object) -> None:
    for command in SETUP:
        execute(debugger, command)
