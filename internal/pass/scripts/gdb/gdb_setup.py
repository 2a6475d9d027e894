"""What every gdb in a session gets: printers, and the frame that matters after a crash."""

import importlib
import os
import re
import shlex
import sys

import gdb
import gdb_commands
import gdb_containers
import gdb_ir
import gdb_origin
import gdb_stubs
import gdb_symbols
import gdb_types
from client import get_plan
from common import PREFIX
from ir_kinds import CRASH_SIGNALS, frame_that_matters, is_plugin
from messages import Plan

MAX_FRAMES = 200
LLVM_PROGRAMS = {os.path.realpath(f"{PREFIX}/bin/{name}") for name in ("opt", "llc", "clang")}
WRAPPER = "/usr/bin/env -- "


def preload(plan: Plan) -> None:
    if plan["printer"]["library"]:
        gdb_ir.printer, gdb_origin.origin = plan["printer"], plan["origin"]
        gdb.execute(f"set exec-wrapper {WRAPPER}{shlex.join(plan['env'])}")


def on_new_objfile(event: gdb.NewObjFileEvent) -> None:
    if re.match(PREFIX + r"/.*/libstdc\+\+", event.new_objfile.filename or ""):
        # gdb finds these printers by itself only for the system's own library.
        sys.path.append("/usr/share/gcc/python")
        importlib.import_module("libstdcxx.v6").register_libstdcxx_printers(event.new_objfile)
    # `tcb pass debug` builds the printer while gdb reads opt's symbols.
    if event.new_objfile.filename != gdb.current_progspace().filename or os.environ.get("TCB_PROGRAM"):
        return
    if os.path.realpath(event.new_objfile.filename or "") in LLVM_PROGRAMS:
        preload(get_plan("printer"))
    elif WRAPPER in (gdb.execute("show exec-wrapper", to_string=True) or ""):
        gdb.execute("unset exec-wrapper")


def on_stop(event: gdb.StopEvent) -> None:
    if isinstance(event, gdb.SignalEvent) and event.stop_signal in CRASH_SIGNALS:
        select_own_frame(f"led to this {event.stop_signal}")


def select_own_frame(remark: str) -> None:
    frames = [gdb.newest_frame()]
    while len(frames) < MAX_FRAMES and (older := frames[-1].older()):
        frames.append(older)

    def summary(frame: gdb.Frame) -> tuple[str, str, bool]:
        symtab, library = frame.find_sal().symtab, gdb.solib_name(frame.pc())
        # gdb gives a library's name as it was loaded, which may be relative.
        in_plugin = library is not None and is_plugin(os.path.realpath(library))
        return frame.name() or "", symtab.fullname() if symtab else "", in_plugin

    if chosen := frame_that_matters([summary(frame) for frame in frames]):
        print(f"tcb: frame {chosen} {remark}:")
        gdb.execute(f"frame {chosen}")


if os.environ.get("NO_COLOR"):
    gdb.execute("set style enabled off")
if not os.isatty(1):
    gdb.execute("set width unlimited")
gdb.pretty_printers.extend([gdb_containers.lookup, gdb_ir.lookup, gdb_types.complete_members])
gdb_commands.install()
gdb_stubs.install()
gdb.lookup_type = gdb_types.lookup_type
gdb.events.new_objfile.connect(gdb_symbols.relocate_dynamic_section)
gdb.events.new_objfile.connect(on_new_objfile)
gdb.events.stop.connect(on_stop)
