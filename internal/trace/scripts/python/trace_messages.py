"""Generated from the Go structs of the same names, which have the comments. Update with: go test -update"""

from typing import TypedDict

from frame_messages import Frame


class Request(TypedDict):
    command: list[str]
    to: list[str]
    start: str
    limit: int


class Count(TypedDict):
    matched: bool
    hits: int
    limited: bool


class Stack(TypedDict):
    frames: list[int]
    count: int


class Recording(TypedDict):
    exit_code: int
    counts: list[Count]
    frames: list[Frame]
    stacks: list[Stack]
    modules: list[str]
