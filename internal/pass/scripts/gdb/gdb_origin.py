"""Add the command origin."""

import gdb
import gdb_expressions
import gdb_ir
from client import describe_origin
from gdb_process import loaded_address
from ir_kinds import KINDS
from messages import Entry
from origins import MAX_STACK_TEXT, NOT_RECORDED, USAGE, origin_call

# The function that gives the stack at which an object was made.
origin: Entry | None = None


class Origin(gdb.Command):
    """Say which line of your pass made an IR value.
    Usage: origin VALUE"""

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not origin or not origin["library"] or not gdb.selected_inferior().pid:
            raise gdb.GdbError(NOT_RECORDED)
        try:
            value = gdb.parse_and_eval(gdb_expressions.prepare(argument or "0"))
            if value.type.strip_typedefs().code in gdb_ir.REFERENCES:
                value = value.referenced_value()
            found = gdb_ir.locate(value, (gdb.TYPE_CODE_PTR,))
            if not found or KINDS[found[0]] != "llvm::Value":
                raise gdb.GdbError(USAGE)
            if gdb_ir.describe(*found, True) is None:
                raise gdb.GdbError(f"{argument} is not valid IR")
            text = int(gdb.parse_and_eval(origin_call(loaded_address(origin), found[1])))
            stack = bytes(gdb.selected_inferior().read_memory(text, MAX_STACK_TEXT))
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None
        print(describe_origin(stack.partition(b"\0")[0].decode()))


Origin("origin", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)
