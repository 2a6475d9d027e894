"""What gdb and lldb share to say who made a value. heap.c keeps the records."""

# The function that the program calls for --created and --erased.
VALUE_STOP = "tcb_value_stop"
# As StackText in heap.h.
MAX_STACK_TEXT = 14 * 24
USAGE = "origin takes an instruction, a block, a function or a global, or a pointer to one"
NOT_RECORDED = "origin needs a running program that tcb pass debug has started"


def origin_call(function: int, address: int) -> str:
    """An expression whose value is the address of the text that describe_origin takes."""
    return f"((unsigned long (*)(unsigned long)) {function:#x})({address:#x})"
