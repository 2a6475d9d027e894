"""Give gdb LLVM's light symbol files, and the whole symbols only when a command needs them.

A light file has every line, frame and variable, but its index does not list templates or the C++ library.
"""

import os
import re
import tempfile
from collections.abc import Callable
from functools import cache

import gdb
from common import PREFIX, say
from gdb_index import Index, is_left_out

LIGHT_FOLDER = PREFIX + "/lib/debug"
# opt is libLLVM too.
LIBRARY_LIGHT = LIGHT_FOLDER + "/opt.light"
MAX_PREFETCHED_FRAMES = 16

# The program, and the same again while gdb has light files for it.
loaded: str | None = None
light_program: str | None = None


def light_file(program: str) -> str:
    """gdb's own name for the program may be that of the light file, or one with a version, as in clang-11."""
    return f"{LIGHT_FOLDER}/{re.split('[.-]', os.path.basename(program))[0]}.light"


def whole_file(light: str) -> str:
    return f"{PREFIX}/bin/{os.path.basename(light).removesuffix('.light')}"


index_of = cache(Index)


@cache
def library_root() -> str:
    """A system root that has only libLLVM, as its light file. gdb looks for the other libraries in solib-search-path."""
    root = tempfile.mkdtemp()
    for folder in ("bin", "lib"):
        os.makedirs(f"{root}{PREFIX}/{folder}")
    for name in os.listdir(PREFIX + "/lib"):
        if name.startswith("libLLVM") and ".so" in name:
            os.symlink(LIBRARY_LIGHT, f"{root}{PREFIX}/lib/{name}")
    return root


def load(program: str) -> None:
    """Make a program the one to debug."""
    global loaded, light_program
    if program == loaded:
        return
    loaded = program
    light_program = program if os.path.exists(LIBRARY_LIGHT) else None
    if light_program and light_file(program) != LIBRARY_LIGHT:
        gdb.execute("set solib-search-path /")
        gdb.execute("set sysroot " + library_root())
    symbols = light_file(program) if os.path.exists(light_file(program)) else program
    gdb.execute("with confirm off -- exec-file " + program, to_string=True)
    gdb.execute("with confirm off -- symbol-file " + symbols, to_string=True)


def load_whole() -> None:
    global light_program
    if not light_program:
        return
    program, light_program = light_program, None
    say("gdb reads the names of all of LLVM's templates, which takes some seconds")
    level = gdb.selected_frame().level() if gdb.selected_inferior().pid else None
    gdb.execute("nosharedlibrary")
    gdb.execute("set sysroot /")
    gdb.execute("with confirm off -- symbol-file " + program, to_string=True)
    # The libraries come last, so that gdb prefers LLVM's definition of a class to a plugin's.
    gdb.execute("nosharedlibrary")
    if level is not None:
        gdb.execute("sharedlibrary", to_string=True)
        gdb.execute(f"select-frame {level}")


def whole_files(program: str | None) -> list[str]:
    """A program and its libLLVM, as far as they have light files."""
    return [whole_file(light) for light in {light_file(program), LIBRARY_LIGHT} if os.path.exists(light)] if program else []


def load_for_function(name: str) -> None:
    if "operator" in name or any(index_of(file).leaves_out_function(name) for file in whole_files(light_program)):
        load_whole()


def base_of(program: str) -> int | None:
    """Where the process has a program or a library. opt may be there under its other name, libLLVM."""
    inode = str(os.stat(program).st_ino)
    with open(f"/proc/{gdb.selected_inferior().pid}/maps") as maps:
        return next((int(line.partition("-")[0], 16) for line in maps if line.split()[4] == inode and PREFIX in line), None)


def define_type(name: str) -> None:
    """Have gdb read a unit of LLVM's that defines a template. With the whole index too, gdb misses those that clang spells otherwise."""
    for file in whole_files(gdb.current_progspace().filename) if gdb.selected_inferior().pid and is_left_out(name) else ():
        for address in index_of(file).type_addresses(name) if (base := base_of(file)) is not None else ():
            gdb.block_for_pc(base + address)
            if (found := gdb.lookup_global_symbol(name, gdb.SYMBOL_STRUCT_DOMAIN)) and found.type.sizeof:
                return


def complete(type_: gdb.Type) -> gdb.Type:
    """Return a type, whose definition gdb has now read."""
    if (tag := type_.strip_typedefs().tag) and not type_.sizeof:
        define_type(tag)
    return type_


def lookup_type(name: str, block: gdb.Block | None = None, original: Callable[..., gdb.Type] = gdb.lookup_type) -> gdb.Type:
    """Takes the place of gdb.lookup_type, with which the C++ library's printers find the nodes of containers."""
    arguments = (name, block) if block else (name,)
    try:
        return complete(original(*arguments))
    except gdb.error:
        define_type(name)
        return original(*arguments)


class Completed:
    """Prints a value again, now that gdb knows its class."""

    def __init__(self, value: gdb.Value) -> None:
        self.value = value

    def to_string(self) -> gdb.Value:
        return self.value


def lookup(value: gdb.Value) -> Completed | None:
    """A pretty printer for a template that the frame's unit only declares."""
    type_ = value.type.strip_typedefs()
    if type_.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value()
        type_ = value.type.strip_typedefs()
    if not type_.tag or not is_left_out(type_.tag) or type_.sizeof or value.address is None:
        return None
    return Completed(value.address.dereference()) if complete(type_).sizeof else None


def relocate_dynamic_section(event: gdb.NewObjFileEvent) -> None:
    """gdb 13 relocates the executable only if that is its symbol file too, and would then not find the list of libraries."""
    if not light_program or not gdb.selected_inferior().pid or "/ld-linux" not in (event.new_objfile.filename or ""):
        return
    if os.path.exists(light_file(light_program)) and (base := base_of(light_program)) is not None:
        gdb.execute(f"section .dynamic {base + index_of(light_program).section('.dynamic')[0]:#x}")


def prefetch(frames: int = 2) -> None:
    """Read the units of a backtrace, a frame at a time, between the user's keys."""
    thread = gdb.selected_thread()
    if light_program and frames <= MAX_PREFETCHED_FRAMES and thread and thread.is_stopped():
        gdb.execute(f"backtrace {frames}", to_string=True)
        gdb.post_event(lambda: prefetch(frames + 1))


def install() -> None:
    gdb.lookup_type = lookup_type
    gdb.events.new_objfile.connect(relocate_dynamic_section)
