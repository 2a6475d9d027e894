"""What gdb and lldb share: the classes that print as IR, the call that prints one, and the frame that matters after a crash."""

import re

from common import PREFIX

# In the order of the enum Kind in ir_objects.h.
KINDS = [
    "llvm::Value",
    "llvm::Type",
    "llvm::Module",
    "llvm::Metadata",
    "llvm::Loop",
    "llvm::CallGraphSCC",
    "llvm::LazyCallGraph::SCC",
    "llvm::MachineFunction",
    "llvm::MachineInstr",
    "llvm::SCEV",
]
# The kinds that tell which IR function is being worked on.
PLACED = {
    KINDS.index(name) for name in ("llvm::Value", "llvm::Loop", "llvm::CallGraphSCC", "llvm::LazyCallGraph::SCC", "llvm::MachineFunction")
}
# In the order of the enum Request in ir_printer.cpp.
WHOLE, NAMES, LINES = range(3)
UNREADABLE = "<not valid IR: uninitialised, freed or half built>"
CRASH_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE")
# Frames that only pass a failure on.
MESSENGER = re.compile(r"llvm::(report_|llvm_unreachable_internal|sys::|(dyn_)?cast\w*<|isa\w*<)|std::|__|abort|raise")
LIBRARY_SOURCE = ("/opt/llvm/", "/usr/", "/tcb/tools/")


def call(function: int, request: int, number: int, address: int) -> str:
    return f"((unsigned long (*)(long, long, unsigned long)) {function:#x})({request}, {number}, {address:#x})"


def describe_call(function: int, kind: int, address: int, names_only: bool) -> str:
    """An expression whose value is the address of an Answer: a length of 8 bytes, then the text."""
    return call(function, NAMES if names_only else WHOLE, kind, address)


def lines_call(function: int, socket_number: int) -> str:
    """An expression that starts the copy of the program that ir_lines.py talks to."""
    return call(function, LINES, socket_number, 0)


def is_plugin(library: str) -> bool:
    """Whether a loaded file is neither LLVM's nor the system's."""
    return library.startswith("/") and not library.startswith((PREFIX, "/lib", "/usr/lib", "/tcb/tools/"))


def is_one_of(function: str, names: list[str]) -> bool:
    """Whether a function, as a debugger writes it, has one of some names."""
    return any(function == name or function.startswith(name + "(") for name in names)


def frame_that_matters(frames: list[tuple[str, str, bool]]) -> int:
    """Choose among (function, source file, is in a plugin), innermost first."""
    own = (i for i, (_, file, in_plugin) in enumerate(frames) if in_plugin and not file.startswith(LIBRARY_SOURCE))
    llvm = (i for i, (function, file, _) in enumerate(frames) if file.startswith("/opt/llvm/") and not MESSENGER.match(function))
    return next(own, next(llvm, 0))
