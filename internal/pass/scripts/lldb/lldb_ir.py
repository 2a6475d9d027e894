"""Print LLVM's objects as IR in lldb, and tell which IR function a frame works on."""

from typing import Any

import lldb
from ir_kinds import KINDS, PLACED, UNREADABLE, describe_call, lines_call
from ir_lines import NULL, Lines

MAX_FRAMES = 64
# Has tcb drop the address that an editor's adapter puts before a summary.
MARK = "\ufdd1"

lines = Lines()
# When the copy that prints the lines was forked.
forked_at: tuple[int, int] | None = None


def base_of(type_: Any) -> tuple[int, int] | None:
    """The kind that a class derives from, and where that base lies in it."""
    type_ = type_.GetCanonicalType().GetUnqualifiedType()
    if type_.GetName() in KINDS:
        return KINDS.index(type_.GetName()), 0
    for base in map(type_.GetDirectBaseClassAtIndex, range(type_.GetNumberOfDirectBaseClasses())):
        if found := base_of(base.GetType()):
            return found[0], found[1] + base.GetOffsetInBytes()
    return None


def is_ir(type_: Any, _: object) -> bool:
    return "llvm::" in (type_.GetName() or "") and base_of(type_) is not None


def locate(value: Any) -> tuple[int, int] | None:
    value = value.GetNonSyntheticValue()
    if value.GetType().IsReferenceType() or value.GetType().IsPointerType():
        value = value.Dereference()
    found = base_of(value.GetType()) if value.IsValid() else None
    address = value.GetLoadAddress()
    return (found[0], address + found[1]) if found and address not in (0, lldb.LLDB_INVALID_ADDRESS) else None


def printer_address(target: Any) -> int:
    return int(target.FindModule(lldb.SBFileSpec("ir_printer.so")).FindSymbol("tcb_describe").GetStartAddress().GetLoadAddress(target))


def evaluate(frame: Any, expression: str) -> int:
    options = lldb.SBExpressionOptions()
    options.SetSuppressPersistentResult(True)
    options.SetTimeoutInMicroSeconds(0)
    return int(frame.EvaluateExpression(expression, options).GetValueAsUnsigned())


def describe(frame: Any, kind: int, address: int, names_only: bool) -> str | None:
    process = frame.GetThread().GetProcess()
    answer = evaluate(frame, describe_call(printer_address(process.GetTarget()), kind, address, names_only))
    error = lldb.SBError()
    length = process.ReadUnsignedFromMemory(answer, 8, error)
    if error.Fail() or length >= 1 << 63:
        return None
    return str(process.ReadMemory(answer + 8, length, error).decode(errors="replace")) if length else ""


def moment(process: Any) -> tuple[int, int]:
    """Changes whenever the program runs, also for an expression."""
    return process.GetUniqueID(), process.GetStopID(True)


def pointer_summary(pointer: Any) -> str:
    found = base_of(pointer.GetType().GetCanonicalType().GetPointeeType())
    if not found:
        return ""
    if not (address := pointer.GetValueAsUnsigned()):
        return NULL
    process = pointer.GetProcess()

    def fork(socket_number: int) -> None:
        global forked_at
        frame = process.GetSelectedThread().GetSelectedFrame()
        started = evaluate(frame, lines_call(printer_address(process.GetTarget()), socket_number))
        forked_at = moment(process)
        if not started:
            raise OSError("lldb cannot call a function here")

    if forked_at != moment(process):
        lines.forget()
    return lines.line(found[0], address + found[1], fork)


def ir_summary(value: Any, _: object) -> str:
    """All of an object, or one line for a pointer."""
    referent = value.Dereference() if value.GetType().IsReferenceType() else value
    if referent.GetType().IsPointerType():
        return pointer_summary(referent)
    frame = value.GetProcess().GetSelectedThread().GetSelectedFrame()
    found = locate(value)
    text = (found and describe(frame, *found, False) or UNREADABLE).strip("\n")
    return f"\n{text}" if "\n" in text else text.strip()


def brief_summary(value: Any, _: object) -> str:
    """For an editor's narrow list of variables."""
    text = ir_summary(value, _).strip()
    return MARK + text if text else ""


def in_function(thread: Any, name: str) -> bool:
    """Whether the innermost frame with an IR argument works on the IR function of a name."""
    for i in range(MAX_FRAMES):
        frame = thread.GetFrameAtIndex(i)
        for kind, address in [found for found in map(locate, frame.GetVariables(True, False, False, True)) if found]:
            if kind in PLACED and (names := describe(frame, kind, address, True)):
                return name in names.split("\n")
    return False
