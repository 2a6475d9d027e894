"""Decide which source files may share a translation unit.

Joining files must not change what any name in them means. A clash that the compiler rejects only costs time,
since batch.py splits the unit. But an overload from a neighbour, or from a neighbour's header, would be picked
silently. So files share a unit only if none mentions a name that is new to it, and none inherits a
using-directive that it lacks itself.

Public headers are written to be included together, so their overloads of each other's functions are accepted,
unless those are static.
"""

import os
from dataclasses import dataclass, field
from functools import cache

import names

# Source bytes in one unit. The compiler's memory grows with it; the gain levels off.
UNIT_BYTES = 900_000

read = cache(names.scan)


@cache
def included_by(path: str, folders: tuple[str, ...]) -> list[str]:
    """The headers that a file includes directly. Those outside the folders are left out."""
    found = []
    for name in read(path).includes:
        places = (os.path.normpath(os.path.join(folder, name)) for folder in (os.path.dirname(path), *folders))
        if not name.endswith((".inc", ".def")) and (header := next(filter(os.path.isfile, places), None)):
            found.append(header)
    return found


def headers_of(path: str, folders: tuple[str, ...]) -> set[str]:
    seen: set[str] = set()
    pending = [path]
    while pending:
        for header in included_by(pending.pop(), folders):
            if header not in seen:
                seen.add(header)
                pending.append(header)
    return seen


@dataclass
class Member:
    """A source file with its headers."""

    path: str
    size: int
    macros: list[str]
    # Nothing may follow it.
    last: bool
    # Nothing may precede it, not even a precompiled header.
    first: bool
    mentions: set[str] = field(default_factory=set)
    # The names that are not public, by the file that declares them, and the functions among them.
    private_names: dict[str, set[str]] = field(default_factory=dict)
    private_functions: set[str] = field(default_factory=set)
    # The functions of each public header.
    public_functions: dict[str, set[str]] = field(default_factory=dict)
    # What a later file would inherit, and so must have too: using-directives, and opaque headers.
    passes_on: set[str] = field(default_factory=set)

    def add_private(self, source: names.Source, declared: set[str]) -> None:
        self.mentions |= source.mentions
        self.private_names[source.path] = declared
        self.private_functions |= source.functions
        self.passes_on |= source.usings

    def is_changed_by(self, other: "Member") -> bool:
        """Whether a name in this file could mean something else with the other's declarations in sight."""
        return any(
            not declared.isdisjoint(used)
            for files, used in ((other.private_names, self.mentions), (other.public_functions, self.private_functions))
            for path, declared in files.items()
            if path not in self.private_names
        )


def scan(path: str, folders: tuple[str, ...] = ()) -> Member:
    own = read(path)
    member = Member(path, own.size, own.macros, last=own.opaque, first=own.configures)
    member.add_private(own, own.declares)
    for header in map(read, headers_of(path, folders)):
        if "/include/" in header.path:
            member.public_functions[header.path] = header.functions
            member.private_names[header.path] = header.static_functions
            member.private_functions |= header.static_functions
            continue
        macros = set(header.macros) - {"DEBUG_TYPE"}
        member.add_private(header, header.declares | macros)
        if header.opaque:
            member.passes_on.add(header.path)
        # A unit undoes a file's macros after it, and the header's guard would not let the next file define them again.
        member.last |= not macros.isdisjoint(own.macros)
    member.private_functions &= member.mentions
    return member


@dataclass
class Unit:
    members: list[Member] = field(default_factory=list)
    size: int = 0

    def admits(self, member: Member, limit: int) -> bool:
        previous = self.members[-1]
        return (
            not (previous.last or previous.first or member.first)
            and self.size + member.size <= limit
            and previous.passes_on <= member.passes_on
            and not any(member.is_changed_by(other) or other.is_changed_by(member) for other in self.members)
        )


def pack(members: list[Member], limit: int = UNIT_BYTES) -> list[Unit]:
    """Pack files into units. The result depends on their names and contents alone."""
    units: list[Unit] = []
    for member in sorted(members, key=lambda m: (m.last, len(m.passes_on), m.path)):
        unit = next((u for u in units if u.admits(member, limit)), None)
        if unit is None:
            unit = Unit()
            units.append(unit)
        unit.members.append(member)
        unit.size += member.size
    return units
