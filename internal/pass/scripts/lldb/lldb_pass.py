"""Carry out the plan for a pass in lldb: for the terminal, with the command rerun, or for an editor."""

import os
import sys
from typing import Any

sys.path[:0] = ["/tcb/session/python"]
sys.pycache_prefix = "/tcb/cache/derived/bytecode"

import lldb
import lldb_common
import lldb_ir
import native
from common import Failure, say
from ir_kinds import CRASH_SIGNALS, frame_that_matters, is_plugin, rebuild, wait_for_plan
from lldb_common import break_at, execute, stops_at_entry

MAX_FRAMES = 200
# Without arguments, whose summaries would be pages of IR.
FRAME = r"frame #${frame.index}: {${module.file.basename}{\`${function.name}}}{ at ${line.file.basename}:${line.number}}\n"
SETUP = [
    *lldb_common.SETUP,
    "settings set target.prefer-dynamic-value no-dynamic-values",
    f'settings set frame-format "{FRAME}"',
    f'settings set frame-format-unique "{FRAME}"',
    "type summary add --skip-pointers --python-function lldb_pass.lldb_ir.ir_summary --recognizer-function lldb_pass.lldb_ir.is_ir",
    "type summary add --skip-pointers --python-function lldb_pass.lldb_ir.string_summary llvm::StringRef",
    "command script add --function lldb_pass.start tcb-start",
    "command script add --function lldb_pass.go tcb-go",
]

plan: dict[str, Any] = {}
asked: list[tuple[Any, str]] = []


def only_in_function(frame: Any, _location: object, _: object) -> bool:
    return lldb_ir.in_function(frame.GetThread(), plan["function"])


class SelectFrame:
    """A stop hook that selects the frame which led to a crash."""

    def __init__(self, *_: object) -> None:
        pass

    def handle_stop(self, context: Any, stream: Any) -> bool:
        thread = context.GetThread()
        if thread.GetStopReason() == lldb.eStopReasonSignal:
            signal = context.GetProcess().GetUnixSignals().GetSignalAsCString(thread.GetStopReasonDataAtIndex(0))
            if signal in CRASH_SIGNALS:
                frames = [f for f in map(thread.GetFrameAtIndex, range(MAX_FRAMES)) if f.IsValid()]
                chosen = frame_that_matters([summary(frame) for frame in frames])
                stream.Print(f"tcb: frame {chosen} led to this {signal}:\n{frames[chosen]}\n")
                thread.SetSelectedFrame(chosen)
        return True


def path_of(module: Any) -> str:
    return module.GetFileSpec().fullpath or ""


def summary(frame: Any) -> tuple[str, str, bool]:
    return frame.GetFunctionName() or "", frame.GetLineEntry().GetFileSpec().fullpath or "", is_plugin(path_of(frame.GetModule()))


def set_breakpoints(target: Any, at_entry: bool) -> None:
    for entry in (plan["entries"] or ()) if at_entry else ():
        asked.append((target.BreakpointCreateByName(entry["symbol"]), entry["function"]))
    for text in plan["breaks"] or ():
        asked.append((break_at(target, text), text))
    for breakpoint_, _ in asked if plan["function"] else ():
        breakpoint_.SetScriptCallbackFunction("lldb_pass.only_in_function")


def launch(debugger: Any) -> bool:
    """Run to the first stop, and return whether there was one."""
    target = debugger.GetSelectedTarget()
    if target.GetProcess().is_alive:
        target.GetProcess().Kill()
    # lldb would take a library of the same path for the one that it has read.
    for module in [m for m in target.modules if is_plugin(path_of(m))]:
        target.RemoveModule(module)
    info = lldb.SBLaunchInfo(plan["args"])
    info.SetEnvironmentEntries([*(f"{k}={v}" for k, v in os.environ.items()), f"LD_PRELOAD={native.library('ir_printer')}"], False)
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
    for breakpoint_, name in asked:
        if breakpoint_.IsValid() and (not breakpoint_.GetNumLocations() or not stopped):
            say(f"the breakpoint {name} " + ("was never hit" if breakpoint_.GetNumLocations() else "matches no code"))
    if stopped:
        execute(debugger, "frame select")
    else:
        say("the program ended without stopping")
    return stopped


def rerun(debugger: Any, _command: str, result: Any, _: object) -> None:
    """Recompile the pass if it has changed, and run it again with the same breakpoints."""
    try:
        rebuild(plan)
    except Failure as failure:
        result.SetError(f"{failure}; the session is unchanged")
        return
    was_async = debugger.GetAsync()
    debugger.SetAsync(False)
    if not launch(debugger):
        result.SetError("no stop")
    debugger.SetAsync(was_async)


def start(debugger: Any, _command: str, _result: object, _: object) -> None:
    """Run the plan of tcb pass debug."""
    was_async = debugger.GetAsync()
    debugger.SetAsync(False)
    target = debugger.CreateTarget(os.environ["TCB_PROGRAM"])
    debugger.GetCommandInterpreter().HandleCommand("target stop-hook add -P lldb_pass.SelectFrame", lldb.SBCommandReturnObject())
    execute(debugger, "command script add --function lldb_pass.rerun rerun")
    plan.update(wait_for_plan())
    set_breakpoints(target, not plan["breaks"])
    worked = launch(debugger) and all([execute(debugger, command) for command in plan["commands"] or ()])
    if plan["batch"]:
        os._exit(0 if worked else 1)
    debugger.SetAsync(was_async)


def go(debugger: Any, entry: str, _result: object, _: object) -> None:
    """For the adapter: set the first stop."""
    plan.update(wait_for_plan())
    target = debugger.GetSelectedTarget()
    # In an editor nobody types the star.
    execute(debugger, "type summary delete lldb_pass.lldb_ir.is_ir")
    execute(debugger, "type summary add --python-function lldb_pass.lldb_ir.brief_summary --recognizer-function lldb_pass.lldb_ir.is_ir")
    set_breakpoints(target, stops_at_entry(target, "no" if entry == "auto" and plan["breaks"] else entry))


def __lldb_init_module(debugger: Any, _: object) -> None:
    for command in SETUP:
        execute(debugger, command)
