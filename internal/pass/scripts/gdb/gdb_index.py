"""Search a program's whole index for the names that its light symbol file leaves out. gdb would sort all of them first.

The gdb manual describes the index under "Index Section Format".
"""

import mmap
import re
import struct
from collections.abc import Iterator

# The name, address, offset and size of a section.
SECTION = struct.Struct("<I12xQQQ24x")
UNIT_MASK = 0xFFFFFF


def is_left_out(name: str) -> bool:
    """Whether a name is a template's or the C++ library's."""
    return "<" in name or name.startswith(("std::", "__gnu_cxx::"))


def words(name: str) -> list[str]:
    """What two spellings of a type have in common, such as clang's X<const int *, 4U> and gdb's X<int const*, 4u>."""
    return sorted(re.findall(r"\w+|[*&]", without_suffixes(name)))


def without_suffixes(name: str) -> str:
    """A name whose numbers, such as 4U, are plain."""
    return re.sub(r"\b(\d+)[uUlL]+\b", r"\1", name)


def without_arguments(name: str) -> str:
    """A qualified name with no template arguments and no parameters."""
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)", "", name)) != name:
        name = shorter
    return name


class Index:
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            self.data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        _, start, size = self.section(".gdb_index")
        self.addresses, self.table, self.pool = (start + offset for offset in struct.unpack_from("<12x3I", self.data, start))
        self.end = start + size

    def section(self, name: str) -> tuple[int, ...]:
        table, count, names = struct.unpack_from("<40xQ12xHH", self.data)
        sections = list(SECTION.iter_unpack(self.data[table : table + count * SECTION.size]))
        return next(section[1:] for section in sections if self.string(sections[names][2] + section[0]) == name)

    def string(self, at: int) -> str:
        return self.data[at : self.data.find(b"\0", at)].decode(errors="replace")

    def containing(self, part: str) -> Iterator[tuple[int, str]]:
        """The place and the text of each name that has a part. A NUL in the part stands for the name's start or end."""
        at = self.pool
        while (at := self.data.find(part.encode(), at, self.end)) >= 0:
            start = self.data.rfind(b"\0", self.pool, at + 1) + 1
            yield start, self.string(start)
            at = self.data.find(b"\0", start)

    def leaves_out_function(self, name: str) -> bool:
        """Whether a name, as in `break NAME`, may mean a function that the light file does not list."""
        plain = without_arguments(name).strip()
        last = plain.rpartition("::")[2]
        return any(
            is_left_out(found) and ("::" + without_arguments(found)).endswith("::" + plain)
            for end in ("\0", "<")
            for _, found in self.containing(last + end)
        )

    def type_addresses(self, name: str) -> Iterator[int]:
        """An address in each unit that lists a type."""
        wanted, start, end = words(name), name.partition("<")[0], name.rpartition(">")[2]
        for place, found in self.containing("\0" + start):
            if found.endswith(end or ">") and abs(len(found) - len(name)) <= len(name) // 4 and words(found) == wanted:
                yield from filter(None, map(self.unit_address, self.units_of(place)))

    def find_record(self, start: int, end: int, size: int, field: int, value: int) -> int | None:
        """The place of the first record of a table that has a number at the offset of a field."""
        at = start
        while (at := self.data.find(struct.pack("<I", value), at, end)) >= 0:
            if (at - start) % size == field:
                return at - field
            at += 1
        return None

    def units_of(self, place: int) -> list[int]:
        slot = self.find_record(self.table, self.pool, 8, 0, place - self.pool)
        assert slot is not None
        at = self.pool + struct.unpack_from("<4xI", self.data, slot)[0]
        (count,) = struct.unpack_from("<I", self.data, at)
        return [entry & UNIT_MASK for entry in struct.unpack_from(f"<{count}I", self.data, at + 4)]

    def unit_address(self, unit: int) -> int | None:
        record = self.find_record(self.addresses, self.table, 20, 16, unit)
        return None if record is None else int(struct.unpack_from("<Q", self.data, record)[0])
