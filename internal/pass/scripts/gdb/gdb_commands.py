"""Look at a command before gdb runs it, and have ready the symbols that it needs."""

import os
import re

import gdb
import gdb_expressions
import gdb_ir
import gdb_symbols
import gdb_types
from gdb_index import without_suffixes

TAKE_EXPRESSIONS = ("call", "output", "printf", "display", "whatis", "ptype", "x", "set variable")
TAKE_PLACES = ("break", "tbreak", "dprintf", "until", "advance", "jump", "list", "disassemble", "info line", "info scope", "condition")
# A watchpoint keeps a pointer into the symbols, so they must not be replaced after it.
NEED_WHOLE = ("rbreak", "info functions", "info types", "info variables", "info symbol", "info address", "watch", "rwatch", "awatch")
SHOW_VARIABLES = ("info locals", "info args", "backtrace")
ALIASES = {"set var": "set variable", "bt": "backtrace", "where": "backtrace"}

# What comes before an expression: options and a format, or the string of printf.
OPTIONS = re.compile(r'\s*(?:"(?:\\.|[^"])*"\s*,|(?:-.*?--(?= |$))?\s*(?:/\w+)?)')
NO_FUNCTION = re.compile(r"(\S+:)?[+-]?\d*(,\s*\d*)?|\*0x[\da-f]+|-source .* -line \d+")

# The command that tcb itself is running.
running: str | None = None
printing = False
# The patterns of the template instances that the user has named.
instances: list[str] = []


def run(command: str, quietly: bool = False) -> None:
    global running
    outer, running = running, command
    try:
        gdb.execute(command, to_string=quietly)
    finally:
        running = outer


def arguments_of(name: str) -> str | None:
    """gdb does not give a hook the arguments. For a command that the user has typed, they are in the history."""
    line = running
    if line is None and os.isatty(0):
        last = (gdb.execute("show commands", to_string=True) or "").splitlines()[-1:]
        line = "".join(last).lstrip().partition(" ")[2]
    typed = re.match(r"\s*" + r"\s+".join([r"(\w+)"] * len(name.split())) + "(.*)", line or "")
    if not typed:
        return None
    *words, arguments = typed.groups()
    same = ALIASES.get(" ".join(words)) == name or all(map(str.startswith, name.split(), words))
    return arguments.strip() if same else None


def read_instances(name: str) -> None:
    """gdb's search of the index misses template arguments that clang spaces differently. Its search by pattern finds them."""
    if "<" in name:
        parts = [part for part in re.findall(r"\d+|[A-Za-z_]\w*|[<>,:~]", without_suffixes(name)) if part != "const"]
        instances.append("[ *&constUL]*".join(parts))
        gdb_expressions.ask("info functions -n " + instances[-1])


def read_instances_again(event: gdb.NewObjFileEvent) -> None:
    """llc and clang load libLLVM anew in each run."""
    if "/libLLVM" in (event.new_objfile.filename or ""):
        for pattern in instances:
            gdb_expressions.ask("info functions -n " + pattern)


def prepare_place(text: str) -> None:
    place, _, condition = f" {text}".partition(" if ")
    place = place.strip().removeprefix("-function ")
    if gdb_expressions.CALL.search(condition):
        gdb_symbols.load_whole()
    elif not NO_FUNCTION.fullmatch(place):
        function = re.fullmatch(r"(?:[^\s:]+:(?!:))?'?([\w:~]+(?:<.*>[\w:~]*)?)(?:\(.*\)(?: const)?)?'?", place)
        if function:
            gdb_symbols.load_for_function(function[1])
            read_instances(function[1])
        else:
            gdb_symbols.load_whole()


def prepare_variables(name: str, arguments: str | None) -> None:
    """A backtrace shows only scalars, unless it is asked for more."""
    if not gdb.selected_inferior().pid:
        return
    if name != "backtrace":
        gdb_types.complete_variables(gdb.selected_frame())
    elif arguments is None or re.search("[a-z]", arguments):
        for frame in gdb_ir.frames():
            gdb_types.complete_variables(frame)


def before(name: str) -> None:
    if gdb_expressions.asking or printing:
        return
    arguments = None if name in NEED_WHOLE else arguments_of(name)
    if name in SHOW_VARIABLES:
        prepare_variables(name, arguments)
    elif arguments is None:
        gdb_symbols.load_whole()
    elif name == "condition":
        prepare_place(" if " + arguments)
    elif name in TAKE_PLACES:
        prepare_place(arguments)
    else:
        gdb_expressions.prepare(split_options(arguments)[1])


def split_options(arguments: str) -> tuple[str, str]:
    expression = OPTIONS.sub("", arguments, count=1)
    return arguments.removesuffix(expression), expression


class Print(gdb.Command):
    """Stands in for gdb's print, since a hook cannot change an expression. gdb's call does the same but for void values."""

    def __init__(self) -> None:
        self.__doc__ = gdb_expressions.ask("help print").partition("\n")[2]
        super().__init__("print", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        global printing
        options, expression = split_options(argument)
        printing = True
        try:
            expression = gdb_expressions.prepare(expression)
            is_void = gdb_expressions.ask("whatis " + expression) == "type = void\n"
            gdb.execute(f"call {options} {expression}")
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None
        finally:
            printing = False
        if is_void:
            print("void")


def install() -> None:
    Print()
    gdb.events.new_objfile.connect(read_instances_again)
    for name in (*TAKE_EXPRESSIONS, *TAKE_PLACES, *NEED_WHOLE, *SHOW_VARIABLES):
        hook = re.sub(r"(\w+)$", r"hook-\1", name)
        gdb.execute(f"define {hook}\npython gdb_commands.before({name!r})\nend")
