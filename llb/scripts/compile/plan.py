"""Turn the ninja graph that CMake wrote into a faster one, fast.ninja, that makes the same programs.

docs/performance.md explains each rewrite.
"""

import json
import re
import shlex
from collections import Counter, defaultdict
from pathlib import Path

import ninjafile
import opt_in_library
import unity
from ninjafile import Edge, escape, unescape
from tiers import TIERS

HERE = Path(__file__).parent
SOURCES = "/opt/llvm/src/"
# ninja keeps its records in builddir. In the usual place, CMake would rid them of all that build.ninja lacks each time it runs.
RULES = f"""
builddir = tcb
rule tcb_compile
  command = python3 -BS {HERE}/batch.py $KIND $in
  depfile = $OUTPUT.d
  deps = gcc
  description = $OUTPUT
"""

# TableGen runs for minutes unoptimised. These files take most of that time.
HOT_GENERATOR_FILES = re.compile(r"/(Record|TGParser|TGLexer|CodeGenDAGPatterns|DAGISelMatcherOpt|InfoByHwMode)\.cpp$")
# So do these, of which it gets an optimised copy.
HOT_SUPPORT_FILES = re.compile(r"/lib/Support/(DJB|FoldingSet|NativeFormatting|StringMap|raw_ostream)\.cpp$")
OPTIMISED = ["-g0", "-O1"]
# A header that was made for optimised code serves for this too, though the compiler would refuse it.
UNOPTIMISED = ["-g0", "-O0", "-Xclang", "-fno-validate-pch"]
# Most of LLDB is a compiler for the user's expressions, or serves other systems than Linux. Only the rest is worth optimising.
HOT_LLDB_FILES = re.compile(
    r"lib/(Support|Demangle|BinaryFormat|Object|DebugInfo/DWARF|TargetParser)/"
    r"|tools/lldb/source/(?!API/|Commands/|Plugins/)"
    r"|tools/lldb/source/Plugins/(SymbolFile/DWARF|ObjectFile/ELF|Language/CPlusPlus|Process/gdb-remote|TypeSystem|UnwindAssembly)/"
)
# Passes run in opt, llc, lli and clang. Nobody debugs the other programs, so they get no debug information.
PLAIN_PROGRAMS = re.compile(r"(utils|tools(?!/(opt|llc|lli|llvm-shlib|clang|lldb)/))/")
# Flags that differ between LLVM's libraries only to keep symbols private, or to quiet warnings.
DROPPED_FLAGS = re.compile(r"-fvisibility=hidden|-W(?![apl],).*|-pedantic|-fdiagnostics-color|-fcolor-diagnostics")


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def words(edge: Edge, variable: str) -> list[str]:
    return shlex.split(unescape(edge.variables.get(variable, "")))


def flags(edge: Edge) -> tuple[str, ...]:
    given = words(edge, "FLAGS")
    return tuple(f for before, f in zip(["", *given], given, strict=False) if before.startswith("-X") or not DROPPED_FLAGS.fullmatch(f))


def source_folders(edge: Edge) -> tuple[str, ...]:
    """The include path without the build folder, whose content depends on how far an earlier build got."""
    folders = (word.removeprefix("-I") for word in words(edge, "INCLUDES"))
    return tuple(folder for folder in folders if folder.startswith(SOURCES))


def alike(edge: Edge) -> list[str]:
    """What must agree for files to share a header. CMake's order of flags varies between libraries."""
    return sorted(set(flags(edge)) - {"-fno-common", "-fno-strict-aliasing"})


def target(edge: Edge) -> str:
    """The CMake target of a compile or link statement. clang compiles each library as one named obj.NAME."""
    return edge.rule.partition("__")[2].rpartition("_")[0].removeprefix("obj.2e")


def is_llvm_archive(path: str) -> bool:
    return re.fullmatch(r"lib/libLLVM\w+\.a", path) is not None


class Planner:
    def __init__(self, edges: list[Edge], goals: list[str], compiler: str) -> None:
        self.maker = ninjafile.makers(edges)
        if "lldb" in goals and (headers := self.maker.get("tools/clang/lib/Headers/clang-resource-headers")):
            # These take minutes to generate, and the image leaves them out.
            headers.inputs = []
        needed = ninjafile.closure(goals, self.maker)
        self.edges = [e for e in edges if e in needed]
        self.compiler = compiler
        self.compiles = [e for e in self.edges if e.rule.startswith("CXX_COMPILER__")]
        self.links = [e for e in self.edges if re.match(r"CXX_(EXECUTABLE|SHARED_LIBRARY)_LINKER__", e.rule)]
        self.generators = [e for e in self.links if target(e).endswith("tblgen")]
        # What is linked into a program piecemeal cannot lean on the objects of the upper tiers.
        programs = [e for e in self.links if "EXECUTABLE" in e.rule]
        self.piecemeal = {target(self.maker[p]) for e in programs for p in e.implicit if is_llvm_archive(p) and p in self.maker}
        self.common_flags = alike(next((e for e in self.compiles if target(e) == TIERS[0].model), self.compiles[0]))
        self.headers: dict[str, Edge] = {}
        # What each precompiled header declares, without those below it.
        self.header_names: dict[str, unity.Member] = {}
        self.sizes: dict[Edge, int] = {}
        self.numbers: Counter[str] = Counter()
        self.optimised = any(re.fullmatch(r"-O[^0]*", f) for f in self.common_flags)
        self.lldb = "lldb" in goals
        # Objects whose inline functions are optimised. The linker keeps the first copy that it meets.
        self.hot_objects: list[str] = []
        self.plain_objects: set[str] = set()

    def job(self, kind: str, output: str, model: Edge, extra: list[str], **fields: object) -> str:
        command = [self.compiler, *words(model, "DEFINES"), *words(model, "INCLUDES"), *flags(model), "-w", *extra]
        path = f"{output}.json"
        content = {"command": command, "output": output, "headers": [], "header_flags": [], **fields}
        write_if_changed(Path(path), json.dumps(content, indent=1))
        return path

    def chain(self, name: str | None) -> list[str]:
        """A tier's header and those below it, best first."""
        if name is None:
            return []
        parent = next(t.parent for t in TIERS if t.name == name)
        return ([f"tcb/{name}.pch"] if name in self.headers else []) + self.chain(parent)

    def add_headers(self) -> None:
        shared = [] if self.optimised else ["-fpch-codegen", "-fpch-debuginfo"]
        for tier in TIERS:
            model = next((e for e in self.compiles if target(e) == tier.model and alike(e) == self.common_flags), None)
            if model is None:
                continue
            source = Path(f"tcb/{tier.name}.h").absolute()
            names = (HERE / "pch" / f"{tier.name}.txt").read_text().split()
            write_if_changed(source, "".join(f"#if __has_include(<{n}>)\n#include <{n}>\n#endif\n" for n in names))
            output, below = f"tcb/{tier.name}.pch", self.chain(tier.parent)
            self.header_names[output] = unity.scan(str(source), source_folders(model))
            header_flags = ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp", *shared]
            job = self.job("header", output, model, [], members=[(str(source), [])], headers=below, header_flags=header_flags)
            self.headers[tier.name] = Edge(
                [output], "tcb_compile", [job], below, model.order_only,
                {"KIND": "header", "OUTPUT": output}, [f"tcb/{tier.name}.o", f"tcb/{tier.name}.weak.o"],
            )  # fmt: skip

    def headers_for(self, edge: Edge) -> list[str]:
        fitting = [t for t in TIERS if re.match(t.folders, edge.outputs[0])]
        # Support is built on Demangle, and so is everything that links the first tier.
        if not fitting or alike(edge) != self.common_flags or target(edge) == "LLVMDemangle":
            return []
        return self.chain((fitting[0] if target(edge) in self.piecemeal and not self.optimised else fitting[-1]).name)

    def cold(self, edge: Edge) -> bool:
        return self.lldb and not HOT_LLDB_FILES.match(edge.outputs[0])

    def safe_headers(self, member: unity.Member, headers: list[str]) -> tuple[str, ...]:
        """The end of a chain of precompiled headers that cannot change what the file means."""
        unsafe = [i for i, header in enumerate(headers) if member.first or member.is_changed_by(self.header_names[header])]
        return tuple(headers[max(unsafe, default=-1) + 1 :])

    def add_group(self, group: list[Edge], extra: list[str], headers: list[str]) -> dict[str, str]:
        """Add units for files that have the same flags. Return the unit's object for each file's."""
        model, by_source = group[0], {unescape(e.inputs[0]): e for e in group}
        objects: dict[str, str] = {}
        by_headers: dict[tuple[str, ...], list[unity.Member]] = defaultdict(list)
        for path in by_source:
            member = unity.scan(path, source_folders(model))
            by_headers[self.safe_headers(member, headers)].append(member)
        for usable, unit in [(list(safe), unit) for safe, members in sorted(by_headers.items()) for unit in unity.pack(members)]:
            self.numbers[target(model)] += 1
            output = f"tcb/{target(model)}/{self.numbers[target(model)]}.o"
            job = self.job("unit", output, model, extra, members=[(m.path, m.macros) for m in unit.members], headers=usable)
            variables = {"KIND": "unit", "OUTPUT": output, "FILES": str(len(unit.members)), "BYTES": str(unit.size)}
            edge = Edge([output], "tcb_compile", [job], model.implicit + usable, model.order_only, variables)
            self.edges.append(edge)
            self.sizes[edge] = unit.size
            objects |= {by_source[m.path].outputs[0]: output for m in unit.members}
        return objects

    def add_units(self) -> None:
        generator_only = {target(e) for e in self.compiles if re.match(r"(tools/\w+/)?(lib|utils)/TableGen/", e.outputs[0])}
        groups: dict[tuple[object, ...], list[Edge]] = defaultdict(list)
        for edge in self.compiles:
            source = unescape(edge.inputs[0])
            # A generated file exists only in a resumed build, which must have the same units as a cold one.
            generated = edge.inputs[0].removeprefix(f"{Path.cwd()}/") in self.maker
            if not generated and Path(source).exists() and '"' not in source:
                hot = target(edge) in generator_only and bool(HOT_GENERATOR_FILES.search(source))
                shape = (edge.variables.get(v) for v in ("DEFINES", "INCLUDES", "FLAGS"))
                groups[hot, edge.rule, *shape, *edge.implicit, *edge.order_only].append(edge)
            elif self.cold(edge):
                edge.variables["FLAGS"] += " -O0"

        replacement: dict[str, str] = {}
        for key, group in groups.items():
            if key[0]:
                objects = self.add_group(group, OPTIMISED, [])
                self.hot_objects += objects.values()
            elif target(group[0]) in generator_only:
                headers = self.chain("support") if alike(group[0]) == self.common_flags else []
                objects = self.add_group(group, UNOPTIMISED if self.optimised else ["-g0", "-O0"], headers)
            elif PLAIN_PROGRAMS.match(group[0].outputs[0]) and not self.lldb:
                objects = self.add_group(group, ["-g0"], [])
                self.plain_objects.update(objects.values())
            else:
                objects = self.add_group(group, UNOPTIMISED if self.cold(group[0]) else [], self.headers_for(group[0]))
            replacement |= objects
        if not self.optimised and (support := [e for e in self.compiles if HOT_SUPPORT_FILES.search(e.inputs[0])]):
            copies = list(dict.fromkeys(self.add_group(support, OPTIMISED, []).values()))
            self.hot_objects += copies
            for edge in self.generators:
                edge.inputs += copies
                edge.variables["LINK_FLAGS"] = edge.variables.get("LINK_FLAGS", "") + " -Wl,--allow-multiple-definition"

        self.edges = [e for e in self.edges if e.outputs[0] not in replacement]
        for edge in self.edges:
            for paths in (edge.inputs, edge.implicit, edge.order_only):
                paths[:] = dict.fromkeys(replacement.get(p, p) for p in paths)

    def rewrite_links(self) -> None:
        library = next((e for e in self.links if target(e) == "LLVM"), None)
        opt = next((e for e in self.links if target(e) == "opt"), None)
        for edge in self.links:
            if edge.inputs and edge.inputs[0] in self.plain_objects:
                edge.variables["LINK_FLAGS"] = edge.variables.get("LINK_FLAGS", "") + " -Wl,--strip-debug"
            # CMake pads the search path for its install step, and an empty entry means the current folder.
            edge.variables["LINK_LIBRARIES"] = re.sub(r':+"', '"', edge.variables.get("LINK_LIBRARIES", ""))
            archives = [path for path in edge.implicit if is_llvm_archive(path)]
            if edge is library:
                edge.inputs += [f"tcb/{t.name}.weak.o" for t in TIERS if t.name in self.headers and t.model.startswith("LLVM")]
            elif not self.optimised and (clang := [path for path in edge.implicit if re.fullmatch(r"lib/libclang\w+\.a", path)]):
                self.link_clang(edge, clang)
            elif "support" in self.headers and archives and not (library and edge is opt):
                # A weak reference would not draw what it needs from an archive.
                edge.inputs.append("tcb/support.o" if "lib/libLLVMSupport.a" in archives else "tcb/support.weak.o")
                edge.variables["LINK_FLAGS"] = edge.variables.get("LINK_FLAGS", "") + " -Wl,--gc-sections"
        for edge in self.generators:
            edge.inputs.sort(key=lambda path: path not in self.hot_objects)
        if library and opt:
            self.edges += opt_in_library.rewrite(opt, library, self.maker, self.compiler)

    def link_clang(self, edge: Edge, archives: list[str]) -> None:
        """libLLVM hides its copy of the first tier's functions. The archives go in whole, since the tiers refer to them weakly."""
        edge.inputs += [f"tcb/{t.name}.weak.o" for t in TIERS if t.name in self.headers and (t is TIERS[0] or t.model.startswith("clang"))]
        edge.variables["LINK_LIBRARIES"] = " ".join(
            ["-Wl,--whole-archive", *archives, "-Wl,--no-whole-archive", edge.variables["LINK_LIBRARIES"]]
        )

    def ordered(self) -> list[Edge]:
        """ninja starts ready statements in the order of the file: put first what others wait for."""
        edges = [*self.headers.values(), *self.edges]
        urgent = ninjafile.closure([e.outputs[0] for e in self.generators], ninjafile.makers(edges))
        return sorted(edges, key=lambda e: (e in self.sizes, e not in urgent, -self.sizes.get(e, 0)))


def main(tools: list[str]) -> list[str]:
    """Write fast.ninja, and return the tools that it makes. Those that this version of LLVM lacks are left out."""
    header, edges = ninjafile.parse(Path("build.ninja").read_text())
    known = ninjafile.makers(edges)
    goals = [tool for tool in tools if tool in known]
    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", Path("CMakeCache.txt").read_text(), re.M))
    planner = Planner(edges, goals, cache["CMAKE_CXX_COMPILER"])
    planner.add_headers()
    planner.add_units()
    planner.rewrite_links()
    body = "".join(edge.text() for edge in planner.ordered())
    Path("fast.ninja").write_text(f"{header}{RULES}{opt_in_library.RULES}{body}default {' '.join(map(escape, goals))}\n")
    return goals
