"""Read and write the subset of ninja's syntax that CMake generates."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

WORD = re.compile(r"(?:\$.|[^ $])+")
OUTPUTS_END = re.compile(r"(?<!\$): ")


@dataclass(eq=False)
class Edge:
    """One build statement. Paths and values keep ninja's escapes."""

    outputs: list[str]
    rule: str
    inputs: list[str]
    implicit: list[str] = field(default_factory=list)
    order_only: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    side_outputs: list[str] = field(default_factory=list)

    def needs(self) -> list[str]:
        return self.inputs + self.implicit + self.order_only

    def text(self) -> str:
        def after(mark: str, paths: list[str]) -> list[str]:
            return [mark, *paths] if paths else []

        made = self.outputs + after("|", self.side_outputs)
        used = [self.rule, *self.inputs, *after("|", self.implicit), *after("||", self.order_only)]
        lines = [f"build {' '.join(made)}: {' '.join(used)}"]
        lines += [f"  {name} = {value}" for name, value in self.variables.items()]
        return "\n".join(lines) + "\n"


def unescape(text: str) -> str:
    return re.sub(r"\$([ :$])", r"\1", text)


def escape(text: str) -> str:
    return re.sub(r"([ :$])", r"$\1", text)


def sections(text: str) -> dict[str, list[str]]:
    """Split a list of paths at its | and || marks."""
    found: dict[str, list[str]] = {"": [], "|": [], "||": []}
    current = found[""]
    for word in WORD.findall(text):
        if word in found:
            current = found[word]
        else:
            current.append(word)
    return found


def parse(text: str) -> tuple[str, list[Edge]]:
    """Return the declarations (includes, pools, variables) and the build statements."""
    header: list[str] = []
    edges: list[Edge] = []
    edge = None
    for line in text.splitlines():
        if line.startswith("build "):
            left, right = OUTPUTS_END.split(line[len("build ") :], maxsplit=1)
            made, used = sections(left), sections(right)
            edge = Edge(made[""], used[""][0], used[""][1:], used["|"], used["||"], {}, made["|"])
            edges.append(edge)
        elif edge and line.startswith("  "):
            name, _, value = line.strip().partition(" =")
            edge.variables[name] = value.strip()
        elif line and not line.startswith(("#", "default ")):
            edge = None
            header.append(line)
    return "\n".join(header) + "\n", edges


def makers(edges: Iterable[Edge]) -> dict[str, Edge]:
    return {path: edge for edge in edges for path in edge.outputs + edge.side_outputs}


def closure(goals: Iterable[str], maker: dict[str, Edge]) -> set[Edge]:
    """The statements that the goals depend on, directly or not."""
    seen: set[Edge] = set()
    pending = list(goals)
    while pending:
        edge = maker.get(pending.pop())
        if edge and edge not in seen:
            seen.add(edge)
            pending += edge.needs()
    return seen
