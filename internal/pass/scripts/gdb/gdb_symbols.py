"""Give gdb LLVM's light symbol files, and the whole symbols only when a command needs them.

A light file has every line, frame and variable, but its index does not list templates or the C++ library.
"""

import os
import re
import tempfile
from functools import cache

import gdb
from common import PREFIX, say
from gdb_index import Index
from gdb_process import base_of, is_same_file

LIGHT_FOLDER = PREFIX + "/lib/debug"
# opt is libLLVM too.
LIBRARY_LIGHT = LIGHT_FOLDER + "/opt.light"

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
    """A system root of links to the real one, except that libLLVM is its light file."""
    root = tempfile.mkdtemp(prefix="root")
    mirrored = ["/", "/opt", PREFIX, PREFIX + "/bin", PREFIX + "/lib"]
    for folder in mirrored:
        os.makedirs(root + folder, exist_ok=True)
        for entry in os.scandir(folder):
            if entry.path not in mirrored:
                os.symlink(LIBRARY_LIGHT if re.match(r"libLLVM.*\.so", entry.name) else entry.path, root + entry.path)
    return root


def is_file(objfile: gdb.Objfile, path: str) -> bool:
    """Whether gdb has an object file for the library at a path."""
    name = os.path.realpath(objfile.filename or "")
    return is_same_file(whole_file(name) if name == LIBRARY_LIGHT else name, path)


def load(program: str) -> None:
    """Make a program the one to debug."""
    global loaded, light_program
    if program == loaded:
        return
    loaded = program
    light_program = program if os.path.exists(LIBRARY_LIGHT) else None
    if light_program and light_file(program) != LIBRARY_LIGHT:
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
    if light_file(program) != LIBRARY_LIGHT:
        # With libraries loaded, a new system root would leave them at the wrong addresses.
        gdb.execute("nosharedlibrary")
        gdb.execute("set sysroot /")
        gdb.execute("nosharedlibrary")
    if os.path.exists(light_file(program)):
        gdb.execute("with confirm off -- symbol-file " + program, to_string=True)
    if level is not None:
        gdb.execute("sharedlibrary", to_string=True)
        gdb.execute(f"select-frame {level}")


def whole_files(program: str | None) -> list[str]:
    """A program and its libLLVM, as far as they have light files."""
    return [whole_file(light) for light in {light_file(program), LIBRARY_LIGHT} if os.path.exists(light)] if program else []


def load_for_function(name: str) -> None:
    if "operator" in name or any(index_of(file).leaves_out_function(name) for file in whole_files(light_program)):
        load_whole()


def relocate_dynamic_section(event: gdb.NewObjFileEvent) -> None:
    """gdb 13 relocates the executable only if that is its symbol file too, and would then not find the list of libraries."""
    if not light_program or not gdb.selected_inferior().pid or "/ld-linux" not in (event.new_objfile.filename or ""):
        return
    if os.path.exists(light_file(light_program)) and (base := base_of(light_program)) is not None:
        gdb.execute(f"section .dynamic {base + index_of(light_program).section('.dynamic')[0]:#x}")
