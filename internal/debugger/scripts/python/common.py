"""What the debuggers' scripts share."""

import sys

CACHE = "/tcb/cache"
SCRATCH = "/tcb/scratch"
PREFIX = "/opt/llvm"


class Failure(Exception):
    """An error whose message is complete, and is shown without a traceback."""


def say(text: str) -> None:
    print(f"tcb: {text}", file=sys.stderr, flush=True)
