"""Carry out the plan for a pass in lldb: for the terminal, with the command rerun, or for an editor."""

import os
import signal
import sys
import traceback
from typing import Any

sys.path[:0] = ["/tcb/session/python"]
sys.pycache_prefix = "/tcb/cache/derived/bytecode"

import lldb
import lldb_common
import lldb_containers  # noqa: F401 (SETUP names its formatters)
import lldb_gate
import lldb_ir
import lldb_origin  # noqa: F401 (SETUP names its command)
from client import get_plan, report
from common import Failure, say
from ir_kinds import CRASH_SIGNALS, frame_that_matters, is_plugin
from lldb_common import execute, set_breakpoint, stops_at_entry
from messages import Entry, Plan, Status
from origins import VALUE_STOP

MAX_FRAMES = 200
# Without arguments, whose summaries would be pages of IR.
FRAME = r"frame #${frame.index}: {${module.file.basename}{\`${function.name}}}{ at ${line.file.basename}:${line.number}}\n"
FORMATTERS = "lldb_pass.lldb_containers"
STRINGS = "^llvm::(StringRef|StringLiteral|SmallString<[0-9]+>)$"
SETUP = [
    *lldb_common.SETUP,
    "settings set target.prefer-dynamic-value no-dynamic-values",
    f'settings set frame-format "{FRAME}"',
    f'settings set frame-format-unique "{FRAME}"',
    "type summary add --python-function lldb_pass.lldb_ir.ir_summary --recognizer-function lldb_pass.lldb_ir.is_ir",
    f"type summary add --skip-pointers --python-function {FORMATTERS}.string_summary --regex {STRINGS}",
    f"type summary add --python-function {FORMATTERS}.ap_int_summary llvm::APInt",
    f"type summary add --expand --python-function {FORMATTERS}.container_summary --recognizer-function {FORMATTERS}.is_container",
    f"type synthetic add --python-class {FORMATTERS}.Elements --recognizer-function {FORMATTERS}.is_container",
    "command script add --function lldb_pass.lldb_origin.origin origin",
    "command script add --function lldb_pass.start tcb-start",
    "command script add --function lldb_pass.go tcb-go",
]

plan: Plan
# The breakpoints that tcb has set, each by its name, with whether it is one of the pass's entries.
asked: dict[str, tuple[Any, str, bool]] = {}


def only_in_function(frame: Any, _location: object, _: object) -> bool:
    return lldb_ir.in_function(frame.GetThread(), plan["function"])


def crash_signal(thread: Any) -> str | None:
    if thread.GetStopReason() == lldb.eStopReasonInstrumentation:
        return "misuse of memory"
    if thread.GetStopReason() != lldb.eStopReasonSignal:
        return None
    name: str = thread.GetProcess().GetUnixSignals().GetSignalAsCString(thread.GetStopReasonDataAtIndex(0))
    return name if name in CRASH_SIGNALS else None


class StopHook:
    """Opens the gate, and selects the frame that led to a crash, or that created or erased a value."""

    def __init__(self, *_: object) -> None:
        pass

    def handle_stop(self, context: Any, stream: Any) -> bool:
        lldb_gate.open_at_stop(context.GetProcess())
        thread = context.GetThread()
        if name := crash_signal(thread):
            select_own_frame(thread, stream, f"led to this {name}")
        elif thread.GetFrameAtIndex(0).GetFunctionName() == VALUE_STOP:
            select_own_frame(thread, stream, "is " + plan["entries"][0]["function"])
        return True


def select_own_frame(thread: Any, stream: Any, remark: str) -> None:
    frames = [f for f in map(thread.GetFrameAtIndex, range(MAX_FRAMES)) if f.IsValid()]
    chosen = frame_that_matters([summary(frame) for frame in frames])
    stream.Print(f"tcb: frame {chosen} {remark}:\n{frames[chosen]}\n")
    thread.SetSelectedFrame(chosen)


def path_of(module: Any) -> str:
    return module.GetFileSpec().fullpath or ""


def summary(frame: Any) -> tuple[str, str, bool]:
    return frame.GetFunctionName() or "", frame.GetLineEntry().GetFileSpec().fullpath or "", is_plugin(path_of(frame.GetModule()))


def break_at(target: Any, entry: Entry) -> Any:
    if entry["symbol"] or not entry["address"]:
        return target.BreakpointCreateByName(entry["symbol"] or entry["function"])
    # One of LLVM's legacy passes, in an anonymous namespace.
    module = next(m for m in target.modules if os.path.realpath(path_of(m)) == os.path.realpath(entry["library"]))
    address = module.ResolveFileAddress(entry["address"])
    address.OffsetAddress(address.GetFunction().GetPrologueByteSize())
    return target.BreakpointCreateBySBAddress(address)


def set_breakpoints(target: Any, at_entry: bool) -> None:
    """Set those of the plan that are new, and delete the entries that an edit has removed."""
    entries = {entry["symbol"] or entry["function"]: entry for entry in plan["entries"] if at_entry}
    for key, (breakpoint_, _, is_entry) in list(asked.items()):
        if is_entry and key not in entries:
            target.BreakpointDelete(breakpoint_.GetID())
            del asked[key]
    new = {key: (break_at(target, entry), entry["function"], True) for key, entry in entries.items() if key not in asked}
    new |= {b["text"]: (set_breakpoint(target, b), b["text"], False) for b in plan["breaks"] if b["text"] not in asked}
    for breakpoint_, _, _ in new.values() if plan["function"] else ():
        breakpoint_.SetScriptCallbackFunction("lldb_pass.only_in_function")
    asked.update(new)
    lldb_gate.watch(target, plan["gate"], [breakpoint_ for breakpoint_, _, _ in asked.values()])


def statuses() -> list[Status]:
    lldb_gate.turn_on()
    return [
        {"name": name, "locations": b.GetNumLocations(), "hits": b.GetHitCount(), "entry": is_entry}
        for b, name, is_entry in asked.values()
        if b.IsValid() and b.IsEnabled()
    ]


def launch(debugger: Any) -> bool:
    """Run to the first stop, and return whether there was one."""
    target = debugger.GetSelectedTarget()
    if target.GetProcess().is_alive:
        target.GetProcess().Kill()
    # lldb would take a library of the same path for the one that it has read.
    for module in [m for m in target.modules if is_plugin(path_of(m))]:
        target.RemoveModule(module)
    set_breakpoints(target, True)
    info = lldb.SBLaunchInfo(plan["args"])
    info.SetEnvironmentEntries([*(f"{k}={v}" for k, v in os.environ.items()), *plan["env"]], False)
    info.SetLaunchFlags(lldb.eLaunchFlagDisableASLR)
    info.SetWorkingDirectory(os.getcwd())
    for descriptor in (1, 2):
        info.AddOpenFileAction(descriptor, f"/proc/{os.getpid()}/fd/{descriptor}", False, True)
    error = lldb.SBError()
    process = target.Launch(info, error)
    if error.Fail():
        say(f"lldb cannot start the program: {error.GetCString()}")
        return False
    stopped = bool(process.GetState() == lldb.eStateStopped)
    if stopped:
        execute(debugger, "frame select")
    worked = report({"stopped": stopped, "ended": not stopped, "breakpoints": statuses()})
    if stopped and crash_signal(process.GetSelectedThread()):
        report({"stopped": True, "ended": True, "breakpoints": statuses()})
    return worked


def rerun(debugger: Any, _command: str, result: Any, _: object) -> None:
    """Recompile the pass and its input if they have changed, and run it again with the same breakpoints."""
    global plan
    try:
        rebuilt = get_plan("rebuild")
        if rebuilt["program"] != plan["program"]:
            raise Failure(f"the pass now runs in {os.path.basename(rebuilt['program'])}, so start the command again")
    except Failure as failure:
        result.SetError(f"{failure}; the session is unchanged")
        return
    plan = rebuilt
    was_async = debugger.GetAsync()
    debugger.SetAsync(False)
    if not launch(debugger):
        result.SetError("no stop")
    debugger.SetAsync(was_async)


def start(debugger: Any, _command: str, _result: object, _: object) -> None:
    """Run the plan of tcb pass debug."""
    global plan
    was_async = debugger.GetAsync()
    debugger.SetAsync(False)
    target = debugger.CreateTarget(os.environ["TCB_PROGRAM"])
    plan = get_plan("plan")
    try:
        if plan["program"] != os.environ["TCB_PROGRAM"]:
            debugger.DeleteTarget(target)
            target = debugger.CreateTarget(plan["program"])
        debugger.GetCommandInterpreter().HandleCommand("target stop-hook add -P lldb_pass.StopHook", lldb.SBCommandReturnObject())
        execute(debugger, "command script add --function lldb_pass.rerun rerun")
        worked = launch(debugger) and all([execute(debugger, command) for command in plan["commands"]])
    except Exception:
        traceback.print_exc()
        worked = False
    if plan["batch"]:
        # Without its debugger, the program would run into a breakpoint and report a crash.
        if target.GetProcess().is_alive:
            os.kill(target.GetProcess().GetProcessID(), signal.SIGKILL)
        os._exit(0 if worked else 1)
    debugger.SetAsync(was_async)


def is_for_value() -> bool:
    return any(entry["symbol"] == VALUE_STOP for entry in plan["entries"])


def go(debugger: Any, entry: str, _result: object, _: object) -> None:
    """For the adapter: set the first stop."""
    global plan
    plan = get_plan("plan")
    target = debugger.GetSelectedTarget()
    # An editor has little room, so it shows IR without the address.
    execute(debugger, "type summary delete lldb_pass.lldb_ir.is_ir")
    execute(debugger, "type summary add --python-function lldb_pass.lldb_ir.brief_summary --recognizer-function lldb_pass.lldb_ir.is_ir")
    set_breakpoints(target, stops_at_entry(target, "no" if entry == "auto" and plan["breaks"] else "yes" if is_for_value() else entry))


def __lldb_init_module(debugger: Any, _: object) -> None:
    for command in SETUP:
        execute(debugger, command)
