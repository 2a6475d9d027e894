"""Answer the queries of `tcb symbolize`."""

import re
import sys
from functools import cache
from typing import Any

sys.path[:0] = ["/tcb/session/python"]
sys.pycache_prefix = "/tcb/cache/derived/bytecode"

import lldb
from lldb_places import places, serve
from symbolize_messages import Answer, Query

X86_CALL = rb"\xe8....|\xff[\x10-\x13\x16\x17\xd0-\xd7]|\xff[\x14\x50-\x57].|\xff\x54..|\xff[\x15\x90-\x97]....|\xff[\x14\x94]....."
# Patterns for the call instruction before a return address, keyed by the start of the architecture's name.
CALLS = {
    "x86": X86_CALL,
    "i": X86_CALL,
    "aarch64": rb"...[\x94-\x97]|..\x3f[\xd6\xd7]",
    "arm": rb"...[\xeb\xfa\xfb]|[\x30-\x3f]\xff\x2f\xe1|.[\xf0-\xf7].[\xc0-\xff]|[\x80-\xf8]\x47",
}


def answer(debugger: Any, query: Query) -> list[Answer]:
    target = debugger.CreateTarget(query["path"], None, None, False, lldb.SBError())
    module = target.GetModuleAtIndex(0)
    call = next((pattern for name, pattern in CALLS.items() if (module.GetTriple() or "").startswith(name)), rb"$^")

    def follows_call(value: int) -> bool:
        before = target.ReadMemory(module.ResolveFileAddress(max(value - 8, 0)), 8, lldb.SBError()) or b""
        return re.search(rb"(?s)(?:" + call + rb")\Z", before) is not None

    @cache
    def describe(value: int, exact: bool, in_call: bool) -> Answer:
        after_call = not exact and follows_call(value)
        # Tombstones and sanitizers take 1 from a return address on x86, and 2 or 4 on Arm.
        at_call = after_call or (in_call and any(follows_call(value + step) for step in ((1,) if call == X86_CALL else (2, 4))))
        # A return address may be on the line after its call, or past the function's end.
        return {"places": places(module.ResolveFileAddress(value - after_call)), "at_call": at_call}

    return [describe(address["value"], address["exact"], address["in_call"]) for address in query["addresses"]]


def __lldb_init_module(debugger: Any, _: object) -> None:
    serve(debugger, lambda debugger, queries: [answer(debugger, query) for query in queries])
