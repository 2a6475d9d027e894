"""Show LLVM's strings, containers and APInt in lldb. These formatters only read memory."""

import itertools
from collections.abc import Iterator
from typing import Any

import layouts
import lldb
from layouts import NOT_INITIALISED, NotInitialised, UnknownLayout
from lldb_ir import MARK

MAX_TEXT = 4096


class Type:
    """lldb's side of layouts.Type."""

    def __init__(self, type_: Any, owner: Any) -> None:
        """lldb makes a value only through another, the owner."""
        self.type, self.owner = type_.GetCanonicalType().GetUnqualifiedType(), owner

    def name(self) -> str:
        return self.type.GetName() or ""

    def size(self) -> int:
        return int(self.type.GetByteSize())

    def is_pointer(self) -> bool:
        return bool(self.type.IsPointerType())

    def is_integer(self) -> bool:
        return bool(self.type.GetTypeFlags() & lldb.eTypeIsInteger)

    def argument(self, number: int) -> "Type":
        argument = self.type.GetTemplateArgumentType(number)
        if not argument.IsValid():
            raise UnknownLayout
        return Type(argument, self.owner)

    def at(self, address: int) -> "Object":
        return Object(self.owner.CreateValueFromAddress("element", address, self.type))


class Object:
    """lldb's side of layouts.Object."""

    def __init__(self, value: Any) -> None:
        self.value = value.GetNonSyntheticValue()

    def type(self) -> Type:
        return Type(self.value.GetType(), self.value)

    def address(self) -> int:
        if (address := self.value.GetLoadAddress()) == lldb.LLDB_INVALID_ADDRESS:
            raise UnknownLayout
        return int(address)

    def has(self, member: str) -> bool:
        return bool(self.value.GetChildMemberWithName(member).IsValid())

    def __getitem__(self, member: str) -> "Object":
        if not self.has(member):
            raise UnknownLayout
        return Object(self.value.GetChildMemberWithName(member))

    def __int__(self) -> int:
        error = lldb.SBError()
        number = int(self.value.GetValueAsUnsigned(error))
        if error.Fail():
            raise UnknownLayout
        return number % (1 << 8 * int(self.value.GetByteSize()))

    def fingerprint(self) -> str:
        return self.value.GetValue() or " ".join(Object(field).fingerprint() for field in self.value)

    def read(self, address: int, size: int) -> bytes:
        data = self.value.GetProcess().ReadMemory(address, size, lldb.SBError())
        if data is None or len(data) < size:
            raise NotInitialised
        return bytes(data)


def object_of(value: Any) -> Object:
    """lldb also applies a class's formatters to references and pointers."""
    value = value.GetNonSyntheticValue()
    if value.GetType().IsReferenceType():
        value = value.Dereference()
    if value.GetType().IsPointerType():
        value = value.Dereference()
    return Object(value)


def is_container(type_: Any, _: object) -> bool:
    return layouts.template_of(type_.GetUnqualifiedType().GetName() or "") in layouts.CONTAINERS


def key_text(key: Any) -> str:
    parts = [part for part in (key.GetValue(), key.GetSummary()) if part]
    return " ".join(parts).replace(MARK, "") if parts else "{" + ", ".join(map(key_text, key)) + "}"


def label(index: int, key: layouts.Object | str | None) -> str:
    if isinstance(key, Object):
        key.value.SetPreferSyntheticValue(True)
        return f"[{key_text(key.value)}]"
    return f"[{index if key is None else key}]"


class Elements:
    """The children of a container. Those of a class with an unknown layout are its fields."""

    def __init__(self, value: Any, _: object) -> None:
        self.value = value
        self.update()

    def update(self) -> bool:
        self.found: list[layouts.Element] = []
        self.rest: Iterator[layouts.Element] | None = None
        self.contents: layouts.Contents | None = None
        try:
            self.contents = layouts.contents(object_of(self.value))
            self.size = self.contents.size
        except NotInitialised:
            self.size = 0
        except UnknownLayout:
            self.size = self.value.GetNumChildren()
        return False

    def num_children(self) -> int:
        return self.size

    def get_child_index(self, name: str) -> int:
        number = name.strip("[]")
        return int(number) if number.isdecimal() else -1

    def get_child_at_index(self, index: int) -> Any:
        if not self.contents:
            return self.value.GetChildAtIndex(index)
        try:
            self.rest = self.rest or self.contents.elements()
            self.found += itertools.islice(self.rest, max(0, index + 1 - len(self.found)))
            key, element = self.found[index]
            return self.value.CreateValueFromAddress(label(index, key), element.address(), value_of(element).GetType())
        except (IndexError, NotInitialised, UnknownLayout):
            return None


def value_of(object_: layouts.Object) -> Any:
    assert isinstance(object_, Object)
    return object_.value


def container_summary(value: Any, _: object) -> str:
    try:
        return layouts.contents(object_of(value)).title()
    except NotInitialised:
        return NOT_INITIALISED
    except UnknownLayout:
        return ""


def ap_int_summary(value: Any, _: object) -> str:
    try:
        return layouts.ap_int(object_of(value))
    except NotInitialised:
        return NOT_INITIALISED
    except UnknownLayout:
        return ""


def string_summary(value: Any, _: object) -> str:
    try:
        string = object_of(value)
        data, length = (int(string[member]) for member in layouts.STRINGS[layouts.template_of(string.type().name())])
        text = string.read(data, min(length, MAX_TEXT)) if length else b""
    except (NotInitialised, UnknownLayout):
        return NOT_INITIALISED
    return f'"{text.decode(errors="replace")}"'
