"""Where the debugged process has its files. A search by name would have gdb sort LLVM's names first."""

import os

import gdb
from messages import Entry

ET_DYN = 3


def is_same_file(one: str, other: str) -> bool:
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)


def base_of(path: str) -> int | None:
    """What is added to the addresses of a program or a library. opt may be loaded under its other name, libLLVM."""
    if gdb.selected_inferior().connection.type != "native":
        return None
    with open(f"/proc/{gdb.selected_inferior().pid}/maps") as maps:
        mappings = [line.rstrip("\n").split(maxsplit=5) for line in maps]
    start = next((int(fields[0].partition("-")[0], 16) for fields in mappings if len(fields) == 6 and is_same_file(fields[5], path)), None)
    with open(path, "rb") as file:
        relocated = int.from_bytes(file.read(18)[16:], "little") == ET_DYN
    return None if start is None else start * relocated


def loaded_address(entry: Entry) -> int:
    """Where the process has a function, or 0."""
    base = base_of(entry["library"])
    return 0 if base is None else base + entry["address"]
