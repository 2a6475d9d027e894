"""Print LLVM's objects as IR in lldb, and tell which IR function a frame works on."""

from typing import Any

import lldb
from ir_kinds import KINDS, PLACED, UNREADABLE, describe_call

MAX_FRAMES = 64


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


def describe(frame: Any, kind: int, address: int, names_only: bool) -> str | None:
    process = frame.GetThread().GetProcess()
    target = process.GetTarget()
    function = target.FindModule(lldb.SBFileSpec("ir_printer.so")).FindSymbol("tcb_describe").GetStartAddress().GetLoadAddress(target)
    options = lldb.SBExpressionOptions()
    options.SetSuppressPersistentResult(True)
    options.SetTimeoutInMicroSeconds(0)
    answer = frame.EvaluateExpression(describe_call(function, kind, address, names_only), options).GetValueAsUnsigned()
    error = lldb.SBError()
    length = process.ReadUnsignedFromMemory(answer, 8, error)
    if error.Fail() or length >= 1 << 63:
        return None
    return str(process.ReadMemory(answer + 8, length, error).decode(errors="replace")) if length else ""


def ir_summary(value: Any, _: object) -> str:
    frame = value.GetProcess().GetSelectedThread().GetSelectedFrame()
    found = locate(value)
    text = (found and describe(frame, *found, False) or UNREADABLE).strip("\n")
    return f"\n{text}" if "\n" in text else text.strip()


def brief_summary(value: Any, _: object) -> str:
    """For an editor's narrow list of variables. The mark has tcb drop the address that the adapter puts first."""
    null = value.GetType().IsPointerType() and not value.GetValueAsUnsigned()
    return "\ufdd1" + ("nullptr" if null else ir_summary(value, _).strip())


def string_summary(value: Any, _: object) -> str:
    data, length = (value.GetChildMemberWithName(name).GetValueAsUnsigned() for name in ("Data", "Length"))
    text = value.GetProcess().ReadMemory(data, min(length, 4096), lldb.SBError()) if length else b""
    return "<not initialised>" if text is None else f'"{text.decode(errors="replace")}"'


def in_function(thread: Any, name: str) -> bool:
    """Whether the innermost frame with an IR argument works on the IR function of a name."""
    for i in range(MAX_FRAMES):
        frame = thread.GetFrameAtIndex(i)
        for kind, address in [found for found in map(locate, frame.GetVariables(True, False, False, True)) if found]:
            if kind in PLACED and (names := describe(frame, kind, address, True)):
                return name in names.split("\n")
    return False
