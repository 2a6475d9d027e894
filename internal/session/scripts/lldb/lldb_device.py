"""Carry out the plan of `tcb shell --attach-device` in lldb, and let go of the process when tcb asks."""

import json
import os
import queue
import socket
import sys
import threading
import time
from typing import Any

sys.path[:0] = ["/tcb/session/python"]
sys.pycache_prefix = "/tcb/cache/bytecode"

import lldb
import lldb_common
from common import SCRATCH, Failure, say
from lldb_common import break_at, execute

CONTROL_PORT = 5038
SYMBOLS = SCRATCH + "/symbols"
SETUP = [
    *lldb_common.SETUP,
    "settings set interpreter.prompt-on-quit false",
    "settings set target.preload-symbols false",
    # For a program that the user launches by hand: lldb would overwrite the device's copy.
    "settings set target.auto-install-main-executable false",
    f"settings set target.debug-file-search-paths {SYMBOLS}",
    "command script add --function lldb_device.start tcb-start",
    "command script add --function lldb_device.give_input input",
    "command script add --function lldb_device.end_input end-input",
]


class Session:
    def __init__(self, debugger: Any) -> None:
        self.debugger = debugger
        self.control = connect()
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
        os._exit(1)

    def tell(self, line: str) -> None:
        self.control.sendall(line.encode() + b"\n")
        self.answers.get()

    def processes(self) -> list[Any]:
        return [process for target in self.debugger if (process := target.GetProcess()).IsValid()]

    def interrupt(self) -> None:
        """A command that waits for the process to stop holds a lock that detaching needs."""
        while True:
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
        threading.Thread(target=self.interrupt, daemon=True).start()
        self.let_go()
        os._exit(code)

    def pause_if_ending(self) -> None:
        with self.busy:
            pass

    def find_files(self) -> None:
        """A local binary of the same name and build id saves fetching the device's. One of any name gives its symbols."""
        for path, build_id in self.plan["symbols"].items():
            link = f"{SYMBOLS}/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
            if build_id and not os.path.lexists(link):
                os.makedirs(os.path.dirname(link), exist_ok=True)
                os.symlink(path, link)
        for folder in dict.fromkeys(map(os.path.dirname, self.plan["symbols"])):
            execute(self.debugger, f"settings append target.exec-search-paths {quote(folder)}")
        for mapping in self.plan["source_map"] or ():
            if os.path.isdir(mapping["To"]):
                execute(self.debugger, f"settings append target.source-map {quote(mapping['From'])} {quote(mapping['To'])}")

    def connect_platform(self) -> None:
        platform = lldb.SBPlatform("remote-android")
        self.debugger.SetSelectedPlatform(platform)
        error = platform.ConnectRemote(lldb.SBPlatformConnectOptions("unix-abstract-connect://" + self.plan["socket"]))
        if error.Fail():
            raise Failure(f"lldb cannot reach lldb-server on the device: {error.GetCString()}")

    def attach(self) -> Any:
        if self.plan["art"]:
            execute(self.debugger, "settings set plugin.jit-loader.gdb.enable off")
        target, error = self.debugger.CreateTarget(""), lldb.SBError()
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
            process.Continue()
            if process.GetSelectedThread().GetStopReason() != lldb.eStopReasonExec:
                raise Failure("the program did not start")
        return target

    def run_to_first_stop(self) -> bool:
        with self.busy:
            self.find_files()
            self.connect_platform()
            if not self.plan["pid"]:
                self.debugger.CreateTarget("")
                for text in self.plan["breaks"] or ():
                    break_at(self.debugger.GetDummyTarget(), text)
                say("connected; go on with: platform process list, or: process attach -p PID")
                return True
            target = self.attach()
            asked = {text: break_at(target, text) for text in self.plan["breaks"] or ()}
            runs_on = bool(asked) or (self.plan["fresh"] and break_before_main(target))
        if asked and not self.plan["fresh"]:
            for text in [text for text, breakpoint_ in asked.items() if not breakpoint_.GetNumLocations()]:
                say(f"the breakpoint {text} matches no code that is loaded yet")
            say(f"attached to process {self.plan['pid']}; it runs on to a breakpoint")
        if runs_on:
            self.process.Continue()
        self.pause_if_ending()
        stopped = bool(self.process.GetState() == lldb.eStateStopped)
        for text, breakpoint_ in asked.items():
            if not breakpoint_.GetNumLocations():
                say(f"the breakpoint {text} matches no code")
            elif not stopped:
                say(f"the breakpoint {text} was never hit")
        if not stopped:
            say("the program ended without stopping")
        execute(self.debugger, "process status")
        return stopped

    def run(self) -> None:
        try:
            worked = self.run_to_first_stop()
        except Failure as failure:
            say(str(failure))
            self.end(1)
        for command in (self.plan["commands"] or ()) if worked else ():
            worked = execute(self.debugger, command) and worked
            self.pause_if_ending()
        if self.plan["batch"]:
            self.end(0 if worked else 1)


def connect() -> socket.socket:
    """tcb listens once it has the plan."""
    while True:
        try:
            return socket.create_connection(("127.0.0.1", CONTROL_PORT))
        except ConnectionRefusedError:
            time.sleep(0.005)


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


session: Session


def start(debugger: Any, _command: str, _result: object, _: object) -> None:
    """Run the plan of tcb shell --attach-device."""
    global session
    # The debugger that a command is given does not outlive the command.
    debugger = lldb.SBDebugger.FindDebuggerWithID(debugger.GetID())
    session = Session(debugger)
    debugger.SetDestroyCallback(session.let_go)
    debugger.SetAsync(False)
    session.run()


def give_input(_debugger: Any, command: str, result: Any, _: object) -> None:
    """Give the launched program a line of input, as in: input hello"""
    tell_program("input " + command, result)


def end_input(_debugger: Any, _command: str, result: Any, _: object) -> None:
    """End the input of the launched program."""
    tell_program("end-input", result)


def tell_program(line: str, result: Any) -> None:
    if session.plan["fresh"]:
        session.tell(line)
    else:
        result.SetError("only a program that tcb launched takes its input from here")


def __lldb_init_module(debugger: Any, _: object) -> None:
    for command in SETUP:
        execute(debugger, command)
