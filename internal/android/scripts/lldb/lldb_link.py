"""Connect lldb to the process that tcb has prepared on a device, and release the process when tcb asks.

This also runs in the user's own lldb, on the host.
"""

import json
import os
import queue
import socket
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import lldb
from common import Failure, say
from device_messages import ATTACHED, END_INPUT, EVENT, EXITED, FAILED, INPUT, Plan, Reply, Report
from lldb_common import execute, set_breakpoint, stops_at_entry
from messages import Event, Status

# The link that this lldb's commands use.
current: "Link"


class Link:
    def __init__(self, debugger: Any, port: int, leave: Callable[[int], object]) -> None:
        """leave is called with an exit code when the session is over."""
        global current
        current = self
        # The debugger that a command is given does not outlive the command.
        self.debugger = lldb.SBDebugger.FindDebuggerWithID(debugger.GetID())
        self.leave = leave
        self.control = socket.create_connection(("127.0.0.1", port))
        lines = self.control.makefile()
        self.plan: Plan = json.loads(lines.readline())
        self.replies: queue.Queue[Reply] = queue.Queue()
        self.process: Any = None
        # The breakpoints of --break, by their text.
        self.asked: dict[str, Any] = {}
        # Whether judge() has reported a stop, and whether it has reported the program's end.
        self.stopped = self.judged_end = False
        # Held while the process cannot be detached from safely, and permanently once the session is ending.
        self.busy = threading.Lock()
        threading.Thread(target=self.listen, args=(lines,), daemon=True).start()

    def listen(self, lines: Iterable[str]) -> None:
        for line in lines:
            reply: Reply = json.loads(line)
            if reply["end"]:
                threading.Thread(target=self.end, args=(1,), daemon=True).start()
            else:
                self.replies.put(reply)
        self.replies.put(Reply(end=True, verdict=None))
        self.leave(1)

    def tell(self, kind: str, text: str = "", event: Event | None = None) -> Reply:
        self.control.sendall(json.dumps(Report(kind=kind, text=text, event=event)).encode() + b"\n")
        return self.replies.get()

    def judge(self) -> bool:
        """Report the first stop or the program's end, and print tcb's verdict. Return False if the program never stopped."""
        ended = bool(self.process.GetState() != lldb.eStateStopped)
        self.stopped, self.judged_end = self.stopped or not ended, ended
        statuses = [
            Status(name=text, locations=breakpoint_.GetNumLocations(), hits=breakpoint_.GetHitCount(), entry=False)
            for text, breakpoint_ in self.asked.items()
            if breakpoint_.IsEnabled()
        ]
        verdict = self.tell(EVENT, event=Event(stopped=self.stopped, ended=ended, breakpoints=statuses))["verdict"]
        if verdict is None:
            return False
        for note in verdict["notes"]:
            say(note)
        return verdict["ok"]

    def processes(self) -> list[Any]:
        if self.plan["own"]:
            return [self.process] if self.process else []
        return [process for target in self.debugger if (process := target.GetProcess()).IsValid()]

    def interrupt(self, done: threading.Event) -> None:
        """A command that waits for the process to stop holds a lock that detaching needs."""
        while not done.is_set():
            for process in self.processes():
                process.SendAsyncInterrupt()
            time.sleep(0.1)

    def release(self, _: object = None) -> None:
        """Kill what the session launched, and detach from what it attached to."""
        if self.process and self.process.GetState() == lldb.eStateExited:
            if self.stopped and not self.judged_end:
                self.judge()
            self.tell(EXITED)
        elif self.process and self.plan["launched"]:
            self.process.Kill()
        elif self.process:
            self.process.Detach()
        # For processes that the user chose by hand, Destroy() kills or detaches as appropriate.
        for process in self.processes():
            if not self.process or process.GetUniqueID() != self.process.GetUniqueID():
                process.Destroy()

    def end(self, code: int) -> None:
        self.busy.acquire()
        done = threading.Event()
        threading.Thread(target=self.interrupt, args=(done,), daemon=True).start()
        try:
            self.release()
        except Exception:
            traceback.print_exc()
            code = 1
        done.set()
        self.leave(code)

    @contextmanager
    def step(self, result: Any) -> Iterator[None]:
        """Run a command for an editor synchronously. A failure ends the session."""
        was_async = self.debugger.GetAsync()
        self.debugger.SetAsync(False)
        try:
            with self.busy:
                yield
        except Failure as failure:
            result.SetError(str(failure))
            self.tell(FAILED, str(failure))
        except Exception as error:
            traceback.print_exc()
            result.SetError(repr(error))
            self.tell(FAILED, f"tcb's script failed in LLDB: {error!r}")
        finally:
            self.debugger.SetAsync(was_async)

    def find_files(self) -> None:
        """Point lldb at local binaries. It finds symbols by build id, and avoids fetching a binary whose name matches too."""
        symbols = self.plan["scratch"] + "/symbols"
        execute(self.debugger, f"settings append target.debug-file-search-paths {quote(symbols)}")
        for path, build_id in self.plan["symbols"].items():
            link = f"{symbols}/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
            if build_id and not os.path.lexists(link):
                os.makedirs(os.path.dirname(link), exist_ok=True)
                os.symlink(path, link)
        for folder in dict.fromkeys(map(os.path.dirname, self.plan["symbols"])):
            execute(self.debugger, f"settings append target.exec-search-paths {quote(folder)}")
        for mapping in self.plan["source_map"]:
            if os.path.isdir(mapping["local"]):
                execute(self.debugger, f"settings append target.source-map {quote(mapping['compiled'])} {quote(mapping['local'])}")

    def connect(self) -> None:
        self.find_files()
        for name, function in (("input", "give_input"), ("end-input", "end_input")):
            execute(self.debugger, f"command script add --overwrite --function lldb_link.{function} {name}")
        if self.plan["art"]:
            execute(self.debugger, "settings set plugin.jit-loader.gdb.enable off")
        platform = lldb.SBPlatform("remote-android")
        self.debugger.SetSelectedPlatform(platform)
        error = platform.ConnectRemote(lldb.SBPlatformConnectOptions(f"unix-abstract-connect://{self.plan['socket']}"))
        if error.Fail():
            raise Failure(f"lldb cannot reach lldb-server on the device: {error.GetCString()}")

    def attach(self, target: Any) -> None:
        error = lldb.SBError()
        process = target.Attach(lldb.SBAttachInfo(self.plan["pid"]), error)
        if error.Fail():
            raise Failure(f"lldb cannot attach to process {self.plan['pid']}: {error.GetCString()}")
        self.process = process
        # ART turns faults into Java's exceptions, and calls the functions below for those that are real.
        pass_on(process, "SIGCONT", *(["SIGSEGV", "SIGBUS"] if self.plan["art"] else []))
        for name in ("art_sigsegv_fault", "art_sigbus_fault") if self.plan["art"] else ():
            target.BreakpointCreateByName(name)
        self.tell(ATTACHED)
        if self.plan["gated"]:
            # Until the exec, a breakpoint would be in the shell.
            early = [breakpoint_ for breakpoint_ in target.breakpoint_iter() if breakpoint_.IsEnabled()]
            target.DisableAllBreakpoints()
            process.Continue()
            if process.GetSelectedThread().GetStopReason() != lldb.eStopReasonExec:
                raise Failure("the program did not start")
            for breakpoint_ in early:
                breakpoint_.SetEnabled(True)

    def set_breakpoints(self, target: Any) -> None:
        self.asked = {place["text"]: set_breakpoint(target, place) for place in self.plan["breaks"]}

    def set_first_stop(self, entry: str) -> None:
        target = self.process.GetTarget()
        self.set_breakpoints(target)
        if self.plan["fresh"] and stops_at_entry(target, entry):
            break_before_main(target)


def quote(text: str) -> str:
    return '"' + "".join("\\" + c if c in '"\\`$' else c for c in text) + '"'


def pass_on(process: Any, *names: str) -> None:
    signals = process.GetUnixSignals()
    for number in map(signals.GetSignalNumberFromName, names):
        signals.SetShouldSuppress(number, False)
        signals.SetShouldStop(number, False)
        signals.SetShouldNotify(number, False)


def break_before_main(target: Any) -> bool:
    """Break at main, or if that has no symbol at the program's entry. Return False if the program is there already."""
    program = target.GetModuleAtIndex(0)
    entry = program.GetObjectFileEntryPointAddress()
    if program.FindFunctions("main").GetSize():
        breakpoint_ = target.BreakpointCreateByName("main", program.GetFileSpec().GetFilename())
    elif entry.GetLoadAddress(target) != target.GetProcess().GetSelectedThread().GetFrameAtIndex(0).GetPC():
        breakpoint_ = target.BreakpointCreateBySBAddress(entry)
    else:
        return False
    breakpoint_.SetOneShot(True)
    return True


def give_input(_debugger: Any, command: str, result: Any, _: object) -> None:
    """Give the launched program a line of input, as in: input hello"""
    tell_program(INPUT, command, result)


def end_input(_debugger: Any, _command: str, result: Any, _: object) -> None:
    """End the input of the launched program."""
    tell_program(END_INPUT, "", result)


def tell_program(kind: str, text: str, result: Any) -> None:
    if current.plan["fresh"]:
        current.tell(kind, text)
    else:
        result.SetError("only a program that tcb launched takes its input from here")
