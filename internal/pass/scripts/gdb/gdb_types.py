"""Have gdb read the definition of a template before it prints one that the frame's unit only declares.

The light index does not list templates, and in the whole index gdb misses those that clang spells differently.
"""

import itertools
from collections.abc import Callable, Iterator

import gdb
from gdb_index import is_left_out
from gdb_process import base_of
from gdb_symbols import index_of, whole_files

HOLDERS = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF, gdb.TYPE_CODE_ARRAY)


def define(name: str) -> None:
    if not gdb.selected_inferior().pid or not is_left_out(name):
        return
    for file in whole_files(gdb.current_progspace().filename):
        if (base := base_of(file)) is None:
            continue
        for address in index_of(file).type_addresses(name):
            gdb.block_for_pc(base + address)
            if (found := gdb.lookup_global_symbol(name, gdb.SYMBOL_STRUCT_DOMAIN)) and found.type.sizeof:
                return


def type_arguments(type_: gdb.Type) -> Iterator[gdb.Type]:
    for number in itertools.count():
        try:
            argument = type_.template_argument(number)
        except (gdb.error, RuntimeError):
            return
        if isinstance(argument, gdb.Type):
            yield argument


def complete(type_: gdb.Type) -> gdb.Type:
    """Define a type, or what it refers to, and return it. The C++ library's printers need their elements' types too."""
    inner = type_.strip_typedefs()
    while inner.code in HOLDERS:
        inner = inner.target().strip_typedefs()
    if inner.tag and is_left_out(inner.tag):
        if not inner.sizeof:
            define(inner.tag)
        if inner.tag.startswith("std::") and inner.sizeof:
            for argument in itertools.islice(type_arguments(inner.strip_typedefs()), 2):
                complete(argument)
    return type_


def complete_members(value: gdb.Value) -> None:
    """This is the last pretty printer, and prints nothing. gdb does not offer printers a member whose type it lacks."""
    type_ = value.type.strip_typedefs()
    if type_.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        for field in type_.fields():
            if field.type and hasattr(field, "bitpos"):
                complete(field.type)


def complete_variables(frame: gdb.Frame) -> None:
    try:
        block: gdb.Block | None = frame.block()
    except RuntimeError:
        return
    while block and not block.is_static:
        for symbol in block:
            if symbol.is_variable or symbol.is_argument:
                complete(symbol.type)
        block = block.superblock


def lookup_type(name: str, block: gdb.Block | None = None, original: Callable[..., gdb.Type] = gdb.lookup_type) -> gdb.Type:
    """Takes the place of gdb.lookup_type, with which the C++ library's printers find the nodes of containers."""
    arguments = (name, block) if block else (name,)
    try:
        return complete(original(*arguments))
    except gdb.error:
        define(name)
        return original(*arguments)
