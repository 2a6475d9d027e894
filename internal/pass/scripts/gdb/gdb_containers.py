"""Show the contents of LLVM's containers. These printers only read memory."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import gdb
from gdb_types import complete

Children = Iterator[tuple[str, gdb.Value]]
# A larger size means that the container is not constructed yet.
MAX_SIZE = 1 << 28


class Text:
    def __init__(self, data: gdb.Value, length: int) -> None:
        self.data, self.length = data.cast(gdb.lookup_type("char").pointer()), length

    def to_string(self) -> object:
        if self.length > MAX_SIZE:
            return "<not initialised>"
        return self.data.lazy_string(length=self.length) if self.length else ""

    def display_hint(self) -> str:
        return "string"


class Sequence:
    def __init__(self, name: str, first: gdb.Value, size: int) -> None:
        self.name, self.first, self.size = name, first, size
        if size:
            complete(first.type.strip_typedefs().target())

    def to_string(self) -> str:
        return f"{self.name} of length {self.size}" if self.size <= MAX_SIZE else "<not initialised>"

    def children(self) -> Children:
        for i in range(self.size if self.size <= MAX_SIZE else 0):
            yield f"[{i}]", self.first[i]

    def display_hint(self) -> str:
        return "array"


def sentinels(key: gdb.Type) -> Callable[[gdb.Value], bool] | None:
    """A test for the keys that mark empty and erased buckets, where DenseMapInfo's are known."""
    key = key.strip_typedefs()
    bits = 8 * key.sizeof
    if key.code == gdb.TYPE_CODE_PTR:
        # -1 and -2, shifted by the pointee's alignment.
        return lambda k: int(k) % 2**bits >= 2**bits - (2 << 12)
    if key.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR):
        if not key.is_signed or bits == 8:
            return lambda k: int(k) % 2**bits >= 2**bits - 2
        top = 2 ** (bits - 1) - 1
        erased = top - 1 if key.name == "long" else -top - 1
        return lambda k: int(k) in (top, erased)
    if key.tag == "llvm::StringRef":
        return lambda k: int(k["Data"]) >= 2**64 - 2
    if (key.tag or "").startswith("std::pair<"):
        first, second = sentinels(key.template_argument(0)), sentinels(key.template_argument(1))
        if first and second:
            return lambda k: first(k["first"]) and second(k["second"])
    return None


class Map:
    def __init__(self, value: gdb.Value, buckets: gdb.Value, count: int, bits: gdb.Value | None = None) -> None:
        """Since LLVM 23, an array of bits tells which buckets are used."""
        self.value, self.buckets, self.count, self.bits = value, buckets, count, bits
        self.size = int(value["NumEntries"])
        self.sane = self.size <= count <= MAX_SIZE and count & (count - 1) == 0

    def to_string(self) -> str:
        return f"DenseMap with {self.size} entries" if self.sane else "<not initialised>"

    def used(self) -> list[int]:
        for base in complete(self.buckets.type.strip_typedefs().target()).fields():
            complete(base.type)
        if self.bits is not None:
            return [i for i in range(self.count) if int(self.bits[i // 32]) >> i % 32 & 1]
        key = self.buckets[0]["first"]
        if (unused := sentinels(key.type)) is not None:
            found = [i for i in range(self.count) if not unused(self.buckets[i]["first"])]
            if len(found) == self.size:
                return found
        # With any other key, the empty buckets are those that are alike, since real keys are all different.
        keys = [self.buckets[i]["first"].format_string(raw=True, symbols=False) for i in range(self.count)]
        from collections import Counter

        times = Counter(keys)
        return [i for i, text in enumerate(keys) if times[text] == 1]

    def children(self) -> Children:
        for i in self.used() if self.sane and self.size else ():
            yield "key", self.buckets[i]["first"]
            yield "value", self.buckets[i]["second"]

    def display_hint(self) -> str:
        return "map"


def small_vector(value: gdb.Value) -> Sequence:
    element = value.type.strip_typedefs().template_argument(0)
    size = int(value["Size"]) if int(value["Size"]) <= int(value["Capacity"]) else MAX_SIZE + 1
    return Sequence("SmallVector", value["BeginX"].cast(element.pointer()), size)


def dense_map(value: gdb.Value) -> Map:
    return Map(value, value["Buckets"], int(value["NumBuckets"]), value["Used"] if value.type.strip_typedefs().has_key("Used") else None)


def small_dense_map(value: gdb.Value) -> Map:
    type_ = value.type.strip_typedefs()
    pointer = type_.template_argument(4).pointer()
    storage = value["storage"].address
    if value["storage"].type.strip_typedefs().has_key("Inline"):
        inline, large = value["storage"]["Inline"], value["storage"]["Large"]
        if int(value["Small"]):
            return Map(value, storage.cast(pointer), int(type_.template_argument(2)), inline["Used"])
        return Map(value, large["Buckets"], int(large["NumBuckets"]), large["Used"])
    if int(value["Small"]):
        return Map(value, storage.cast(pointer), int(type_.template_argument(2)))
    large = storage.cast(pointer.pointer())
    return Map(value, large[0], int((large + 1).cast(gdb.lookup_type("unsigned int").pointer())[0]))


PRINTERS: dict[str, Callable[[gdb.Value], Any]] = {
    "StringRef": lambda v: Text(v["Data"], int(v["Length"])),
    "StringLiteral": lambda v: Text(v["Data"], int(v["Length"])),
    "SmallString": lambda v: Text(v["BeginX"], int(v["Size"])),
    "SmallVector": small_vector,
    "SmallVectorImpl": small_vector,
    "ArrayRef": lambda v: Sequence("ArrayRef", v["Data"], int(v["Length"])),
    "MutableArrayRef": lambda v: Sequence("MutableArrayRef", v["Data"], int(v["Length"])),
    "DenseMap": dense_map,
    "SmallDenseMap": small_dense_map,
}
TAG = re.compile(r"llvm::(\w+)(<.*>)?")


def lookup(value: gdb.Value) -> Any:
    try:
        if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            value = value.referenced_value()
        match = TAG.fullmatch(value.type.strip_typedefs().tag or "")
        # A set's buckets have no value.
        if match and match[1] in PRINTERS and "DenseSetEmpty" not in match[0]:
            return PRINTERS[match[1]](value)
    except (gdb.error, RuntimeError):
        pass  # gdb then prints the fields.
    return None
