"""Where LLVM's containers keep their elements, and APInt its bits, for gdb and lldb. Nothing here runs code in the program.

Versions are told apart by the members that a class has.
"""

import json
import re
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

WORD = 8
# A larger size means that the container is not constructed yet.
MAX_SIZE = 1 << 28
MAX_BUCKETS = 1 << 24
MAX_KEY_LENGTH = 4096
MAX_BITS = 1 << 23
MAX_PRINTED_BITS = 4096
NOT_INITIALISED = "<not initialised>"
# The members that have each string's data and length.
STRINGS = {"StringRef": ("Data", "Length"), "StringLiteral": ("Data", "Length"), "SmallString": ("BeginX", "Size")}


class UnknownLayout(Exception):
    """A class lacks a member or a template argument. The debugger then shows its fields."""


class NotInitialised(Exception):
    """An object's members contradict each other, or lead to memory that cannot be read."""


class Type(Protocol):
    def name(self) -> str:
        """Without typedefs and qualifiers."""

    def size(self) -> int: ...
    def is_pointer(self) -> bool: ...
    def is_integer(self) -> bool: ...
    def argument(self, number: int) -> "Type": ...
    def at(self, address: int) -> "Object": ...


class Object(Protocol):
    def type(self) -> Type: ...
    def address(self) -> int: ...
    def has(self, member: str) -> bool: ...
    def __getitem__(self, member: str) -> "Object": ...

    def __int__(self) -> int:
        """A scalar's bits, as an unsigned number."""

    def fingerprint(self) -> str:
        """The same text for objects whose fields are the same."""

    def read(self, address: int, size: int) -> bytes:
        """Any memory of the program that has this object."""


# A key and a value. Only a map has keys, and those of a StringMap are text in quotes.
Element = tuple[Object | str | None, Object]


class Contents(NamedTuple):
    name: str
    size: int
    elements: Callable[[], Iterator[Element]]
    is_map: bool = False

    def title(self) -> str:
        return f"{self.name} with {self.size} entries" if self.is_map else f"{self.name} of length {self.size}"


def require(condition: bool) -> None:
    if not condition:
        raise NotInitialised


def require_table(size: int, buckets: int) -> None:
    require(size <= buckets <= MAX_BUCKETS and buckets & (buckets - 1) == 0)


def words(near: Object, address: int, count: int) -> tuple[int, ...]:
    return struct.unpack(f"<{count}Q", near.read(address, count * WORD)) if count else ()


def array(name: str, container: Object, start: int, size: int) -> Contents:
    require(size <= MAX_SIZE)
    if size:
        container.read(start, 1)
        # No element is smaller than a byte.
        container.read(start + size - 1, 1)

    def elements() -> Iterator[Element]:
        element = container.type().argument(0)
        stride = element.size()
        return ((None, element.at(start + i * stride)) for i in range(size))

    return Contents(name, size, elements)


def small_vector(vector: Object, name: str = "SmallVector") -> Contents:
    require(int(vector["Size"]) <= int(vector["Capacity"]))
    return array(name, vector, int(vector["BeginX"]), int(vector["Size"]))


def array_ref(reference: Object) -> Contents:
    return array(template_of(reference.type().name()), reference, int(reference["Data"]), int(reference["Length"]))


def set_vector(set_: Object) -> Contents:
    vector = set_["vector_"]
    if template_of(vector.type().name()) == "SmallVector":
        return small_vector(vector, "SetVector")
    if not re.match(r"std::(\w+::)?vector<", vector.type().name()):
        raise UnknownLayout
    # The default before LLVM 17. Both libstdc++ and libc++ have these three pointers.
    start, end, limit = words(set_, vector.address(), 3)
    require(start <= end <= limit)
    return array("SetVector", set_, start, (end - start) // set_.type().argument(0).size())


def small_ptr_set(set_: Object) -> Contents:
    start, capacity = int(set_["CurArray"]), int(set_["CurArraySize"])
    if set_.has("NumEntries"):
        size = filled = int(set_["NumEntries"])
    else:
        filled = int(set_["NumNonEmpty"])
        size = filled - int(set_["NumTombstones"])
    is_small = int(set_["IsSmall"]) if set_.has("IsSmall") else start == int(set_["SmallArray"])
    require(0 <= size <= filled <= capacity)
    if not is_small:
        require_table(size, capacity)
    set_.read(start, 1)

    def elements() -> Iterator[Element]:
        element = set_.type().argument(0)
        # -1 and -2 mark empty and erased slots.
        slots = words(set_, start, filled if is_small else capacity)
        return ((None, element.at(start + i * WORD)) for i, slot in enumerate(slots) if slot < 2**64 - 2)

    return Contents("SmallPtrSet", size, elements)


def string_map(map_: Object) -> Contents:
    table, buckets, size, key_offset = (int(map_[name]) for name in ("TheTable", "NumBuckets", "NumItems", "ItemSize"))
    require_table(size, buckets)
    require(key_offset >= WORD)

    def elements() -> Iterator[Element]:
        value = map_.type().argument(0)
        # An entry is the key's length, the value, padding to a whole word, and the key.
        value_offset = max(WORD, (key_offset - value.size()) // WORD * WORD)
        for entry in words(map_, table, buckets):
            # An erased bucket has -1, shifted by the entry's alignment.
            if 0 < entry < 2**64 - WORD:
                length = min(words(map_, entry, 1)[0], MAX_KEY_LENGTH)
                key = map_.read(entry + key_offset, length) if length else b""
                yield json.dumps(key.decode(errors="replace"), ensure_ascii=False), value.at(entry + value_offset)

    return Contents("StringMap", size, elements, is_map=True)


def sentinels(key: Type) -> Callable[[Object], bool] | None:
    """A test for the keys that mark empty and erased buckets, where DenseMapInfo's are known."""
    name, end = key.name(), 2 ** (8 * key.size())
    if key.is_pointer():
        # -1 and -2, shifted by the pointee's alignment.
        return lambda k: int(k) >= end - (2 << 12)
    if key.is_integer():
        if "unsigned" in name or key.size() == 1:
            return lambda k: int(k) >= end - 2
        top = end // 2 - 1
        erased = top - 1 if name == "long" else top + 1
        return lambda k: int(k) in (top, erased)
    if name == "llvm::StringRef":
        return lambda k: int(k["Data"]) >= 2**64 - 2
    if name.startswith("std::pair<"):
        first, second = sentinels(key.argument(0)), sentinels(key.argument(1))
        if first and second:
            return lambda k: first(k["first"]) and second(k["second"])
    return None


def used_buckets(keys: list[Object], size: int) -> list[int]:
    if (unused := sentinels(keys[0].type())) is not None:
        found = [i for i, key in enumerate(keys) if not unused(key)]
        if len(found) == size:
            return found
    # With any other key, the empty buckets are those that are alike, since real keys are all different.
    texts = [key.fingerprint() for key in keys]
    times = Counter(texts)
    return [i for i, text in enumerate(texts) if times[text] == 1]


def dense_table(map_: Object, bucket_argument: int, start: int, buckets: int, bits: int | None) -> Contents:
    """Since LLVM 23, an array of bits tells which buckets are used."""
    size = int(map_["NumEntries"])
    require_table(size, buckets)
    if size:
        map_.read(start, 1)
    has_values = is_map(map_.type().name())

    def elements() -> Iterator[Element]:
        key, bucket = map_.type().argument(0), map_.type().argument(bucket_argument)
        stride = bucket.size()
        if bits is None:
            used = used_buckets([key.at(start + i * stride) for i in range(buckets)], size)
        else:
            flags = map_.read(bits, (buckets + 7) // 8)
            used = [i for i in range(buckets) if flags[i // 8] >> i % 8 & 1]
        for address in (start + i * stride for i in used):
            yield (key.at(address), bucket.at(address)["second"]) if has_values else (None, key.at(address))

    return Contents("DenseMap" if has_values else "DenseSet", size, elements, has_values)


def dense_map(map_: Object) -> Contents:
    return dense_table(map_, 3, int(map_["Buckets"]), int(map_["NumBuckets"]), int(map_["Used"]) if map_.has("Used") else None)


def inline_buckets(name: str) -> int:
    """The third template argument of a SmallDenseMap. lldb 16 gives a number only as part of the name."""
    arguments = name.partition("<")[2]
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)", "", arguments)) != arguments:
        arguments = shorter
    if not (found := re.match(r"[^,]*,[^,]*, *(\d+)", arguments)):
        raise UnknownLayout
    return int(found[1])


def small_dense_map(map_: Object) -> Contents:
    storage = map_["storage"]
    has_bits = storage.has("Inline")
    if int(map_["Small"]):
        bits = storage["Inline"]["Used"].address() if has_bits else None
        return dense_table(map_, 4, storage.address(), inline_buckets(map_.type().name()), bits)
    if has_bits:
        large = storage["Large"]
        return dense_table(map_, 4, int(large["Buckets"]), int(large["NumBuckets"]), int(large["Used"]))
    start, buckets = struct.unpack("<QI", map_.read(storage.address(), 12))
    return dense_table(map_, 4, start, buckets, None)


ARRAYS: dict[str, Callable[[Object], Contents]] = {
    "SmallVector": small_vector,
    "SmallVectorImpl": small_vector,
    "ArrayRef": array_ref,
    "MutableArrayRef": array_ref,
}
CONTAINERS: dict[str, Callable[[Object], Contents]] = {
    **ARRAYS,
    "SetVector": set_vector,
    "SmallSetVector": set_vector,
    "SmallPtrSet": small_ptr_set,
    "SmallPtrSetImpl": small_ptr_set,
    "StringMap": string_map,
    "DenseMap": dense_map,
    "SmallDenseMap": small_dense_map,
    "DenseSet": lambda set_: dense_map(set_["TheMap"]),
    "SmallDenseSet": lambda set_: small_dense_map(set_["TheMap"]),
}


def template_of(name: str) -> str:
    """SmallVector for llvm::SmallVector<int, 4>. It is empty for a class that is nested, or not LLVM's."""
    match = re.fullmatch(r"llvm::(\w+)(<.*>)?", name)
    arguments = (match[2] or "") if match else ""
    depth = 0
    for bracket in re.findall("[<>]", arguments)[:-1]:
        depth += 1 if bracket == "<" else -1
        if not depth:
            return ""
    return match[1] if match else ""


def is_map(name: str) -> bool:
    """A DenseSet keeps its elements in a DenseMap whose buckets have no value."""
    return template_of(name).endswith("Map") and "DenseSetPair<" not in name


def contents(container: Object) -> Contents:
    layout = CONTAINERS.get(template_of(container.type().name()))
    if not layout:
        raise UnknownLayout
    return layout(container)


def ap_int(number: Object) -> str:
    """As APInt::dump writes it: the width, then the value as unsigned and as signed."""
    width = int(number["BitWidth"])
    require(width <= MAX_BITS)
    if width > MAX_PRINTED_BITS:
        return f"APInt({width}b, ...)"
    # Beyond 64 bits, the word is a pointer to the bits.
    word = int(number["U"]["VAL"])
    unsigned = word if width <= 64 else int.from_bytes(number.read(word, (width + 7) // 8), "little")
    require(unsigned >> width == 0)
    signed = unsigned - 2**width if width and unsigned >> (width - 1) else unsigned
    return f"APInt({width}b, {unsigned}u {signed}s)"
