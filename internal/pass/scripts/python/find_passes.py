"""Find out what passes a plugin has, by loading it into opt, and where each one starts."""

import json
import os
import re
import subprocess
import threading
from functools import cached_property
from typing import Any

import native
from common import MADE, OPT, SCRATCH, Failure, digest, facts, file_digest, major, read, run, write

Json = dict[str, Any]

UNITS = r"llvm::(?:Function|Module|Loop|LoopNest|LazyCallGraph::SCC)"
NEW_ENTRY = re.compile(rf"(.*)::run\({UNITS}(?: const)?&, llvm::AnalysisManager<")
LEGACY_ENTRY = re.compile(r"(.*)::runOn(?:Function|Module|Loop|SCC|BasicBlock|Region)\(llvm::")
# Classes of LLVM's headers, whose code is compiled into every plugin.
LLVM_CLASS = re.compile(r"llvm::(detail::|PassManager<|\w+(Adaptor|Proxy|Impl)\b|(Require|Invalidate)AnalysisPass<|RepeatedPass<)")
LIBRARY_FUNCTION = re.compile(r"(\S+ )?(std|__gnu_cxx)::")
PASS_NAME = re.compile(rb"[\w.<>=;:+-]{1,80}(?=\0)")
MAX_CANDIDATES = 200_000


def without_parameters(function: str) -> str:
    """gdb would look up their types in all of LLVM, which takes seconds."""
    found = re.match(r"(.*?::run\w*)\(", function)
    return found[1] if found else function


class LoadFailure(Failure):
    def __init__(self, plugin: str, reason: str) -> None:
        super().__init__(reason)
        self.plugin = plugin


class Symbols:
    """A plugin's symbols, demangled."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.defined: dict[str, int] = {}
        self.undefined: set[str] = set()
        listing = run(["nm", "--demangle", "--no-sort", path]).stdout
        if "no symbols" in listing[:4096]:
            listing = run(["nm", "--demangle", "--no-sort", "--dynamic", path]).stdout
        for address, kind, name in re.findall(r"(?m)^([0-9a-f ]{16}) (\w) ([^@\n]*)", listing):
            if kind == "U":
                self.undefined.add(name)
            elif address.strip():
                self.defined[name] = int(address, 16)

    def uses(self, part: str) -> bool:
        return any(part in name for name in self.undefined)

    def entries(self, pattern: re.Pattern[str]) -> dict[int, str]:
        """The class of each of the plugin's own functions that match."""
        matches = [(pattern.match(name), address) for name, address in self.defined.items() if name.endswith((")", "const"))]
        return {address: m[1] for m, address in matches if m and not LLVM_CLASS.match(m[1]) and ")::" not in m.string[m.end() :]}

    @cached_property
    def places(self) -> dict[int, tuple[str, str]]:
        """The symbol and FILE:LINE of each of the plugin's own functions."""
        addresses = [address for name, address in self.defined.items() if "(" in name and not LIBRARY_FUNCTION.match(name)]
        asked = "".join(f"{address:#x}\n" for address in addresses)
        lines = run(["addr2line", "-f", "-e", self.path], stdin=None, input=asked, stderr=subprocess.DEVNULL).stdout.splitlines()
        return {
            address: (symbol, place.partition(" (discr")[0])
            for address, symbol, place in zip(addresses, lines[::2], lines[1::2], strict=True)
        }

    def locate(self, addresses: list[int]) -> list[Json]:
        """Where functions are, in the words that a debugger takes."""
        names = {address: name for name, address in self.defined.items()}
        entries = []
        for address in addresses:
            if address in self.places:
                symbol, place = self.places[address]
                file, _, line = place.rpartition(":")
                entries.append(
                    {
                        "plugin": self.path,
                        "function": without_parameters(names[address]),
                        "symbol": symbol,
                        "file": file if file.startswith("/") and line.isdigit() else "",
                        "line": line,
                        "alone_on_line": [other for _, other in self.places.values()].count(place) == 1,
                    }
                )
        return entries


def probe(name: str, libraries: list[str], candidates: list[str], asked: list[str]) -> list[list[str]]:
    stem = f"{SCRATCH}/{digest(name, libraries)}"
    files = {"libraries": libraries, "candidates": candidates, "asked": asked, "report": []}
    for part, lines in files.items():
        write(f"{stem}.{part}", "".join(line + "\n" for line in lines))
    env = {f"TCB_{part.upper()}": f"{stem}.{part}" for part in files}
    result = run([OPT, "-load", native.library(name)], env=os.environ | env | {"LLVM_DISABLE_SYMBOLIZATION": "1"})
    records = [line.split("\t") for line in os.fsdecode(read(stem + ".report")).splitlines()]
    if result.returncode or records[-1:] != [["end"]]:
        lines = [line for line in result.stdout.splitlines() if line and not line.startswith("PLEASE submit")]
        crashed = f"it crashes while it is loaded (signal {-result.returncode}); " if result.returncode < 0 else ""
        raise LoadFailure(libraries[-1], crashed + (lines[0] if lines else "opt printed nothing"))
    return records[:-1]


def candidates(path: str, asked: list[str]) -> list[str]:
    """Callbacks compare names in code, so offer them every string that the plugin holds."""
    sections = run(["readelf", "--wide", "--sections", path]).stdout
    found = re.search(r" \.rodata +\w+ +\w+ (\w+) (\w+)", sections)
    data = b""
    if found:
        with open(path, "rb") as file:
            data = os.pread(file.fileno(), int(found[2], 16), int(found[1], 16))
    words = sorted({word.decode() for word in PASS_NAME.findall(data)})[:MAX_CANDIDATES]
    # The linker stores a string that ends another only once.
    words += [word[mark.end() :] for word in words for mark in re.finditer(r"[-_.:]", word)]
    return list(dict.fromkeys([*asked, *words, *(f"{use}<{word}>" for word in words for use in ("require", "print"))]))


def legacy_passes(symbols: Symbols, libraries: list[str]) -> Json:
    fallback = list(symbols.entries(LEGACY_ENTRY))
    passes = [
        {"name": name, "level": level, "entries": symbols.locate([int(offset)] if int(offset) else fallback)}
        for name, level, offset in sorted(probe("legacy_probe", libraries, [], []))
    ]
    hooks = symbols.uses("addGlobalExtension")
    return {
        "passes": passes,
        "hooks": hooks,
        "entries": symbols.locate(fallback) if hooks else [],
        "skips_optnone": symbols.uses("::skipFunction(") or symbols.uses("::skipLoop("),
    }


def new_passes(symbols: Symbols, libraries: list[str], asked: list[str]) -> Json:
    classes = symbols.entries(NEW_ENTRY)
    models = [name for name in symbols.defined if name.startswith("llvm::detail::AnalysisPassModel<")]
    analyses = [a for a, c in classes.items() if f"{c}::Key" in symbols.defined or any(f", {c}, " in model for model in models)]
    transforms = [address for address in classes if address not in analyses]
    own_entries, analysis_entries = symbols.locate(transforms), symbols.locate(analyses)
    records = probe("pipeline_probe", libraries, candidates(symbols.path, asked), asked)
    found = {name: (level, owner) for name, level, owner in records if owner != "llvm"}
    passes = [
        {
            "name": name,
            "level": level,
            "shadowed": owner == "both",
            "entries": analysis_entries if name.startswith("require<") else own_entries or analysis_entries,
        }
        for name, (level, owner) in sorted(found.items())
    ]
    optional = any(f"{classes[address]}::isRequired()" not in symbols.defined for address in transforms)
    required = any(name.startswith("llvm::RequiredPassInfoMixin<") for name in symbols.defined)
    return {
        "passes": passes,
        "llvm_levels": {name: level for name, level, owner in records if owner == "llvm"},
        "hooks": not passes,
        "entries": own_entries,
        "skips_optnone": major() >= 12 and optional and not required,
    }


def describe(symbols: Symbols, libraries: list[str], asked: list[str]) -> Json:
    # addr2line works while opt loads the probe.
    threading.Thread(target=lambda: symbols.places, daemon=True).start()
    plugin: Json = {"path": symbols.path, "needs": libraries[:-1]}
    if "llvmGetPassPluginInfo" in symbols.defined:
        plugin["new"] = new_passes(symbols, libraries, asked)
    if symbols.uses("PassRegistry::registerPass(") or symbols.uses("addGlobalExtension") or "new" not in plugin:
        plugin["legacy"] = legacy_passes(symbols, libraries)
    return plugin


def find(paths: list[str], asked: list[str]) -> list[Json]:
    cached = f"{MADE}/found/{digest(paths)}.json"
    state = digest([file_digest(path) for path in paths], asked, facts()["llvm_version"])
    record = json.loads(read(cached) or "{}")
    if record.get("state") != state:
        every = [Symbols(path) for path in paths]

        def libraries(symbols: Symbols, seen: list[Symbols]) -> list[str]:
            """A plugin may use its project's other plugins without linking them."""
            foreign = {name for name in symbols.undefined if not name.startswith(("llvm::", "vtable for llvm::"))}
            needed = [other for other in every if other not in seen and foreign & other.defined.keys()]
            return list(dict.fromkeys([*(p for other in needed for p in libraries(other, [*seen, other])), symbols.path]))

        record = {"state": state, "plugins": [describe(s, libraries(s, [s]), asked) for s in every]}
        write(cached, json.dumps(record))
    return list(record["plugins"])
