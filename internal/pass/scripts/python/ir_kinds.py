"""What gdb and lldb share: the classes that print as IR, the call that prints one, and the frame that matters after a crash."""

import re

from common import PREFIX

# In the order of the enum Kind in ir_printer.cpp.
KINDS = [
    "llvm::Value",
    "llvm::Type",
    "llvm::Module",
    "llvm::Metadata",
    "llvm::Loop",
    "llvm::CallGraphSCC",
    "llvm::LazyCallGraph::SCC",
    "llvm::MachineFunction",
]
# The kinds that tell which IR function is being worked on.
PLACED = {
    KINDS.index(name) for name in ("llvm::Value", "llvm::Loop", "llvm::CallGraphSCC", "llvm::LazyCallGraph::SCC", "llvm::MachineFunction")
}
UNREADABLE = "<not valid IR: uninitialised, freed or half built>"
CRASH_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE")
# Frames that only pass a failure on.
MESSENGER = re.compile(r"llvm::(report_|llvm_unreachable_internal|sys::|(dyn_)?cast\w*<|isa\w*<)|std::|__|abort|raise")
LIBRARY_SOURCE = ("/opt/llvm/", "/usr/", "/tcb/tools/")


def describe_call(function: int, kind: int, address: int, names_only: bool) -> str:
    """An expression whose value is the address of an Answer: a length of 8 bytes, then the text."""
    return f"((unsigned long (*)(long, unsigned long, long)) {function:#x})({kind}, {address:#x}, {int(names_only)})"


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
