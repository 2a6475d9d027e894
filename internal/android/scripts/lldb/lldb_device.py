"""Carry out the plan of a session on a device in the image's lldb: for the terminal, or step by step for an editor."""

import os
import sys
import time
import traceback
from typing import Any

sys.path[:0] = ["/tcb/session/python"]
sys.pycache_prefix = "/tcb/cache/derived/bytecode"

import lldb_common
import lldb_link
from common import Failure, say
from device_messages import CONTROL_PORT, FINISHED
from lldb_common import execute
from lldb_link import Link, break_before_main

SETUP = [
    *lldb_common.SETUP,
    "settings set interpreter.prompt-on-quit false",
    "settings set target.preload-symbols false",
    # If the user launches a program by hand, lldb would otherwise overwrite the device's copy.
    "settings set target.auto-install-main-executable false",
    "script import lldb_link",
    *(f"command script add --function lldb_device.{name} tcb-{name}" for name in ("start", "connect", "attach", "go")),
]


def open_link(debugger: Any) -> Link:
    """Retry until tcb listens, which it does once it has the plan."""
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
            link.set_breakpoints(link.debugger.GetDummyTarget())
            say("connected; go on with: platform process list, or: process attach -p PID")
            return True
        link.attach(target)
        link.set_breakpoints(target)
        runs_on = bool(link.asked) or (plan["fresh"] and break_before_main(target))
    if link.asked and not plan["fresh"]:
        for text, breakpoint_ in link.asked.items():
            if not breakpoint_.GetNumLocations():
                say(f"the breakpoint {text} matches no code that is loaded yet")
        say(f"attached to process {plan['pid']}; it runs on to a breakpoint")
    if runs_on:
        link.process.Continue()
    pause_if_ending(link)
    stopped = link.judge()
    execute(link.debugger, "process status")
    return stopped


def run_plan(link: Link) -> bool:
    if not run_to_first_stop(link):
        return False
    worked = True
    for command in link.plan["commands"]:
        worked = execute(link.debugger, command) and worked
        pause_if_ending(link)
    return worked


def start(debugger: Any, _command: str, _result: object, _: object) -> None:
    """Run the plan of tcb shell --attach-device."""
    link = open_link(debugger)
    try:
        link.debugger.SetDestroyCallback(link.release)
        link.debugger.SetAsync(False)
        worked = run_plan(link)
        link.tell(FINISHED)
        if link.plan["batch"]:
            link.end(0 if worked else 1)
    except Failure as failure:
        say(str(failure))
        link.end(1)
    except Exception:
        traceback.print_exc()
        say("tcb's script failed in LLDB")
        link.end(1)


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
