"""Connect lldb to the process that tcb has prepared on a device, and let go of it when tcb asks.

This also runs in the user's own lldb, on the host.
"""

import json
import os
import queue
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import lldb
from common import Failure
from lldb_common import break_at, execute, stops_at_entry

# The one that this lldb's commands work on.
current: "Link"


class Link:
    def __init__(self, debugger: Any, port: int, leave: Callable[[int], object]) -> None:
        """leave gets an exit code when the session is over."""
        global current
        current = self
        # The debugger that a command is given does not outlive the command.
        self.debugger = lldb.SBDebugger.FindDebuggerWithID(debugger.GetID())
        self.leave = leave
        self.control = socket.create_connection(("127.0.0.1", port))
        lines = self.control.makefile()
        self.plan: dict[str, Any] = json.loads(lines.readline())
        self.answers: queue.Queue[str] = queue.Queue()
        self.process: Any = None
        # Held while the process is in no state to be let go of, and for good once the session is ending.
        self.busy = threading.Lock()
        threading.Thread(target=self.listen, args=(lines,), daemon=True).start()

    def listen(self, lines: Any) -> None:
        for line in lines:
            if line == "end\n":
                threading.Thread(target=self.end, args=(1,), daemon=True).start()
            else:
                self.answers.put(line)
        self.answers.put("")
        self.leave(1)

    def tell(self, line: str) -> None:
        self.control.sendall(line.encode() + b"\n")
        self.answers.get()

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

    def let_go(self, _: object = None) -> None:
        """Kill what the session launched, and take the breakpoints out of what it attached to."""
        if self.process and self.process.GetState() == lldb.eStateExited:
            self.tell("exited")
        elif self.process and self.plan["launched"]:
            self.process.Kill()
        elif self.process:
            self.process.Detach()
        # For those that the user chose, lldb knows which of the two is right.
        for process in self.processes():
            if not self.process or process.GetUniqueID() != self.process.GetUniqueID():
                process.Destroy()

    def end(self, code: int) -> None:
        self.busy.acquire()
        done = threading.Event()
        threading.Thread(target=self.interrupt, args=(done,), daemon=True).start()
        self.let_go()
        done.set()
        self.leave(code)

    @contextmanager
    def step(self, result: Any) -> Iterator[None]:
        """Run a command of an editor's, to its end. A failure ends the session."""
        was_async = self.debugger.GetAsync()
        self.debugger.SetAsync(False)
        try:
            with self.busy:
                yield
        except Failure as failure:
            result.SetError(str(failure))
            self.tell("failed " + " ".join(str(failure).split()))
        finally:
            self.debugger.SetAsync(was_async)

    def find_files(self) -> None:
        """A local binary of the same name and build id saves fetching the device's. One of any name gives its symbols."""
        symbols = self.plan["scratch"] + "/symbols"
        execute(self.debugger, f"settings append target.debug-file-search-paths {quote(symbols)}")
        for path, build_id in self.plan["symbols"].items():
            link = f"{symbols}/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
            if build_id and not os.path.lexists(link):
                os.makedirs(os.path.dirname(link), exist_ok=True)
                os.symlink(path, link)
        for folder in dict.fromkeys(map(os.path.dirname, self.plan["symbols"])):
            execute(self.debugger, f"settings append target.exec-search-paths {quote(folder)}")
        for mapping in self.plan["source_map"] or ():
            if os.path.isdir(mapping["To"]):
                execute(self.debugger, f"settings append target.source-map {quote(mapping['From'])} {quote(mapping['To'])}")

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
        self.tell("attached")
        if self.plan["gated"]:
            # Until the exec, a breakpoint would be in the shell.
            early = [breakpoint_ for breakpoint_ in target.breakpoint_iter() if breakpoint_.IsEnabled()]
            target.DisableAllBreakpoints()
            process.Continue()
            if process.GetSelectedThread().GetStopReason() != lldb.eStopReasonExec:
                raise Failure("the program did not start")
            for breakpoint_ in early:
                breakpoint_.SetEnabled(True)

    def set_first_stop(self, entry: str) -> None:
        target = self.process.GetTarget()
        for text in self.plan["breaks"] or ():
            break_at(target, text)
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
    tell_program("input " + command, result)


def end_input(_debugger: Any, _command: str, result: Any, _: object) -> None:
    """End the input of the launched program."""
    tell_program("end-input", result)


def tell_program(line: str, result: Any) -> None:
    if current.plan["fresh"]:
        current.tell(line)
    else:
        result.SetError("only a program that tcb launched takes its input from here")
