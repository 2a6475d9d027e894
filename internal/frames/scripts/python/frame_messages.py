"""Generated from the Go structs of the same names, which have the comments. Update with: go test -update"""

from typing import TypedDict


class Frame(TypedDict):
    function: str
    file: str
    line: int
    start_file: str
    start_line: int
