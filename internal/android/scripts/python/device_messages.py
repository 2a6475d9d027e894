"""Generated from the Go structs of the same names, which have the comments. Update with: go test -update"""

from typing import TypedDict

from messages import Breakpoint, Event, Verdict

CONTROL_PORT = 5038
ATTACHED = "attached"
EVENT = "event"
EXITED = "exited"
FINISHED = "finished"
FAILED = "failed"
INPUT = "input"
END_INPUT = "end-input"


class Mapping(TypedDict):
    compiled: str
    local: str


class Plan(TypedDict):
    socket: str
    pid: int
    launched: bool
    gated: bool
    fresh: bool
    art: bool
    symbols: dict[str, str]
    source_map: list[Mapping]
    breaks: list[Breakpoint]
    commands: list[str]
    batch: bool
    own: bool
    scratch: str


class Report(TypedDict):
    kind: str
    text: str
    event: Event | None


class Reply(TypedDict):
    end: bool
    verdict: Verdict | None
