"""Print LLVM's IR objects and pointers to them as IR, and tell which IR function a frame works on."""

from collections.abc import Iterator
from functools import cache

import gdb
import gdb_commands
from gdb_process import loaded_address
from ir_kinds import KINDS, PLACED, UNREADABLE, describe_call, lines_call
from ir_lines import NULL, Lines
from messages import Entry

REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
MAX_FRAMES = 64

# The function that prints IR, once its library is to be preloaded.
printer: Entry | None = None
lines = Lines()


def base_of(type_: gdb.Type) -> tuple[int, int] | None:
    """The kind that a class derives from, and where that base lies in it."""
    type_ = type_.strip_typedefs()
    if type_.code != gdb.TYPE_CODE_STRUCT:
        return None
    if type_.tag in KINDS:
        return KINDS.index(type_.tag), 0
    # Only a base has a scope in its name. Asking for a member whose type is merely declared makes gdb sort all of LLVM's names.
    for field in (type_[name] for name in type_.keys() if name and "::" in name):
        if field.is_base_class and field.type and field.bitpos is not None and (found := base_of(field.type)):
            return found[0], found[1] + field.bitpos // 8
    return None


def locate(value: gdb.Value, through: tuple[int, ...]) -> tuple[int, int] | None:
    """The kind and address of the IR object that a value is, or refers to."""
    type_ = value.type.strip_typedefs()
    indirect = type_.code in through
    target = type_.target().strip_typedefs() if indirect else type_
    if not (target.tag or "").startswith("llvm::") or not (found := base_of(target)):
        return None
    address = (value.referenced_value() if indirect else value).address
    return None if address is None else (found[0], int(address) + found[1])


@cache
def printer_address(pid: int) -> int:
    return loaded_address(printer) if printer else 0


def describe(kind: int, address: int, names_only: bool) -> str | None:
    inferior = gdb.selected_inferior()
    function = printer_address(inferior.pid)
    if not function:
        return None
    answer = int(gdb.parse_and_eval(describe_call(function, kind, address, names_only)))
    length = int.from_bytes(inferior.read_memory(answer, 8), "little", signed=True)
    if length <= 0:
        return None if length else ""
    return bytes(inferior.read_memory(answer + 8, length)).decode(errors="replace")


class IRPrinter:
    def __init__(self, kind: int, address: int) -> None:
        self.kind, self.address = kind, address

    def to_string(self) -> str:
        # A backtrace prints summaries, and must not run code.
        if gdb.print_options()["summary"]:
            return "..."
        text = (describe(self.kind, self.address, False) or UNREADABLE).strip("\n")
        return f"\n{text}" if "\n" in text else text.strip()


def fork_for_lines(socket_number: int) -> None:
    gdb.parse_and_eval(lines_call(printer_address(gdb.selected_inferior().pid), socket_number))


class PointerPrinter:
    """Any pointer to a class of LLVM's. To learn whether that is IR, gdb must read its bases, which a backtrace should not wait for."""

    def __init__(self, pointer: gdb.Value) -> None:
        self.pointer = pointer

    def to_string(self) -> str:
        address = str(self.pointer.format_string(raw=True))
        if gdb.print_options()["summary"] or not (found := base_of(self.pointer.type.strip_typedefs().target())):
            return address
        if not int(self.pointer):
            return NULL
        return f"{address} {lines.line(found[0], int(self.pointer) + found[1], fork_for_lines)}"


def lookup_pointer(pointer: gdb.Value) -> PointerPrinter | None:
    target = pointer.type.strip_typedefs().target().strip_typedefs()
    if not (target.tag or "").startswith("llvm::") or pointer.is_optimized_out:
        return None
    # Without a printer, gdb's print also shows the pointer's type.
    return None if gdb_commands.printing and not base_of(target) else PointerPrinter(pointer)


def lookup(value: gdb.Value) -> IRPrinter | PointerPrinter | None:
    if not (pid := gdb.selected_inferior().pid):
        return None
    if value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR:
        found_printer = lookup_pointer(value)
        return found_printer if found_printer and printer_address(pid) else None
    found = locate(value, REFERENCES)
    return IRPrinter(*found) if found and printer_address(pid) else None


def candidates(frame: gdb.Frame) -> list[tuple[int, int]]:
    """The IR objects among a frame's arguments. Locals may not be set yet."""
    try:
        block: gdb.Block | None = frame.block()
    except RuntimeError:
        return []
    while block and not block.function:
        block = block.superblock
    found = []
    for symbol in block or ():
        try:
            if symbol.is_argument and (place := locate(symbol.value(frame), (*REFERENCES, gdb.TYPE_CODE_PTR))):
                found.append(place)
        except gdb.error:
            continue
    return [(kind, address) for kind, address in found if kind in PLACED and address]


def frames() -> Iterator[gdb.Frame]:
    frame: gdb.Frame | None = gdb.newest_frame()
    for _ in range(MAX_FRAMES):
        if frame is None:
            return
        yield frame
        frame = frame.older()


class InFunction(gdb.Function):
    """$in_function("NAME") is true if the innermost frame with an IR argument works on the IR function NAME."""

    def invoke(self, *args: gdb.Value) -> bool:
        for frame in frames():
            for kind, address in candidates(frame):
                if names := describe(kind, address, True):
                    return args[0].string() in names.split("\n")
        return False


InFunction("in_function")
for event in (gdb.events.cont, gdb.events.inferior_call, gdb.events.memory_changed, gdb.events.exited):
    event.connect(lines.forget)
