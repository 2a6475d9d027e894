"""Decide which source files may share a translation unit.

Joining files must not change what any name in them means. A clash that the
compiler rejects only costs time (batch.py splits the unit), but an overload
from a neighbour would be picked silently. So files share a unit only if none
mentions a name that another declares, and none inherits a using-directive that
it lacks itself. The scan is lexical and errs towards keeping files apart.
"""

import re
from dataclasses import dataclass
from pathlib import Path

# Source bytes in one unit. The compiler's memory grows with it; the gain levels off.
UNIT_BYTES = 900_000

COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.[^'\n]*|[^'\\\n])'""", re.S)
DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)[ \t]*((?:\\\n|[^\n])*)", re.M)
NAME = re.compile(r"[A-Za-z_]\w*")
BRACE = re.compile(r"[{}]")
OPEN_SCOPE = re.compile(r'(?:\bnamespace\b[\w\s:]*|\bextern\s*"")\s*$')
PLAIN_ENUM = re.compile(r"\benum\b(?!\s+(?:class|struct)\b)[\w\s:]*$")
PARENS = re.compile(r"\(([^()]*)\)")
ANGLES = re.compile(r"<[^<>]*>")
MACRO_CALL = re.compile(r"\s*([A-Z][A-Z0-9_]{3,}|__attribute__|alignas)\s*\[(\w*)\]")
MEMBER = re.compile(r"(?:\.|->)\s*[A-Za-z_]\w*")
DECLARATOR = re.compile(r"(::\s*~?)?\b([A-Za-z_]\w*)\s*(@?)\s*(?:final\s*)?(?:,|$)")
FORWARD = re.compile(r"\s*(?:template\s*@\s*)?(?:class|struct)\s+\w+\s*$")
USING = re.compile(r"\busing\s+(?:namespace\s+)?(?:::)?(?:llvm::)?([\w:]+)\s*$")
NOT_NAMES = frozenset(
    "static_assert struct class union enum namespace const constexpr static inline template typename "
    "auto void bool char short int long unsigned signed float double if for while switch return".split()
)
# Stands for an #include of generated code, whose names cannot be known before it is generated.
GENERATED = "tcb_generated_code"


@dataclass
class Source:
    """What a file does to the files after it in a unit."""

    path: str
    size: int
    mentions: set[str]
    declares: set[str]
    usings: set[str]
    macros: list[str]
    # Nothing may follow it: it declares operators, or names that the scan cannot see.
    last: bool = False
    # Nothing may precede it, not even a precompiled header: it configures the headers it includes.
    first: bool = False


def outer_text(code: str) -> tuple[str, bool]:
    """The code at namespace scope with bodies cut out, and whether the braces balance."""
    kept: list[str] = []
    depth = namespaces = start = 0
    enum = False
    for brace in BRACE.finditer(code):
        before, start = code[start : brace.start()], brace.end()
        if brace.group() == "{":
            if depth == 0 and (scope := OPEN_SCOPE.search(before)):
                kept.append(before[: scope.start()] + ";")
                namespaces += 1
                continue
            if depth == 0:
                kept.append(before + "{")
                enum = bool(PLAIN_ENUM.search(before))
            depth += 1
        elif depth == 0:
            kept.append(before + ";")
            namespaces -= 1
        else:
            depth -= 1
            if depth == 0:
                kept.append(";" + before.replace(",", ";") + ";" if enum else ";")
    return "".join(kept) + code[start:], depth == 0 and namespaces == 0


def collapse(text: str) -> str:
    """Reduce each (...) to [its first name], so that only the outermost level is left."""

    def first_name(group: re.Match[str]) -> str:
        name = NAME.search(group.group(1))
        return f"[{name.group() if name else ''}]"

    count = 1
    while count:
        text, count = PARENS.subn(first_name, text)
    return text


def read_statement(statement: str, source: Source) -> None:
    while call := MACRO_CALL.match(statement):  # STATISTIC(Name, ...) declares Name
        if not call.group(1).startswith("INITIALIZE_"):  # These name a pass that is declared elsewhere.
            source.declares.add(call.group(2))
        statement = statement[call.end() :]
    if using := USING.search(statement):
        source.usings.add(using.group(1))
        return
    if re.search(r"(?<!::)\boperator\b", statement):
        source.last = True
        return
    count = 1
    while count:
        statement, count = ANGLES.subn("@", statement)
    if FORWARD.match(statement):
        return
    head = re.split(r"[\[={]|(?<!:):(?!:)", statement, maxsplit=1)[0]
    for qualified, name, specialised in DECLARATOR.findall(head.rstrip()):
        if not qualified and not specialised:
            source.declares.add(name)


def scan(path: str) -> Source:
    raw = Path(path).read_text(encoding="latin-1")
    source = Source(path, len(raw), set(), set(), set(), [])

    def blank(token: re.Match[str]) -> str:
        text = token.group()
        if text.startswith("/"):
            return " "
        return text if re.fullmatch(r'"[\w/.+-]+\.(?:h|inc|def)"', text) else '""'

    def directive(line: re.Match[str]) -> str:
        kind, rest = line.groups()
        name = NAME.match(rest)
        if kind in ("define", "undef") and name and name.group() not in source.macros:
            source.macros.append(name.group())
        elif kind == "include" and re.search(r'\.(inc|def)"', rest):
            return f";{GENERATED};"
        elif kind == "include" and any(m != "DEBUG_TYPE" and not m.startswith("GET_") for m in source.macros):
            source.first = True
        return ""

    code = COMMENT_OR_LITERAL.sub(blank, raw)
    source.mentions = set(NAME.findall(MEMBER.sub(" ", code)))
    outer, balanced = outer_text(DIRECTIVE.sub(directive, code))
    outer = re.sub(r"\(\s*\*\s*(\w+)\s*\)\s*\(", r" \1(", outer)  # void (*Name)(int)
    for statement in collapse(outer).split(";"):
        read_statement(statement, source)
    source.declares -= NOT_NAMES | {""}
    source.last |= GENERATED in source.declares or not balanced
    return source


class Unit:
    def __init__(self) -> None:
        self.members: list[Source] = []
        self.size = 0
        self.mentions: set[str] = set()
        self.declares: set[str] = set()

    def admits(self, source: Source, limit: int) -> bool:
        previous = self.members[-1]
        return (
            not (previous.last or previous.first or source.first)
            and self.size + source.size <= limit
            and previous.usings <= source.usings
            and self.declares.isdisjoint(source.mentions)
            and source.declares.isdisjoint(self.mentions)
        )

    def add(self, source: Source) -> None:
        self.members.append(source)
        self.size += source.size
        self.mentions |= source.mentions
        self.declares |= source.declares


def pack(sources: list[Source], limit: int = UNIT_BYTES) -> list[Unit]:
    """Pack files into units. The result depends on their names and contents alone."""
    units: list[Unit] = []
    for source in sorted(sources, key=lambda s: (s.last, len(s.usings), s.path)):
        unit = next((u for u in units if u.admits(source, limit)), None)
        if unit is None:
            unit = Unit()
            units.append(unit)
        unit.add(source)
    return units
