"""Turn addresses into functions and lines, for the scripts that answer one request."""

import json
import os
import sys
import traceback
from collections.abc import Callable
from typing import Any

import lldb
from common import Failure, say
from frame_messages import Frame
from lldb_common import SETUP, execute


def location(file: Any, line: int) -> tuple[str, int]:
    return (os.path.normpath(file.fullpath), line) if file.IsValid() and line else ("", 0)


def frame(name: str | None, at: tuple[str, int] = ("", 0), start: tuple[str, int] = ("", 0)) -> Frame:
    return Frame(function=(name or "").removeprefix("::"), file=at[0], line=at[1], start_file=start[0], start_line=start[1])


def places(address: Any) -> list[Frame]:
    """The functions at an address, with the innermost inlined function first."""
    scope = lldb.eSymbolContextFunction | lldb.eSymbolContextBlock | lldb.eSymbolContextLineEntry | lldb.eSymbolContextSymbol
    context = address.GetSymbolContext(scope)
    at = location(context.GetLineEntry().GetFileSpec(), context.GetLineEntry().GetLine())
    found = []
    block = context.GetBlock().GetContainingInlinedBlock()
    while block.IsValid():
        found.append(frame(block.GetInlinedName(), at))
        at = location(block.GetInlinedCallSiteFile(), block.GetInlinedCallSiteLine())
        block = block.GetParent().GetContainingInlinedBlock()
    function = context.GetFunction()
    if not function.IsValid():
        function = context.GetSymbol()
        # lldb makes up symbols for code that has none.
        if not function.IsValid() or function.IsSynthetic():
            return []
    start = function.GetStartAddress().GetLineEntry()
    return [*found, frame(function.GetMangledName() or function.GetName(), at, location(start.GetFileSpec(), start.GetLine()))]


def serve(debugger: Any, handler: Callable[[Any, Any], object]) -> None:
    """Print the handler's reply to the request, and exit without waiting for lldb to free its symbol tables."""
    # lldb's own output must stay out of the reply.
    answer = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    debugger.SetAsync(False)
    for command in [*SETUP, "settings set target.preload-symbols false"]:
        execute(debugger, command)
    try:
        with open("/tcb/work/request.json") as file:
            reply = handler(debugger, json.load(file))
        with open(answer, "w") as out:
            json.dump(reply, out)
        os._exit(0)
    except Failure as failure:
        say(str(failure))
    except Exception:
        traceback.print_exc()
    sys.stderr.flush()
    os._exit(1)
