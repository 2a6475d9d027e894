"""Write a second symbol file for a program, which gdb reads in a fraction of the time.

gdb sorts every name of an index at its first lookup, and four names in five are templates or the C++ library's.
The light file has the program's debug sections, of its ELF symbols only the vtables, and an index without those names.
Addresses, lines and frames are complete in it.
"""

import struct
import subprocess
import tempfile
from pathlib import Path

# The version of .gdb_index, and the offsets of its units, type units, addresses, symbol table and constant pool.
HEADER = struct.Struct("<6I")
SLOT = struct.Struct("<II")


def is_light(name: bytes) -> bool:
    return not name.startswith((b"std::", b"__gnu_cxx::")) and b"<" not in name.partition(b"operator<")[0]


def name_hash(name: bytes) -> int:
    """As the gdb manual gives it, under "Index Section Format"."""
    value = 0
    for character in name.lower():
        value = (value * 67 + character - 113) & 0xFFFFFFFF
    return value


def light_index(index: bytes) -> bytes:
    *head, table, pool = HEADER.unpack_from(index)
    names, units = bytearray(), bytearray()
    kept = []
    for name_at, units_at in SLOT.iter_unpack(index[table:pool]):
        if name_at and is_light(name := index[pool + name_at : index.index(0, pool + name_at)]):
            kept.append((name_hash(name), len(names), len(units)))
            (count,) = struct.unpack_from("<I", index, pool + units_at)
            names += name + b"\0"
            units += index[pool + units_at : pool + units_at + 4 + 4 * count]
    size = 1 << (len(kept) * 4 // 3).bit_length()
    slots = [(0, 0)] * size
    for value, name_at, units_at in kept:
        slot, step = value % size, value * 17 % size | 1
        while slots[slot] != (0, 0):
            slot = (slot + step) % size
        slots[slot] = len(units) + name_at, units_at
    header = HEADER.pack(*head, table, table + SLOT.size * size)
    return b"".join([header, index[HEADER.size : table], *(SLOT.pack(*slot) for slot in slots), units, names])


def write(binary: Path, light: Path) -> None:
    light.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        whole, index = Path(folder, "whole"), Path(folder, "index")
        subprocess.run(["objcopy", "--only-keep-debug", f"--dump-section=.gdb_index={index}", binary, whole], check=True)
        index.write_bytes(light_index(index.read_bytes()))
        keep = ["--keep-section=.debug_*", "--keep-section=.gdb_index", f"--update-section=.gdb_index={index}"]
        subprocess.run(["objcopy", "--strip-all", "--wildcard", "--keep-symbol=_ZTV*", *keep, whole, light], check=True)
    light.chmod(0o644)
