"""The flags with which code that opt loads is compiled and linked."""

import glob
import os
import re

from common import CACHE, PREFIX, facts, locked, major, write

DEBUG = ["-g", "-O0", "-fstandalone-debug", "-fPIC"]
# LLVM's own headers are not the user's to fix.
QUIET = ["--system-header-prefix=llvm/", "--system-header-prefix=llvm-c/"]
SYSTEM_LIBRARIES = {"-lzstd", "-ltinfo", "-lterminfo", "-lcurses", "-lncurses", "-lxml2", "-lz3", "-ledit", "-lffi", "-lpfm"}
RELEASE_HEADER = """#ifdef NDEBUG
#include_next <{name}>
#else
#define NDEBUG
#include <assert.h>
#include_next <{name}>
#undef NDEBUG
#include <assert.h>
#endif
"""


def release_headers() -> str:
    """A folder through which LLVM's headers see NDEBUG, as its code did, while the user's assertions stay on."""
    folder = CACHE + "/release-headers"
    if not os.path.exists(folder + "/whole"):
        with locked(folder):
            for parent, _, files in os.walk(PREFIX + "/include/llvm/"):
                for file in files:
                    name = os.path.relpath(os.path.join(parent, file), PREFIX + "/include")
                    if name.endswith(".h"):
                        write(f"{folder}/{name}", RELEASE_HEADER.format(name=name))
            write(folder + "/whole", "")
    return folder


def year(standard: str) -> int:
    """Order the spellings of -std: c++98, gnu++11, c++1z, c++2a."""
    drafts = {"98": 0, "0x": 11, "1y": 14, "1z": 17, "2a": 20, "2b": 23, "2c": 26}
    suffix = standard[-2:]
    return drafts.get(suffix, int(suffix) if suffix.isdigit() else 0)


def compile_flags(own: list[str]) -> list[str]:
    """A project's C++ flags, corrected to those of this LLVM. Of two that conflict the later counts."""
    needed = [f for f in facts()["cxx_flags"] if not f.startswith(("-std=", "-I")) and "NDEBUG" not in f]
    includes = [f"-I{PREFIX}/include"] if facts()["assertions"] else [f"-I{release_headers()}", f"-I{PREFIX}/include"]
    standards = [f for f in own if f.startswith("-std=")]
    standard = max([*standards[-1:], "-std=" + facts()["cxx_standard"]], key=year)
    kept = [f for f in own if not re.match(r"-std=|-stdlib=|-D_GLIBCXX_(USE_CXX11_ABI|DEBUG)|-flto|-gsplit-dwarf|-s$", f)]
    return [*includes, *kept, standard, *needed, "-UNDEBUG", *DEBUG, *QUIET, "-Wno-error", "-Wno-unknown-warning-option"]


def link_flags(own: list[str]) -> list[str]:
    """A project's flags for a shared object, without LLVM's libraries: opt provides their symbols."""
    llvm = r"-l:?(lib)?(LLVM|Polly|LTO$|Remarks$).*|(.*/)?lib(LLVM|Polly)[^/]*\.(a|so[.\d]*)"
    strict = r"-Wl,(-z,defs|-?-no-undefined|-s|--strip-\w+)|-s|-flto.*|-stdlib=.*|-fuse-ld=.*"
    ours = [f for f in own if not re.fullmatch(strict, f) and not (re.fullmatch(llvm, f) and is_llvms(f))]
    # llvm-config --system-libs may name libraries that only a static LLVM needs, and that the image lacks.
    folders = ["/usr/lib/*", *(glob.escape(f[2:]) for f in own if f.startswith("-L"))]
    absent = [f for f in ours if f in SYSTEM_LIBRARIES and not any(glob.glob(f"{d}/lib{f[2:]}.{e}") for d in folders for e in ("so", "a"))]
    ours = [f for f in ours if f not in absent]
    # The symbol lets `tcb pass check` tell the major.
    return [*ours, "-fuse-ld=lld-16", "-Qunused-arguments", f"-Wl,--defsym=tcb_llvm_major_{major()}=0", "-Wl,--build-id"]


def is_llvms(library: str) -> bool:
    """Tell LLVM's libraries from a project's own, which may be named alike."""
    if library.startswith("-l"):
        name = library[2:].removeprefix(":")
        return any(os.path.exists(f"{PREFIX}/lib/{file}") for file in (name, f"lib{name}.a", f"lib{name}.so")) or name.startswith("LLVM-")
    return os.path.realpath(library).startswith((os.path.realpath(PREFIX), "/usr/lib/"))
