"""Turn breakpoints off while the pass works on other functions than --function names. gate.c says when."""

import os
from typing import Any

import lldb
from ir_kinds import is_one_of
from messages import Gate

gate: Gate | None = None
moved: Any = None
watched: list[Any] = []
turned_off: list[Any] = []


def watch(target: Any, new_gate: Gate | None, breakpoints: list[Any]) -> None:
    """Call this before each run."""
    global gate, moved, watched
    turn_on()
    gate, watched = new_gate, breakpoints
    if gate and moved is None:
        moved = target.BreakpointCreateByName(gate["moved"]["symbol"], os.path.basename(gate["moved"]["library"]))
        moved.SetScriptCallbackFunction("lldb_pass.lldb_gate.on_moved")


def flag_address(target: Any) -> int:
    assert gate
    module = target.FindModule(lldb.SBFileSpec(gate["is_open"]["library"]))
    return int(module.ResolveFileAddress(gate["is_open"]["address"]).GetLoadAddress(target))


def is_behind_gate(breakpoint_: Any) -> bool:
    functions = [location.GetAddress().GetSymbol().GetName() or "" for location in breakpoint_]
    return bool(gate and functions and all(is_one_of(function, gate["functions"]) for function in functions))


def turn_on() -> None:
    while turned_off:
        turned_off.pop().SetEnabled(True)


def on_moved(frame: Any, _location: object, _: object) -> bool:
    process = frame.GetThread().GetProcess()
    turn_on()
    if not process.ReadUnsignedFromMemory(flag_address(process.GetTarget()), 1, lldb.SBError()):
        turned_off.extend(b for b in watched if b.IsValid() and b.IsEnabled() and is_behind_gate(b))
        for breakpoint_ in turned_off:
            breakpoint_.SetEnabled(False)
    return False


def open_at_stop(process: Any) -> None:
    """At a prompt, the breakpoints are as the user has set them. The gate closes again at the next other function."""
    if turned_off:
        process.WriteMemory(flag_address(process.GetTarget()), b"\1", lldb.SBError())
    turn_on()
