"""Run the command of `tcb trace`, and record the stack at each hit."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from typing import Any

sys.path[:0] = ["/tcb/session/python"]
sys.pycache_prefix = "/tcb/cache/derived/bytecode"

import lldb
from common import SCRATCH, Failure, say
from frame_messages import Frame
from lldb_places import frame as make_frame
from lldb_places import places, serve
from trace_messages import Count, Recording, Request, Stack

# A deeper stack keeps only its innermost frames.
MAX_DEPTH = 5000


class Tracer:
    def __init__(self, debugger: Any, request: Request) -> None:
        self.limit, self.command = request["limit"], request["command"]
        self.program = shutil.which(self.command[0]) or ""
        self.target = debugger.CreateTarget(self.program, None, None, False, lldb.SBError())
        if not self.program or not self.target.IsValid():
            raise Failure(f"the toolchain has no native program named {self.command[0]}; tcb inspect lists LLVM's tools")
        self.targets = dict(map(self.watch, request["to"]))
        self.gate = dict([self.watch(request["start"])]) if request["start"] else {}
        # Hits before the first call of --from would only use up the limit.
        for number in self.targets if self.gate else ():
            self.target.FindBreakpointByID(number).SetEnabled(False)
        self.calls: list[Frame] = []
        self.calls_at: dict[int, list[int]] = {}
        self.stacks: Counter[tuple[int, ...]] = Counter()

    def watch(self, name: str) -> tuple[int, Count]:
        return self.target.BreakpointCreateByName(name).GetID(), Count(matched=False, hits=0, limited=False)

    def stack(self, thread: Any) -> tuple[int, ...]:
        stack: list[int] = []
        for frame in map(thread.GetFrameAtIndex, range(MAX_DEPTH)):
            if not frame.IsValid():
                break
            if frame.IsInlined():
                continue
            address = frame.GetPC() - bool(stack)
            if address not in self.calls_at:
                at = self.target.ResolveLoadAddress(address)
                found = places(at) or [make_frame(f"[{at.GetModule().GetFileSpec().GetFilename()}]")]
                self.calls_at[address] = list(range(len(self.calls), len(self.calls) + len(found)))
                self.calls += found
            stack += self.calls_at[address]
        return tuple(reversed(stack))

    def hit(self, thread: Any) -> None:
        numbers = {thread.GetStopReasonDataAtIndex(i) for i in range(0, thread.GetStopReasonDataCount(), 2)}
        for number in numbers & self.gate.keys():
            self.gate[number]["hits"] = 1
            for other in (number, *self.targets):
                self.target.FindBreakpointByID(other).SetEnabled(other != number)
            # The function may be a target too, and is then reached already.
            pc = thread.GetFrameAtIndex(0).GetPC()
            numbers |= {other for other in self.targets if self.target.FindBreakpointByID(other).FindLocationByAddress(pc).IsValid()}
        recorded = False
        for number in numbers & self.targets.keys():
            if self.targets[number]["hits"] < self.limit:
                self.targets[number]["hits"] += 1
                recorded = True
            else:
                self.targets[number]["limited"] = True
                self.target.FindBreakpointByID(number).SetEnabled(False)
        if recorded:
            self.stacks[self.stack(thread)] += 1

    def follow(self, arguments: list[str], stderr: str) -> int:
        """Run the program once, and return its exit code."""
        info, own = lldb.SBLaunchInfo(arguments), f"/proc/{os.getpid()}/fd/"
        info.SetEnvironmentEntries([f"{k}={v}" for k, v in os.environ.items()], False)
        info.SetLaunchFlags(lldb.eLaunchFlagDisableASLR)
        info.SetWorkingDirectory(os.getcwd())
        info.SetExecutableFile(lldb.SBFileSpec(self.program, False), True)
        for descriptor, path in enumerate([own + "0", own + "2", stderr or own + "2"]):
            info.AddOpenFileAction(descriptor, path, descriptor == 0, descriptor != 0)
        error = lldb.SBError()
        self.calls_at.clear()
        process = self.target.Launch(info, error)
        if error.Fail():
            raise Failure(f"lldb cannot start {self.program}: {error.GetCString()}")
        while process.GetState() == lldb.eStateStopped:
            for thread in process:
                if thread.GetStopReason() == lldb.eStopReasonBreakpoint:
                    self.hit(thread)
            process.Continue()
        return int(process.GetExitStatus())

    def follow_driver(self) -> int:
        """Ask clang's driver which programs it would start, run them, and trace those that are clang itself."""
        listing = SCRATCH + "/jobs"
        code = self.follow(["-###", *self.command[1:]], listing)
        with open(listing, errors="surrogateescape") as file:
            lines = file.readlines()
        jobs = [re.findall(r'"((?:\\.|[^"\\])*)"', line) for line in lines if line.startswith(' "')]
        complaints = [line for line in lines if re.search(r"^\S+: (fatal )?(error|warning): ", line)]
        sys.stderr.writelines(complaints)
        if code or any("error: " in line for line in complaints):
            return code or 1
        for job in ([re.sub(r"\\(.)", r"\1", word) for word in job] for job in jobs):
            if os.path.realpath(job[0]) == os.path.realpath(self.program):
                code = self.follow(job[1:], "")
            else:
                say("not traced: " + shlex.join(job[:1]))
                code = subprocess.run(job, stdout=2).returncode
            if code:
                break
        return code

    def count(self, number: int, count: Count) -> Count:
        count["matched"] = bool(count["hits"] or self.target.FindBreakpointByID(number).GetNumLocations())
        return count


def trace(debugger: Any, request: Request) -> Recording:
    tracer = Tracer(debugger, request)
    name, *arguments = request["command"]
    is_driver = re.fullmatch(r"clang(\+\+)?(-\d+)?", os.path.basename(name)) and not {"-cc1", "-cc1as", "-###"} & set(arguments)
    code = tracer.follow_driver() if is_driver else tracer.follow(arguments, "")
    return Recording(
        exit_code=code,
        counts=[tracer.count(*item) for item in (tracer.targets | tracer.gate).items()],
        frames=tracer.calls,
        stacks=[Stack(frames=list(stack), count=count) for stack, count in tracer.stacks.items()],
        modules=[module.GetFileSpec().fullpath for module in tracer.target.modules],
    )


def __lldb_init_module(debugger: Any, _: object) -> None:
    serve(debugger, trace)
