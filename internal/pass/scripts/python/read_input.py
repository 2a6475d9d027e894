"""Turn the input into IR that this opt reads, and list its functions."""

import os
import re
import sys

from common import OPT, PREFIX, SCRATCH, Failure, facts, major, read, run, write

BOM = b"\xef\xbb\xbf"
# opt's own rendering of the input, which --diff compares with.
BEFORE = SCRATCH + "/before.ll"
OPAQUE_POINTER_MAJOR = 15


def compile_source(source: str, output: str) -> None:
    """-O0, but without the optnone that makes passes skip every function."""
    cxx = source.endswith(".C") or not source.lower().endswith(".c")
    command = [PREFIX + "/bin/clang", "-S", "-emit-llvm", "-O0", "-Xclang", "-disable-O0-optnone", "-fno-discard-value-names"]
    result = run([*command, *(["--driver-mode=g++", "-x", "c++"] if cxx else ["-x", "c"]), source, "-o", output])
    sys.stderr.write(result.stdout)
    if result.returncode:
        raise Failure(f"{os.path.relpath(source)} does not compile")


def rejection(name: str, data: bytes, messages: str) -> str:
    ours = f"this opt is LLVM {facts()['llvm_version']}"
    cure = "give the C or C++ source as the input, and tcb compiles it with the matching clang"
    text = messages + data.decode("latin-1")
    producer = re.search(r"(?:Producer: '[A-Z_a-z]*|clang version )(\d+)([.\d]*)", text)
    if producer and int(producer[1]) > major():
        return f"{name} was made by LLVM {producer[1]}{producer[2]}, and {ours}; {cure}"
    if major() < OPAQUE_POINTER_MAJOR and re.search(r"(?<![%@\w.])ptr\b", messages):
        return f"{name} uses the type ptr of LLVM {OPAQUE_POINTER_MAJOR} and later, and {ours}; {cure}"
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return f"{name} is saved as UTF-16; save it as UTF-8"
    return f"{name} is not valid IR for LLVM {facts()['llvm_version']}"


def unquote(name: str) -> str:
    raw = re.sub(rb"\\([0-9A-F]{2})", lambda m: bytes.fromhex(m[1].decode()), name.strip('"').encode())
    return raw.decode(errors="replace")


def prepare(source: str, form: str) -> dict[str, object]:
    """form is "ir", "source", or "compiled" for IR on stdin that another toolchain made of the source."""
    path, own = source, f"{SCRATCH}/{os.path.splitext(os.path.basename(source))[0]}.input.ll"
    if form == "source":
        compile_source(source, path := own)
    elif form == "compiled":
        path = own
        if not os.path.exists(own):
            write(own, sys.stdin.buffer.read())
    data = read(path)
    if data.startswith(BOM):
        write(path := own, data.removeprefix(BOM))
    result = run([OPT, "-S", path, "-o", BEFORE], env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"})
    if result.returncode:
        messages = result.stdout.replace(OPT + ": ", "").replace(path, os.path.relpath(source))
        shown = "".join(re.sub(r"[^\s -~]", "?", line[:300]) + "\n" for line in messages.splitlines()[:6])
        raise Failure(f"{rejection(os.path.relpath(source), data, messages)}\n{shown.rstrip()}")
    text = read(BEFORE).decode(errors="replace")
    optnone = set(re.findall(r"(?m)^attributes (#\d+) = .*\boptnone\b", text))
    functions = re.findall(r'(?m)^define [^@\n]*@("[^"]*"|[^(]+)(.*)', text)
    return {
        "path": path,
        "functions": [unquote(name) for name, _ in functions],
        "optnone": [unquote(name) for name, rest in functions if optnone.intersection(re.findall(r"#\d+", rest))],
    }
