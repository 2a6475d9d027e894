"""Compile loose C++ files into a plugin, and again only what changed."""

import json
import os
import re
import sys
import time

import flags
from common import CXX, PREFIX, Failure, digest, file_digest, read, run, say, write

COMMENT = re.compile(rb"//[^\n]*|/\*.*?\*/", re.S)
# What may be read twice with the same result, once from the precompiled header and once from the file.
REPEATABLE = re.compile(rb'#\s*(include\s*(<[^>.]*(\.h|\.hpp)?>|"[^"]*\.(h|hpp)")|define\s+DEBUG_TYPE\s+"[^"]*"|(if|el|endif).*)')


def preamble(source: str) -> bytes:
    """The includes that a file starts with. They take nearly all of its compile time."""
    lines: list[bytes] = []
    whole = depth = 0
    for line in COMMENT.sub(b" ", read(source).removeprefix(b"\xef\xbb\xbf")).splitlines():
        if not (line := line.strip()):
            continue
        if not REPEATABLE.fullmatch(line):
            break
        lines.append(line)
        depth += bool(re.match(rb"#\s*if", line)) - bool(re.match(rb"#\s*endif", line))
        whole = whole if depth else len(lines)
    return b"".join(line + b"\n" for line in lines[:whole])


def read_files(depfile: str) -> list[str]:
    """The files of a depfile that are not the image's."""
    text = os.fsdecode(read(depfile)).replace("\\\n", " ").partition(": ")[2]
    paths = [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in re.findall(r"(?:\\ |\S)+", text)]
    image = (PREFIX + "/", "/usr/include/", "/usr/lib/", "/usr/bin/", "/tcb/cache/release-headers/")
    return [path for path in paths if not path.startswith(image)]


def is_current(output: str, command: list[str]) -> bool:
    record = json.loads(read(output + ".json") or "{}")
    same = record.get("command") == command and os.path.exists(output)
    return same and all(file_digest(path) == known for path, known in record["files"].items())


def make(output: str, command: list[str], *extra: str) -> tuple[bool, str]:
    """Run a compile, and note what it read. Return whether it worked, and its messages."""
    write(output + ".json", "")
    # The file system's own clock, which is coarser than the process's.
    started = os.stat(output + ".json").st_ctime_ns
    result = run([*command, *extra, "-MD", "-MF", output + ".d", "-MT", "output", "-o", output])
    files = read_files(output + ".d") if result.returncode == 0 else []
    digests = {path: file_digest(path) for path in files}
    # A file that was saved meanwhile may be newer than what the compiler saw.
    edited = any(started < os.stat(path).st_ctime_ns <= time.time_ns() for path in files)
    if result.returncode == 0 and not edited:
        write(output + ".json", json.dumps({"command": command, "files": digests}))
    return result.returncode == 0, result.stdout


def precompiled(source: str, stem: str, common: list[str]) -> list[str]:
    text = preamble(source)
    if not text:
        return []
    if read(stem + ".h") != text:
        write(stem + ".h", text)
    command = [*common, "-iquote", os.path.dirname(source), "-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"]
    command += ["-x", "c++-header", stem + ".h"]
    if not is_current(stem + ".pch", command):
        worked, messages = make(stem + ".pch", command)
        if not worked or messages:
            return []
    return ["-include-pch", stem + ".pch"]


def compile_file(source: str, stem: str, common: list[str]) -> bool:
    """Bring STEM.o up to date, and return whether that changed it."""
    command = [*common, "-c", "-x", "c++", source]
    if is_current(stem + ".o", command):
        return False
    say(f"compiling {os.path.relpath(source)}")
    colour = ["-fcolor-diagnostics"] if os.environ.get("TCB_COLOUR") else []
    header = precompiled(source, stem, common)
    worked, messages = make(stem + ".o", command, *header, *colour)
    if header and not worked:
        # Only the plain compile may judge the user's code.
        worked, messages = make(stem + ".o", command, *colour)
    sys.stderr.write(messages)
    if not worked:
        raise Failure(f"{os.path.relpath(source)} does not compile")
    return True


def build(work: str, sources: list[str], own_flags: list[str]) -> tuple[list[str], list[dict[str, object]]]:
    """Return the plugin, and the entries for compile_commands.json."""
    linking = [f for f in own_flags if f.startswith(("-l", "-L", "-Wl,"))]
    common = [CXX, *flags.compile_flags([f for f in own_flags if f not in linking])]
    plugin = f"{work}/{os.path.splitext(os.path.basename(sources[0]))[0]}.so"
    stems = {source: f"{work}/{digest(source)}" for source in sources}
    if len(sources) == 1:
        compile_file(sources[0], stems[sources[0]], common)
    else:
        from concurrent.futures import ThreadPoolExecutor  # It takes longer to import than a link.

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(lambda source: compile_file(source, stems[source], common), sources))

    objects = [stem + ".o" for stem in stems.values()]
    linked = digest([file_digest(o) for o in objects]).encode()
    if read(plugin + ".linked") != linked or not os.path.exists(plugin):
        write(plugin + ".linked", "")
        result = run([CXX, "-shared", *objects, *flags.link_flags(linking), "-o", plugin])
        sys.stderr.write(result.stdout)
        if result.returncode:
            raise Failure("the pass does not link")
        write(plugin + ".linked", linked)
    return [plugin], [{"directory": os.getcwd(), "file": s, "arguments": [*common, "-c", s]} for s in sources]
