"""Read the names that a C++ file declares and mentions. The scan is lexical, and errs towards finding too many."""

import re
from dataclasses import dataclass, field
from pathlib import Path

COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.[^'\n]*|[^'\\\n])'""", re.S)
DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)[ \t]*((?:\\\n|[^\n])*)", re.M)
NAME = re.compile(r"[A-Za-z_]\w*")
BRACE = re.compile(r"[{}]")
OPEN_SCOPE = re.compile(r'(?:\bnamespace\b[\w\s:]*|\bextern\s*"")\s*$')
PLAIN_ENUM = re.compile(r"\benum\b(?!\s+(?:class|struct)\b)[\w\s:]*$")
PARENS = re.compile(r"\(([^()]*)\)")
ANGLES = re.compile(r"<[^<>]*>")
MACRO_CALL = re.compile(r"\s*([A-Z][A-Z0-9_]{3,}|__attribute__|alignas)\s*\[(\w*)\]")
INCLUDED = re.compile(r'"([^"]+)"|<([^>]+)>')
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
    """What one file says, without the files that it includes."""

    path: str
    size: int
    mentions: set[str] = field(default_factory=set)
    declares: set[str] = field(default_factory=set)
    # Those of the declared names that are functions, which overload silently.
    functions: set[str] = field(default_factory=set)
    static_functions: set[str] = field(default_factory=set)
    usings: set[str] = field(default_factory=set)
    macros: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    # It declares operators, or names that the scan cannot see.
    opaque: bool = False
    # It defines macros that configure the headers it includes.
    configures: bool = False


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
        source.opaque = True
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
            if statement.startswith("[", len(head)):
                source.functions.add(name)
                if "static" in head.split():
                    source.static_functions.add(name)


def scan(path: str) -> Source:
    raw = Path(path).read_text(encoding="latin-1")
    source = Source(path, len(raw))

    def blank(token: re.Match[str]) -> str:
        text = token.group()
        if text.startswith("/"):
            return " "
        return text if re.fullmatch(r'"[\w/.+-]+\.\w+"', text) else '""'

    def directive(line: re.Match[str]) -> str:
        kind, rest = line.groups()
        name = NAME.match(rest)
        if kind == "include" and (included := INCLUDED.match(rest)):
            source.includes.append(included.group(1) or included.group(2))
        if kind in ("define", "undef") and name and name.group() not in source.macros:
            source.macros.append(name.group())
        elif kind == "include" and re.search(r'\.(inc|def)"', rest):
            return f";{GENERATED};"
        elif kind == "include" and any(m != "DEBUG_TYPE" and not m.startswith("GET_") for m in source.macros):
            source.configures = True
        return ""

    code = COMMENT_OR_LITERAL.sub(blank, raw)
    source.mentions = set(NAME.findall(MEMBER.sub(" ", code)))
    outer, balanced = outer_text(DIRECTIVE.sub(directive, code))
    outer = re.sub(r"\(\s*\*\s*(\w+)\s*\)\s*\(", r" \1(", outer)  # void (*Name)(int)
    for statement in collapse(outer).split(";"):
        read_statement(statement, source)
    source.declares -= NOT_NAMES | {""}
    source.functions &= source.declares
    source.static_functions &= source.declares
    source.opaque |= GENERATED in source.declares or not balanced
    return source
