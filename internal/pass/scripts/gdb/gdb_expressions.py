"""Prepare gdb for an expression of the user's. Nothing here runs the expression."""

import re
from collections.abc import Iterator

import gdb
import gdb_symbols
import gdb_types

TOKEN = re.compile(r'"(\\.|[^"])*"|->|::|[\w$]+|\S')
NAMES_TEMPLATE = re.compile(r"\w<.*>|\bstd::")
CALL = re.compile(r"(?<![$\w])[A-Za-z_]\w*\s*\(")
CLASS = re.compile(r"type = (?:const )?(?:class|struct|union) (.*?)(?: : (?:public|private|protected) .*)? \{\n")
# An answer to whatis that more symbols would not change.
ALL_FOUND = re.compile(r"type = |Attempt to take address|Cannot access memory")

# Whether this module is running a command of its own.
asking = False


def ask(command: str) -> str:
    """The output of a command, or its error."""
    global asking
    asking = True
    try:
        return gdb.execute(command, to_string=True) or ""
    except gdb.error as error:
        return str(error)
    finally:
        asking = False


def operands(expression: str) -> Iterator[tuple[int, int]]:
    """The start and end of each object whose member is used, and of each call with its object. Inner ones come first."""
    starts, previous = [0], ""
    for token in TOKEN.finditer(expression):
        if token[0] in ("(", "["):
            starts.append(token.end())
        elif token[0] in (")", "]") and len(starts) > 1:
            starts.pop()
            if token[0] == ")":
                yield starts[-1], token.end()
        elif token[0] in (".", "->") and previous != ")":
            yield starts[-1], token.start()
        elif not re.match(r'[\w$."]|->|::', token[0]):
            starts[-1] = token.end()
        previous = token[0]


def define_classes(expression: str) -> list[tuple[int, int]]:
    """Have gdb read the classes of the operands. Return the places of the calls that give an object by value."""
    by_value = []
    for start, end in dict.fromkeys([*operands(expression), (0, len(expression))]):
        operand = expression[start:end]
        if described := CLASS.match(text := ask("ptype/rm " + operand)):
            if "<incomplete type>" in text:
                gdb_types.define(described[1])
            if operand.endswith(")") and CALL.search(operand) and text.endswith("}\n") and (start, end) in operands(expression):
                by_value.append((start, end))
    return by_value


def with_casts(expression: str, calls: list[tuple[int, int]]) -> str:
    """gdb 13 refuses a call whose unit only declares the class of the result, unless the call is cast to that class."""
    insertions = [(end, 0, ")") for _, end in calls]
    # Of calls that start together, the outer one's cast comes first.
    insertions += [(start, len(expression) - end + 1, f"((__typeof__({expression[start:end]})) ") for start, end in calls]
    for place, _, text in sorted(insertions, reverse=True):
        expression = expression[:place] + text + expression[place:]
    return expression


def prepare(expression: str) -> str:
    """Load what the expression needs, and return it in a form that gdb can evaluate."""
    if not (expression := expression.strip()):
        return expression
    if NAMES_TEMPLATE.search(expression.replace("->", ".")):
        gdb_symbols.load_whole()
    prepared = with_casts(expression, define_classes(expression))
    if gdb_symbols.light_program and not ALL_FOUND.match(ask("whatis " + prepared)):
        gdb_symbols.load_whole()
        return with_casts(expression, define_classes(expression))
    return prepared
