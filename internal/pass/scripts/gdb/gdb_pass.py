"""Carry out the plan of `tcb pass debug` in gdb, and add the command rerun."""

import os
import shlex
import traceback
from functools import partial

import gdb
import gdb_commands
import gdb_prefetch
import gdb_setup
import gdb_symbols
from client import get_plan, report
from common import PREFIX, Failure, say
from gdb_gate import GateBreakpoint
from gdb_process import loaded_address
from ir_kinds import CRASH_SIGNALS
from messages import Breakpoint, Entry, Plan, Status
from origins import VALUE_STOP


def c_string(text: str) -> str:
    return '"' + "".join(chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:03o}" for b in text.encode()) + '"'


def break_quietly(where: str) -> gdb.Breakpoint:
    """gdb would remark that the code is not loaded yet."""
    gdb_commands.run("break " + where, quietly=True)
    return gdb.breakpoints()[-1]


def break_at(entry: Entry) -> gdb.Breakpoint:
    """Go by the line where that is enough: for its first lookup by name, gdb sorts all of LLVM's names, for seconds."""
    if entry["alone_on_line"]:
        return gdb.Breakpoint(source=entry["file"], line=entry["line"])
    if entry["file"]:
        return gdb.Breakpoint(source=entry["file"], function=entry["function"])
    if entry["symbol"] == VALUE_STOP:
        return gdb.Breakpoint(f"*{loaded_address(entry):#x}")
    if entry["symbol"] or not entry["address"]:
        return break_quietly("-function " + shlex.quote(key_of(entry)))
    # One of LLVM's legacy passes, in an anonymous namespace.
    address = loaded_address(entry)
    block = gdb.block_for_pc(address)
    if block and block.function:
        return gdb.Breakpoint(source=block.function.symtab.filename, function=block.function.name.rpartition("(")[0])
    return gdb.Breakpoint(f"*{address:#x}")


def key_of(entry: Entry) -> str:
    return entry["symbol"] or entry["function"]


def place_of(entry: Entry) -> tuple[str, int, bool]:
    return entry["file"], entry["line"], entry["alone_on_line"]


class Settings:
    """What the user may have changed of a breakpoint."""

    def __init__(self, breakpoint_: gdb.Breakpoint) -> None:
        self.values = {name: getattr(breakpoint_, name) for name in ("enabled", "condition", "commands", "ignore_count")}

    def restore(self, breakpoint_: gdb.Breakpoint) -> None:
        for name, value in self.values.items():
            if value != getattr(breakpoint_, name):
                setattr(breakpoint_, name, value)


class Session:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.breaks: list[tuple[Breakpoint, gdb.Breakpoint]] = []
        self.entries: dict[str, tuple[Entry, gdb.Breakpoint]] = {}
        # The entries that have no breakpoint yet, and what their last one had.
        self.unset = list(plan["entries"])
        self.moved: dict[str, Settings] = {}
        self.stopped = self.ended = False
        self.gate: GateBreakpoint | None = None
        gdb.events.new_objfile.connect(self.on_new_objfile)
        gdb.events.exited.connect(self.on_exit)
        gdb.events.stop.connect(self.on_stop)

    def condition(self, own: str = "") -> str:
        parts = [f"$in_function({c_string(self.plan['function'])})"] if self.plan["function"] else []
        return " && ".join(parts + ([f"({own})"] if own else []))

    def on_new_objfile(self, event: gdb.NewObjFileEvent) -> None:
        """Set the entries when their code is loaded. A pending breakpoint would be looked up at every library."""
        is_loaded = partial(gdb_symbols.is_file, event.new_objfile)
        if (gate := self.plan["gate"]) and is_loaded(gate["moved"]["library"]):
            self.remove_gate()
            self.gate = GateBreakpoint(gate, self.breakpoints)
        for entry in list(self.unset):
            # LLVM's own code is in the program, which is there when the first library is, or in a library that comes with that one.
            in_program = entry["library"] in ("", self.plan["program"])
            if not is_loaded(self.plan["printer"]["library"] if in_program else entry["library"]):
                continue
            self.unset.remove(entry)
            breakpoint_ = break_at(entry)
            if self.condition():
                breakpoint_.condition = self.condition()
            if old := self.moved.pop(key_of(entry), None):
                old.restore(breakpoint_)
            self.entries[key_of(entry)] = entry, breakpoint_

    def breakpoints(self) -> list[gdb.Breakpoint]:
        return [b for _, b in (*self.entries.values(), *self.breaks)]

    def remove_gate(self) -> None:
        if self.gate:
            self.gate.turn_on()
            self.gate.delete()
        self.gate = None

    def follow(self, plan: Plan) -> None:
        """After an edit, set again each entry that is new or on another line."""
        # A C++ name stands for another IR name once its parameters have changed.
        old, new = c_string(self.plan["function"]), c_string(plan["function"])
        for breakpoint_ in self.breakpoints():
            if old != new and breakpoint_.is_valid() and breakpoint_.condition:
                breakpoint_.condition = breakpoint_.condition.replace(old, new)
        now = {key_of(entry): entry for entry in plan["entries"]}
        for key, (entry, breakpoint_) in list(self.entries.items()):
            if breakpoint_.is_valid() and (key not in now or place_of(now[key]) != place_of(entry)):
                self.moved[key] = Settings(breakpoint_)
                breakpoint_.delete()
                del self.entries[key]
        self.plan, self.unset = plan, [entry for key, entry in now.items() if key not in self.entries]

    def set_breaks(self) -> None:
        for asked in self.plan["breaks"]:
            where = asked["function"] or f"-source {shlex.quote(asked['file'])} -line {asked['line']}"
            condition = self.condition(asked["condition"])
            self.breaks.append((asked, break_quietly(f"{where} if {condition}" if condition else where)))

    def statuses(self) -> list[Status]:
        named = [(entry["function"], b, True) for entry, b in self.entries.values()]
        named += [(asked["text"], b, False) for asked, b in self.breaks]
        return [
            {"name": name, "locations": 0 if b.pending else len(b.locations), "hits": b.hit_count, "entry": entry}
            for name, b, entry in named
            if b.is_valid() and b.enabled
        ]

    def on_stop(self, event: gdb.StopEvent) -> None:
        if self.gate:
            self.gate.open()
        if self.plan["entries"] and self.plan["entries"][0]["symbol"] == VALUE_STOP == gdb.newest_frame().name():
            gdb_setup.select_own_frame("is " + self.plan["entries"][0]["function"])
        if not self.stopped:
            report({"stopped": True, "ended": False, "breakpoints": self.statuses()})
        self.stopped = True
        if isinstance(event, gdb.SignalEvent) and event.stop_signal in CRASH_SIGNALS:
            self.report_end()

    def report_end(self) -> None:
        """A crash is the end too, as far as breakpoints go."""
        if not self.ended:
            report({"stopped": self.stopped, "ended": True, "breakpoints": self.statuses()})
        self.ended = True

    def on_exit(self, _: gdb.ExitedEvent) -> None:
        self.remove_gate()
        self.report_end()

    def run(self) -> None:
        if gdb.selected_inferior().pid:
            self.ended = True
            gdb.execute("with confirm off -- kill", to_string=True)
        gdb_symbols.load(self.plan["program"])
        gdb_setup.preload(self.plan)
        gdb.execute("set args " + shlex.join(self.plan["args"]))
        self.stopped = self.ended = False
        gdb.execute("run")

    def start(self) -> bool:
        """Run to the first stop and then the user's commands. Return whether all went well."""
        try:
            self.set_breaks()
            self.run()
        except gdb.error as error:
            say(str(error))
            return False
        if not self.stopped:
            return False
        gdb.execute("set language auto", to_string=True)
        worked = True
        for command in self.plan["commands"]:
            try:
                gdb_commands.run(command)
            except gdb.error as error:
                say(f"{command}: {error}")
                worked = False
        if not self.plan["batch"] and os.isatty(0) and gdb_symbols.light_program:
            gdb_prefetch.start()
        return worked


class Rerun(gdb.Command):
    """Recompile the pass and its input if they have changed, and run it again with the same breakpoints.
    If that fails, the session stays as it is."""

    def __init__(self, session: Session) -> None:
        super().__init__("rerun", gdb.COMMAND_RUNNING)
        self.session = session

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        gdb.flush()
        try:
            self.session.follow(get_plan("rebuild"))
        except Failure as failure:
            raise gdb.GdbError(f"{failure}; the session is unchanged") from None
        # This makes gdb forget the source text that it has read.
        gdb.execute("set directories " + str(gdb.parameter("directories")))
        self.session.run()
        if not self.session.stopped:
            raise gdb.GdbError("no stop")


def main() -> None:
    # gdb would otherwise look up main by name to learn the language.
    if os.environ["TCB_PROGRAM"].startswith(PREFIX):
        gdb.execute("set language c++")
    gdb_symbols.load(os.environ["TCB_PROGRAM"])
    plan = get_plan("plan")
    try:
        session = Session(plan)
        Rerun(session)
        worked = session.start()
    except Exception:
        traceback.print_exc()
        worked = False
    if plan["batch"]:
        gdb.flush()
        gdb.flush(gdb.STDERR)
        # The container's end takes the program with it, sooner than gdb would free its tables.
        os._exit(0 if worked else 1)
