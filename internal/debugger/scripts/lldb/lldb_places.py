"""Turn addresses into functions and lines, for the scripts that answer one request."""

import json
import os
import sys
import traceback
from collections.abc import Callable
from typing import Any

import lldb
from common import SCRATCH, Failure, say
from lldb_common import SETUP, execute


def place(name: str | None, file: Any, line: int) -> dict[str, Any]:
    known = file.IsValid() and line
    return {
        "function": (name or "").removeprefix("::"),
        "file": os.path.normpath(file.fullpath) if known else "",
        "line": line if known else 0,
    }


def start_of(address: Any) -> dict[str, Any]:
    entry = address.GetLineEntry()
    return place("", entry.GetFileSpec(), entry.GetLine())


def places(address: Any) -> list[dict[str, Any]]:
    """The functions at an address, the innermost inlined one first, each with the place where it starts."""
    scope = lldb.eSymbolContextFunction | lldb.eSymbolContextBlock | lldb.eSymbolContextLineEntry | lldb.eSymbolContextSymbol
    context = address.GetSymbolContext(scope)
    file, line = context.GetLineEntry().GetFileSpec(), context.GetLineEntry().GetLine()
    found = []
    block = context.GetBlock().GetContainingInlinedBlock()
    while block.IsValid():
        found.append(place(block.GetInlinedName(), file, line) | {"start": place("", file, 0)})
        file, line = block.GetInlinedCallSiteFile(), block.GetInlinedCallSiteLine()
        block = block.GetParent().GetContainingInlinedBlock()
    function = context.GetFunction()
    # lldb makes up symbols for code that has none.
    if not function.IsValid() and (not (function := context.GetSymbol()).IsValid() or function.IsSynthetic()):
        return []
    name = function.GetMangledName() or function.GetName()
    return [*found, place(name, file, line) | {"start": start_of(function.GetStartAddress())}]


def serve(debugger: Any, handler: Callable[[Any, Any], object]) -> None:
    """Print the handler's reply to the request, and exit sooner than lldb would free its tables."""
    # lldb's own remarks must stay out of the reply.
    answer = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    debugger.SetAsync(False)
    for command in [*SETUP, "settings set target.preload-symbols false"]:
        execute(debugger, command)
    try:
        with open(SCRATCH + "/request.json") as file:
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
