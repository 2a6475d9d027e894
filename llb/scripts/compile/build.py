"""Configure, compile and stage LLVM or LLDB. The build folder outlives this step, so each part resumes.

    build.py TOOL... -- CMAKE-OPTION...

Lines that start with "progress: ", "note: " or "cost: " are for tcb. Any other output explains a failure.
"""

import fcntl
import glob
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NoReturn, TextIO

import cost
import edits
import ninjafile
import plan
import stage
from progress import STATUS, STATUS_PREFIX, Progress, say

SOURCE = "/opt/llvm/src/llvm"
EXCERPT_LINES, EXCERPT_WIDTH = 25, 400


def fail(what: str, output: list[str], error: str) -> NoReturn:
    """Exit with the first error and the lines after it."""
    first = next((i for i, line in enumerate(output) if re.search(error, line)), max(0, len(output) - EXCERPT_LINES))
    sys.exit("\n".join([what, *(line[:EXCERPT_WIDTH] for line in output[first : first + EXCERPT_LINES])]))


def configure(options: list[str], log: TextIO) -> None:
    stamp = Path("configured")
    edits.date_sources(stamp)
    if stamp.exists() and stamp.read_text() == json.dumps(options):
        return
    say("configuring")
    stamp.unlink(missing_ok=True)
    Path("CMakeCache.txt").unlink(missing_ok=True)
    command = ["cmake", "-G", "Ninja", "-S", SOURCE, "-B", ".", "-Wno-dev", "-DCMAKE_INSTALL_PREFIX=/opt/llvm", *options]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    log.write(result.stdout)
    if result.returncode:
        fail("command: cmake", result.stdout.splitlines(), "CMake Error")
    stamp.write_text(json.dumps(options))


def compile_all(edges: list[ninjafile.Edge], jobs: str, log: TextIO) -> None:
    os.environ["NINJA_STATUS"] = STATUS_PREFIX
    progress = Progress(edges)
    # The compiler spends less time in malloc and in page faults with this allocator.
    allocator = {"LD_PRELOAD": glob.glob("/usr/lib/*/libmimalloc.so.2")[0], "MIMALLOC_LARGE_OS_PAGES": "1"}
    command = ["ninja", "-f", "fast.ninja", "-j", jobs]
    failure: list[str] = []
    with subprocess.Popen(
        command, env=os.environ | allocator, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as ninja:
        for line in ninja.stdout or ():
            log.write(line)
            if failure or line.startswith(("FAILED: ", "ninja: error")):
                failure.append(line.rstrip())
            elif status := STATUS.match(line):
                progress.finished(status.group(1))
    if ninja.returncode:
        # ninja echoes the command after FAILED; batch.py then names the compiler's own.
        commands = [line for line in failure if line.startswith("command: ")] or [f"command: {c}" for c in failure[1:2]]
        rest = [line for line in failure[2:] if not line.startswith("command: ")] or failure
        fail(commands[0][:4000] if commands else "command: ninja", rest, r"\berror\b")


def main(arguments: list[str]) -> None:
    split = arguments.index("--")
    tools, options = arguments[:split], arguments[split + 1 :]
    jobs = Path("/tcb/jobs").read_text()
    # The steps of a killed engine live on, and may still be writing here.
    lock = os.open("lock", os.O_CREAT | os.O_RDWR)
    say("waiting for the build folder")
    fcntl.flock(lock, fcntl.LOCK_EX)
    meter = cost.Meter()
    with open("build.log", "w", buffering=1) as log:
        configure(options, log)
        say("planning")
        tools = plan.main(tools)
        _, edges = ninjafile.parse(Path("fast.ninja").read_text())
        compile_all(edges, jobs, log)
    say("collecting the files for the image")
    stage.licences()
    if "lldb" in tools:
        stage.lldb(tools)
    else:
        stage.llvm(tools, int(jobs))
    print("cost:", json.dumps({"jobs": int(jobs), **meter.read(), **cost.predict(edges)}))


if __name__ == "__main__":
    main(sys.argv[1:])
