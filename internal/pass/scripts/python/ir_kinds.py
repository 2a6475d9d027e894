"""What gdb and lldb share: the classes that print as IR, the call that prints one, and the plan."""

import json
import re
import time
from typing import Any

from common import PREFIX, read

# Where a pass starts: find_passes.py makes these.
Entry = dict[str, Any]

# In the order of the enum Kind in ir_printer.cpp.
KINDS = ["llvm::Value", "llvm::Type", "llvm::Module", "llvm::Metadata", "llvm::Loop", "llvm::CallGraphSCC", "llvm::LazyCallGraph::SCC"]
# The kinds that tell which IR function is being worked on.
PLACED = {KINDS.index(name) for name in ("llvm::Value", "llvm::Loop", "llvm::CallGraphSCC", "llvm::LazyCallGraph::SCC")}
UNREADABLE = "<not valid IR: uninitialised, freed or half built>"
CRASH_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE")
# Frames that only pass a failure on.
MESSENGER = re.compile(r"llvm::(report_|llvm_unreachable_internal|sys::|(dyn_)?cast\w*<|isa\w*<)|std::|__|abort|raise")
LIBRARY_SOURCE = ("/opt/llvm/", "/usr/", "/tcb/cache/release-headers/")


def describe_call(function: int, kind: int, address: int, names_only: bool) -> str:
    """An expression whose value is the address of an Answer: a length of 8 bytes, then the text."""
    return f"((unsigned long (*)(long, unsigned long, long)) {function:#x})({kind}, {address:#x}, {int(names_only)})"


def is_plugin(library: str) -> bool:
    """Whether a loaded file is neither LLVM's nor the system's."""
    return library.startswith("/") and not library.startswith((PREFIX, "/lib", "/usr/lib"))


def frame_that_matters(frames: list[tuple[str, str, bool]]) -> int:
    """Choose among (function, source file, is in a plugin), innermost first."""
    own = (i for i, (_, file, in_plugin) in enumerate(frames) if in_plugin and not file.startswith(LIBRARY_SOURCE))
    llvm = (i for i, (function, file, _) in enumerate(frames) if file.startswith("/opt/llvm/") and not MESSENGER.match(function))
    return next(own, next(llvm, 0))


def wait_for_plan() -> dict[str, Any]:
    """The debugger starts while the pass compiles. tcb then sends what to run."""
    while not (text := read("/tcb/work/plan.json")).endswith(b"\n"):
        time.sleep(0.005)
    return dict(json.loads(text))


def rebuild(plan: dict[str, Any]) -> dict[str, Entry]:
    """Bring the plugin and the input up to date, and return the entries by their symbols. Raises Failure."""
    import prepare

    managers = [p[m] for p in prepare.prepare(plan["request"])["plugins"] for m in ("legacy", "new") if m in p]
    return {entry["symbol"]: entry for manager in managers for owner in (manager, *manager["passes"]) for entry in owner["entries"]}
