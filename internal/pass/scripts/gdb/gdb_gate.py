"""Turn breakpoints off while the pass works on other functions than --function names. gate.c says when."""

from collections.abc import Callable

import gdb
from gdb_process import loaded_address
from ir_kinds import is_one_of
from messages import Gate


def function_at(address: int) -> str:
    block = gdb.block_for_pc(address)
    while block and not block.function:
        block = block.superblock
    return block.function.name if block else ""


class GateBreakpoint(gdb.Breakpoint):
    def __init__(self, gate: Gate, watched: Callable[[], list[gdb.Breakpoint]]) -> None:
        super().__init__(f"*{loaded_address(gate['moved']):#x}", internal=True)
        self.gate, self.watched = gate, watched
        self.flag = loaded_address(gate["is_open"])
        self.turned_off: list[gdb.Breakpoint] = []

    def stop(self) -> bool:
        self.turn_on()
        if gdb.selected_inferior().read_memory(self.flag, 1).tobytes() == b"\0":
            self.turned_off = [b for b in self.watched() if b.is_valid() and b.enabled and self.is_behind_gate(b)]
            for breakpoint_ in self.turned_off:
                breakpoint_.enabled = False
        return False

    def is_behind_gate(self, breakpoint_: gdb.Breakpoint) -> bool:
        functions = [function_at(location.address) for location in breakpoint_.locations]
        return bool(functions) and all(is_one_of(function, self.gate["functions"]) for function in functions)

    def turn_on(self) -> None:
        for breakpoint_ in self.turned_off:
            if breakpoint_.is_valid():
                breakpoint_.enabled = True
        self.turned_off = []

    def open(self) -> None:
        """At a prompt, the breakpoints are as the user has set them. The gate closes again at the next other function."""
        if self.turned_off and gdb.selected_inferior().pid:
            gdb.selected_inferior().write_memory(self.flag, b"\1")
        self.turn_on()
