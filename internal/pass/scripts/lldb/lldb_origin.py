"""The command origin."""

from typing import Any

import lldb
import lldb_ir
from client import describe_origin
from ir_kinds import KINDS
from origins import MAX_STACK_TEXT, NOT_RECORDED, USAGE, origin_call


def origin(_debugger: Any, expression: str, context: Any, result: Any, _: object) -> None:
    """Say which line of your pass made an IR value. Usage: origin VALUE"""
    target, frame = context.GetTarget(), context.GetFrame()
    function = target.FindModule(lldb.SBFileSpec("heap.so")).FindSymbol("tcb_origin")
    if not frame.IsValid() or not function.IsValid():
        result.SetError(NOT_RECORDED)
        return
    value = frame.EvaluateExpression(expression or "0")
    found = lldb_ir.locate(value)
    if value.GetError().Fail():
        result.SetError(value.GetError())
    elif not found or KINDS[found[0]] != "llvm::Value":
        result.SetError(USAGE)
    elif lldb_ir.describe(frame, *found, True) is None:
        result.SetError(f"{expression} is not valid IR")
    else:
        text = lldb_ir.evaluate(frame, origin_call(function.GetStartAddress().GetLoadAddress(target), found[1]))
        result.AppendMessage(describe_origin(context.GetProcess().ReadCStringFromMemory(text, MAX_STACK_TEXT, lldb.SBError())))
