"""What the plans for a pass and for a device share."""

import os
import sys
from typing import Any

import lldb
from common import CACHE
from messages import Breakpoint

SETUP = [
    "settings set show-progress false",
    "settings set use-source-cache false",
    "settings set symbols.enable-lldb-index-cache true",
    f"settings set symbols.lldb-index-cache-path {CACHE}/derived/lldb-index",
    *(["settings set use-color false"] if os.environ.get("NO_COLOR") else []),
]


def execute(debugger: Any, command: str) -> bool:
    result = lldb.SBCommandReturnObject()
    # Within a command, lldb would go on using the process that the command began with.
    target = debugger.GetSelectedTarget()
    frame = target.GetProcess().GetSelectedThread().GetSelectedFrame()
    debugger.GetCommandInterpreter().HandleCommand(command, lldb.SBExecutionContext(frame if frame.IsValid() else target), result)
    print(result.GetOutput() or "", end="", flush=True)
    print(result.GetError() or "", end="", file=sys.stderr, flush=True)
    return bool(result.Succeeded())


def set_breakpoint(target: Any, place: Breakpoint) -> Any:
    if place["file"]:
        breakpoint_ = target.BreakpointCreateByLocation(place["file"], place["line"])
    else:
        breakpoint_ = target.BreakpointCreateByName(place["function"])
    if place["condition"]:
        breakpoint_.SetCondition(place["condition"])
    return breakpoint_


def stops_at_entry(target: Any, entry: str) -> bool:
    """entry is yes, no, or auto for: unless there is a breakpoint."""
    return entry == "yes" or (entry == "auto" and not target.GetNumBreakpoints())
