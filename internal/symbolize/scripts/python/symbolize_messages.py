"""Generated from the Go structs of the same names, which have the comments. Update with: go test -update"""

from typing import TypedDict

from frame_messages import Frame


class Address(TypedDict):
    value: int
    exact: bool
    in_call: bool


class Query(TypedDict):
    path: str
    addresses: list[Address]


class Answer(TypedDict):
    places: list[Frame]
    at_call: bool
