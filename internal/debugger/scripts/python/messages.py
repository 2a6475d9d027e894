"""Generated from the Go structs of the same names, which have the comments. Update with: go test -update"""

from typing import TypedDict

PORT = 5040


class Breakpoint(TypedDict):
    text: str
    function: str
    file: str
    line: int
    condition: str


class Status(TypedDict):
    name: str
    locations: int
    hits: int
    entry: bool


class Event(TypedDict):
    stopped: bool
    ended: bool
    breakpoints: list[Status]


class Verdict(TypedDict):
    notes: list[str]
    ok: bool


class Entry(TypedDict):
    library: str
    address: int
    function: str
    symbol: str
    file: str
    line: int
    alone_on_line: bool


class Gate(TypedDict):
    moved: Entry
    is_open: Entry
    functions: list[str]


class Plan(TypedDict):
    program: str
    args: list[str]
    env: list[str]
    printer: Entry
    origin: Entry
    entries: list[Entry]
    breaks: list[Breakpoint]
    function: str
    gate: Gate | None
    commands: list[str]
    batch: bool


class Request(TypedDict):
    ask: str
    event: Event | None
    stack: str


class Reply(TypedDict):
    message: str
    error: str
    plan: Plan | None
    verdict: Verdict | None
    origin: str
