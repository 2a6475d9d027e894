"""Carry out the plan of `tcb pass debug` in gdb, and add the command rerun."""

import os
import shlex
from typing import Any

import gdb
import gdb_setup
from common import Failure
from ir_kinds import Entry, rebuild, wait_for_plan


def say(text: str) -> None:
    gdb.write(f"tcb: {text}\n", gdb.STDERR)


def c_string(text: str) -> str:
    return '"' + "".join(chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:03o}" for b in text.encode()) + '"'


def break_at(entry: Entry) -> gdb.Breakpoint:
    """Go by the line where that is enough: for its first lookup by name, gdb sorts all of LLVM's names, for seconds."""
    if not entry["file"]:
        return gdb.Breakpoint(function=entry["symbol"])
    if entry["alone_on_line"]:
        return gdb.Breakpoint(source=entry["file"], line=entry["line"])
    return gdb.Breakpoint(source=entry["file"], function=entry["function"])


class Settings:
    """What the user may have changed of a breakpoint."""

    def __init__(self, breakpoint_: gdb.Breakpoint) -> None:
        self.values = {name: getattr(breakpoint_, name) for name in ("enabled", "condition", "commands", "ignore_count")}

    def restore(self, breakpoint_: gdb.Breakpoint) -> None:
        for name, value in self.values.items():
            if value != getattr(breakpoint_, name):
                setattr(breakpoint_, name, value)


class Session:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        # Each breakpoint that was asked for, with the words to name it by.
        self.asked: list[tuple[gdb.Breakpoint, str]] = []
        self.stopped = self.restarting = False
        self.entries: dict[str, tuple[Entry, gdb.Breakpoint]] = {}
        self.moved: dict[str, Settings] = {}
        self.unset = list(plan["entries"] or ())
        gdb.events.new_objfile.connect(self.on_new_objfile)
        gdb.events.exited.connect(self.on_exit)
        gdb.events.stop.connect(self.on_stop)

    def condition(self, own: str = "") -> str:
        parts = [f"$in_function({c_string(self.plan['function'])})"] if self.plan["function"] else []
        return " && ".join(parts + ([f"({own})"] if own else []))

    def on_new_objfile(self, event: gdb.NewObjFileEvent) -> None:
        """Set the entries when their plugin is loaded. A pending breakpoint would be looked up at every library."""
        for entry in [e for e in self.unset if e["plugin"] == event.new_objfile.username]:
            self.unset.remove(entry)
            breakpoint_ = break_at(entry)
            if self.condition() and not breakpoint_.pending:
                breakpoint_.condition = self.condition()
            if old := self.moved.pop(entry["symbol"], None):
                old.restore(breakpoint_)
            self.entries[entry["symbol"]] = entry, breakpoint_
            self.asked.append((breakpoint_, entry["function"]))

    def follow(self, entries: dict[str, Entry]) -> None:
        """After an edit, have each entry that is now on another line set again."""
        for symbol, (entry, breakpoint_) in list(self.entries.items()):
            if breakpoint_.is_valid() and entries.get(symbol, entry) != entry:
                self.moved[symbol] = Settings(breakpoint_)
                self.unset.append(entries[symbol])
                breakpoint_.delete()

    def set_breaks(self) -> None:
        for text in self.plan["breaks"] or ():
            where, _, own = text.partition(" if ")
            condition = self.condition(own)
            # Captured, since gdb would remark that the plugin is not loaded yet.
            gdb.execute(f"break {where} if {condition}" if condition else f"break {where}", to_string=True)
            self.asked.append((gdb.breakpoints()[-1], text))

    def on_stop(self, _: gdb.StopEvent) -> None:
        if not self.stopped:
            for name in [name for b, name in self.asked if b.is_valid() and b.pending]:
                say(f"the breakpoint {name} matches no code")
        self.stopped = True

    def on_exit(self, _: gdb.ExitedEvent) -> None:
        if self.restarting:
            return
        missed = [(b, name) for b, name in self.asked if b.is_valid() and b.enabled and not b.hit_count]
        if self.plan["entries"] and len(missed) < len(self.asked):
            return
        for breakpoint_, name in missed:
            say(f"the breakpoint {name} " + ("was never hit" if breakpoint_.locations else "matches no code"))

    def run(self) -> None:
        if gdb.selected_inferior().pid:
            self.restarting = True
            gdb.execute("with confirm off -- kill", to_string=True)
            self.restarting = False
        gdb.execute("run")

    def start(self) -> bool:
        """Run to the first stop and then the user's commands. Return whether all went well."""
        gdb_setup.preload_printer()
        gdb.execute("set args " + shlex.join(self.plan["args"]))
        try:
            self.set_breaks()
            self.run()
        except gdb.error as error:
            say(str(error))
            return False
        if not self.stopped:
            say("the program ended without stopping")
            return False
        gdb.execute("set language auto", to_string=True)
        worked = True
        for command in self.plan["commands"] or ():
            try:
                gdb.execute(command)
            except gdb.error as error:
                say(f"{command}: {error}")
                worked = False
        return worked


class Rerun(gdb.Command):
    """Recompile the pass if it has changed, and run it again with the same breakpoints.
    If it does not compile, the session stays as it is."""

    def __init__(self, session: Session) -> None:
        super().__init__("rerun", gdb.COMMAND_RUNNING)
        self.session = session

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        gdb.flush()
        try:
            self.session.follow(rebuild(self.session.plan))
        except Failure as failure:
            raise gdb.GdbError(f"{failure}; the session is unchanged") from None
        # This makes gdb forget the source text that it has read.
        gdb.execute("set directories " + str(gdb.parameter("directories")))
        self.session.run()


def main() -> None:
    # gdb would otherwise look up main by name to learn the language.
    gdb.execute("set language c++")
    gdb.execute("file " + os.environ["TCB_PROGRAM"], to_string=True)
    session = Session(wait_for_plan())
    Rerun(session)
    worked = session.start()
    if session.plan["batch"]:
        gdb.flush()
        gdb.flush(gdb.STDERR)
        # The container's end takes opt with it, sooner than gdb would free its tables.
        os._exit(0 if worked else 1)
