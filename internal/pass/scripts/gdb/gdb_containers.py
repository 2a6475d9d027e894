"""Show LLVM's strings, containers and APInt in gdb. These printers only read memory."""

from collections.abc import Iterator

import gdb
import layouts
from gdb_types import complete
from layouts import NOT_INITIALISED, NotInitialised, UnknownLayout


class Type:
    """gdb's side of layouts.Type."""

    def __init__(self, type_: gdb.Type) -> None:
        self.type = type_.strip_typedefs().unqualified()

    def name(self) -> str:
        return self.type.name or ""

    def size(self) -> int:
        return int(self.type.sizeof)

    def is_pointer(self) -> bool:
        return bool(self.type.code == gdb.TYPE_CODE_PTR)

    def is_integer(self) -> bool:
        return self.type.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR)

    def argument(self, number: int) -> "Type":
        try:
            argument = complete(self.type.template_argument(number))
        except RuntimeError:
            raise UnknownLayout from None
        # The members of a DenseMap's bucket are those of its base.
        if Type(argument).name().startswith("llvm::detail::DenseMapPair<"):
            for base in argument.strip_typedefs().fields():
                complete(base.type)
        return Type(argument)

    def at(self, address: int) -> "Object":
        return Object(gdb.Value(address).cast(self.type.pointer()).dereference())


class Object:
    """gdb's side of layouts.Object."""

    def __init__(self, value: gdb.Value) -> None:
        self.value = value

    def type(self) -> Type:
        return Type(complete(self.value.type))

    def address(self) -> int:
        if self.value.address is None:
            raise UnknownLayout
        return int(self.value.address)

    def has(self, member: str) -> bool:
        try:
            self[member]
        except UnknownLayout:
            return False
        return True

    def __getitem__(self, member: str) -> "Object":
        try:
            complete(self.value.type)
            return Object(self.value[member])
        except gdb.error:
            raise UnknownLayout from None

    def __int__(self) -> int:
        try:
            return int(self.value) % (1 << 8 * int(self.value.type.sizeof))
        except gdb.error:
            raise UnknownLayout from None

    def fingerprint(self) -> str:
        return str(self.value.format_string(raw=True, symbols=False))

    def read(self, address: int, size: int) -> bytes:
        try:
            return bytes(gdb.selected_inferior().read_memory(address, size))
        except gdb.error:
            raise NotInitialised from None


class Text:
    def __init__(self, data: gdb.Value, length: int) -> None:
        self.data, self.length = data.cast(gdb.lookup_type("char").pointer()), length

    def to_string(self) -> object:
        if self.length > layouts.MAX_SIZE:
            return NOT_INITIALISED
        return self.data.lazy_string(length=self.length) if self.length else ""

    def display_hint(self) -> str:
        return "string"


class Plain:
    def __init__(self, text: str) -> None:
        self.text = text

    def to_string(self) -> str:
        return self.text


class Container:
    """Reads nothing before to_string, which is where gdb first tells whether it prints a backtrace."""

    def __init__(self, value: gdb.Value, template: str) -> None:
        self.value, self.template = value, template
        self.contents: layouts.Contents | None = None

    def to_string(self) -> str:
        is_summary = gdb.print_options()["summary"]
        # The other layouts may need types that gdb has not read yet.
        if is_summary and self.template not in layouts.ARRAYS:
            return "..."
        try:
            contents = layouts.contents(Object(self.value))
        except NotInitialised:
            return NOT_INITIALISED
        except UnknownLayout:
            return "..." if is_summary else str(self.value.format_string(raw=True))
        if contents.size and not is_summary:
            self.contents = contents
        return contents.title()

    def children(self) -> Iterator[tuple[str, gdb.Value | str]]:
        try:
            for i, (key, element) in enumerate(self.contents.elements() if self.contents else ()):
                if key is not None:
                    yield "key", key if isinstance(key, str) else value_of(key)
                yield f"[{i}]", value_of(element)
        except (NotInitialised, UnknownLayout):
            return

    def display_hint(self) -> str:
        return "map" if layouts.is_map(self.value.type.strip_typedefs().tag or "") else "array"


def value_of(object_: layouts.Object) -> gdb.Value:
    assert isinstance(object_, Object)
    return object_.value


def lookup(value: gdb.Value) -> Text | Plain | Container | None:
    try:
        if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            value = value.referenced_value()
        name = layouts.template_of(value.type.strip_typedefs().tag or "")
        if name in layouts.STRINGS:
            data, length = layouts.STRINGS[name]
            return Text(value[data], int(value[length]))
        if name == "APInt":
            return Plain(layouts.ap_int(Object(value)))
        if name in layouts.CONTAINERS:
            return Container(value, name)
    except NotInitialised:
        return Plain(NOT_INITIALISED)
    except (RuntimeError, UnknownLayout):
        pass  # gdb then prints the fields.
    return None
