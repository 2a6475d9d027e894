"""Stand in for the compiler of a CMake or Make project, and correct its flags to this LLVM's.

compiler_shim.py c|c++ ARGUMENT...
"""

import json
import os
import shlex
import sys

sys.path.insert(0, os.path.dirname(__file__))

import flags
from common import CC, CXX, digest, read, write

CXX_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++")


def expand(arguments: list[str]) -> list[str]:
    """Read response files, in which CMake puts long link lines."""
    return [word for a in arguments for word in (shlex.split(os.fsdecode(read(a[1:]))) if a.startswith("@") else [a])]


def main(language: str, arguments: list[str]) -> None:
    arguments = expand(arguments)
    sources = [a for a in arguments if a.lower().endswith((*CXX_SUFFIXES, ".c")) and os.path.isfile(a)]
    cxx = any(s.lower().endswith(CXX_SUFFIXES) or s.endswith(".C") or language == "c++" for s in sources)
    # A project that makes IR of its test inputs wants its own flags, and this LLVM's clang.
    if "-emit-llvm" in arguments and os.path.exists("/opt/llvm/bin/clang"):
        os.execv("/opt/llvm/bin/clang", ["clang++" if language == "c++" else "clang", *arguments])
    if sources:
        arguments = flags.compile_flags(arguments) if cxx else [*arguments, *flags.DEBUG]
    if "-shared" in arguments:
        arguments = flags.link_flags(arguments)
    compiler = CXX if language == "c++" else CC

    # A Make project is built in a copy, but debuggers and editors must see the original.
    copy, original = os.environ.get("TCB_COPY", ""), os.environ.get("TCB_ORIGINAL", "")

    def as_original(text: str) -> str:
        return text.replace(copy, original) if copy else text

    if log := os.environ.get("TCB_COMMAND_LOG"):
        for source in map(os.path.abspath, sources):
            command = [compiler, *map(as_original, arguments)]
            entry = {"directory": as_original(os.getcwd()), "file": as_original(source), "arguments": command}
            write(f"{log}/{digest(source)}.json", json.dumps(entry))
    if copy and sources:
        arguments.append(f"-fdebug-prefix-map={copy}={original}")
    os.execv(compiler, [compiler, *arguments])


main(sys.argv[1], sys.argv[2:])
