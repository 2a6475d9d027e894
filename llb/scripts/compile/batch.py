"""Compile one unit or one precompiled header, and fall back to slower ways if it is rejected.

    batch.py unit|header JOB.json

A job holds `command` (the compiler and its flags), `output`, and `headers`
(the precompiled headers that it may use, best first). A header that does not
compile is left as an empty file, which units then pass over.
"""

import json
import re
import shlex
import struct
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

LINKER = "ld.lld-16"
LINES_PER_MEMBER = 3


@dataclass
class Job:
    command: list[str]
    output: str
    headers: list[str]
    # A unit's files in order, each with the macros that it defines.
    members: list[tuple[str, list[str]]]
    # Flags that only the making of a header takes.
    header_flags: list[str]

    def header_choices(self) -> list[list[str]]:
        """The flags for each header that could be made, best first, and lastly for none."""
        return [*(["-include-pch", h] for h in self.headers if Path(h).stat().st_size), []]


def run(command: list[str]) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    # Only a rejection may change the plan: memory and disk must not decide what is built.
    if result.returncode not in (0, 1) or "No space left on device" in result.stdout:
        fail(result)
    return result


def fail(result: subprocess.CompletedProcess[str]) -> NoReturn:
    killed = f"error: the compiler was killed by signal {-result.returncode}\n" if result.returncode < 0 else ""
    sys.exit(f"command: {shlex.join(result.args)}\n{killed}{result.stdout}")


def note_fallback(what: str, result: subprocess.CompletedProcess[str]) -> None:
    error = next((line for line in result.stdout.splitlines() if "error:" in line), "")
    print(f"slower way for {what}: {error.replace('error:', 'rejected:')}")


def unit_text(members: list[tuple[str, list[str]]]) -> str:
    """Include each file, and undo its macros after it."""
    lines = []
    for path, macros in members:
        lines.append(" ".join(f'_Pragma("push_macro(\\"{m}\\")")' for m in macros))
        lines.append(f'#include "{path}"')
        lines.append(" ".join(f'_Pragma("pop_macro(\\"{m}\\")")' for m in macros))
    return "\n".join(lines) + "\n"


def compile_range(job: Job, low: int, high: int) -> list[str]:
    """Compile members[low:high] and return the objects."""
    stem = f"{job.output.removesuffix('.o')}.{low}-{high}"
    source = job.members[low][0]
    if high - low > 1:
        source = str(Path(stem + ".cpp").absolute())
        Path(source).write_text(unit_text(job.members[low:high]))
    plain = [*job.command, "-MD", "-MF", stem + ".o.d", "-o", stem + ".o", "-c", source]
    if high - low == 1:
        for header in job.header_choices():
            if (result := run([*plain, *header, *(["-Wfatal-errors"] if header else [])])).returncode == 0:
                return [stem + ".o"]
            if header:
                note_fallback(source, result)
        fail(result)
    if (result := run([*plain, *job.header_choices()[0], "-Wfatal-errors"])).returncode == 0:
        return [stem + ".o"]
    note_fallback(stem, result)
    blamed = re.search(re.escape(source) + r":(\d+):", result.stdout)
    split = low + (int(blamed.group(1)) - 1) // LINES_PER_MEMBER if blamed else (low + high) // 2
    split = min(max(split, low + 1), high - 1)
    return compile_range(job, low, split) + compile_range(job, split, high)


def compile_unit(job: Job) -> None:
    for stale in Path().glob(job.output.removesuffix(".o") + ".*.dwo"):
        stale.unlink()
    objects = compile_range(job, 0, len(job.members))
    needs = [Path(o + ".d").read_text().split(": ", 1)[1].strip() for o in objects]
    Path(job.output + ".d").write_text(f"{job.output}: {' '.join(needs)}\n")
    if len(objects) == 1:
        Path(objects[0]).replace(job.output)
    elif (result := run([LINKER, "-r", "-o", job.output, *objects])).returncode:
        fail(result)


def weaken_undefined(elf: bytes) -> bytes:
    """Make the undefined symbols of a little-endian ELF64 object weak.

    A header's object holds every inline function, also those that call something
    which nothing defines. A plain build never emits these, so they must not fail the link.
    """
    data = bytearray(elf)
    (table,) = struct.unpack_from("<Q", data, 0x28)
    count = struct.unpack_from("<H", data, 0x3C)[0] or struct.unpack_from("<Q", data, table + 32)[0]
    for section in range(table, table + 64 * count, 64):
        kind, start, size = struct.unpack_from("<4xI16xQQ", data, section)
        if kind == 2:  # SHT_SYMTAB
            for symbol in range(start, start + size, 24):
                info, home = struct.unpack_from("<4xBxH", data, symbol)
                if home == 0 and info >> 4 == 1:  # SHN_UNDEF, STB_GLOBAL
                    data[symbol + 4] = 2 << 4 | info & 15  # STB_WEAK
    return bytes(data)


def compile_header(job: Job) -> None:
    """Make NAME.pch, the object NAME.o with its shared code, and NAME.weak.o for links that keep all code."""
    source, stem = job.members[0][0], job.output.removesuffix(".pch")
    make = ["-x", "c++-header", "-MD", "-MT", job.output, "-MF", job.output + ".d", "-o", job.output, source]
    result = run([*job.command, *job.header_flags, *job.header_choices()[0], *make])
    if result.returncode == 0:
        # Units leave types to this object, so it describes them whole, the C++ library's too.
        result = run([*job.command, "-fstandalone-debug", "-c", job.output, "-o", stem + ".o"])
    if result.returncode:
        note_fallback(source, result)
        Path(job.output).write_bytes(b"")
        Path(job.output + ".d").write_text(f"{job.output}: {source}\n")
        if (result := run([*job.command, "-x", "c++", "-c", "/dev/null", "-o", stem + ".o"])).returncode:
            fail(result)
    Path(stem + ".weak.o").write_bytes(weaken_undefined(Path(stem + ".o").read_bytes()))


if __name__ == "__main__":
    action = {"unit": compile_unit, "header": compile_header}[sys.argv[1]]
    action(Job(**json.loads(Path(sys.argv[2]).read_text())))
