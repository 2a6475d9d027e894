"""Make libLLVM and opt one file, which is both a shared library and a program.

opt then has all of LLVM in it, so a debugger reads LLVM's symbols once and not at every run, and a plugin that
links the library gets opt itself. LLVM is linked once, and the image holds it once.
"""

import platform
import struct
from pathlib import Path

from ninjafile import Edge

ENTRY = Path(__file__).parent / "opt_entry.c"
LOADERS = {"x86_64": "/lib64/ld-linux-x86-64.so.2", "aarch64": "/lib/ld-linux-aarch64.so.1"}
# opt's constructors register its options, which must not exist in llc. They move to a section that opt_entry.c runs.
RULES = """
rule tcb_opt
  command = ld.lld-16 -r -o $out $in && objcopy --rename-section .init_array=opt_constructors $out
  description = $out
rule tcb_opt_entry
  command = $COMPILER -x c -fPIC -DLOADER='"$LOADER"' -c $in -o $out
  description = $out
"""
# --auxiliary only reserves an entry in the dynamic section, for install().
LINK_FLAGS = "-l:Scrt1.o -Wl,--entry=_start,--wrap=main,-Bsymbolic-functions,-z,nostart-stop-gc,--auxiliary=reserved"
PT_DYNAMIC, DT_DEBUG, DT_AUXILIARY = 2, 21, 0x7FFFFFFD


def rewrite(opt: Edge, library: Edge, maker: dict[str, Edge], compiler: str) -> list[Edge]:
    """Move opt's objects into the library's link. Return the statements that this adds."""
    archives = [path for path in opt.implicit if path.endswith(".a") and path not in library.implicit]
    objects = [*opt.inputs, *(path for archive in archives for path in maker[archive].inputs)]
    added = [
        Edge(["tcb/opt.o"], "tcb_opt", objects),
        Edge(["tcb/opt_entry.o"], "tcb_opt_entry", [str(ENTRY)], variables={"COMPILER": compiler, "LOADER": LOADERS[platform.machine()]}),
    ]
    # They go last: of a template's static member, the linker must keep a copy whose constructor always runs.
    library.implicit += [edge.outputs[0] for edge in added]
    library.variables["LINK_LIBRARIES"] += f" tcb/opt.o tcb/opt_entry.o {LINK_FLAGS}"
    opt.rule, opt.inputs, opt.implicit, opt.variables = "phony", library.outputs[:1], [], {}
    return added


def install(library: Path, opt: Path) -> None:
    """Debuggers find a program's libraries through DT_DEBUG, which the linker leaves out of a shared library."""
    with library.open("r+b") as file:
        table, count = struct.unpack("<32xQ16xH", file.read(58))
        file.seek(table)
        segments = struct.iter_unpack("<I4xQ16xQ16x", file.read(56 * count))
        start, size = next((start, size) for kind, start, size in segments if kind == PT_DYNAMIC)
        file.seek(start)
        tags = [tag for tag, _ in struct.iter_unpack("<QQ", file.read(size))]
        file.seek(start + 16 * tags.index(DT_AUXILIARY))
        file.write(struct.pack("<QQ", DT_DEBUG, 0))
    opt.hardlink_to(library)
