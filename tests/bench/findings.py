"""Time the commands that find a bug, on all of Lua. llvm-reduce, driven by a script, is timed beside tcb pass reduce."""

import json
import math
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from sessions import Contestant

ROOT = Path(__file__).resolve().parents[2]
BY_HAND_LIMIT = 120
# What a user would write: the crash must be in the pass.
INTERESTING = """#!/bin/sh
opt -load-pass-plugin ./lua_bugs.so -passes=new-crash -disable-output "$1" 2>&1 | grep -q crashRun
"""
SCRIPT = "local a, b = tonumber('7'), tonumber('4') print(a % b)"


def set_up(folder: Path, sources: Path) -> None:
    lua = sources / "bookworm-lua5.4"
    subprocess.run([ROOT / "scripts/debian-source.sh", lua, "bookworm", "lua5.4"], check=True)
    shutil.copytree(lua / "src", folder / "src")
    shutil.copy(Path(__file__).with_name("lua_bugs.cpp"), folder)
    shutil.copy(ROOT / "tests/testdata/bugs/registry.h", folder)
    files = sorted(str(path) for path in (folder / "src").glob("*.c") if path.name != "luac.c")
    entries = [{"directory": str(folder), "file": file, "arguments": ["cc", "-DLUA_USE_LINUX", "-c", file]} for file in files]
    (folder / "compile_commands.json").write_text(json.dumps(entries))
    (folder / "interesting.sh").write_text(INTERESTING)
    (folder / "interesting.sh").chmod(0o755)


def run(tcb: Contestant, command: str, name: str, *options: str) -> tuple[float, dict]:
    """The seconds and the JSON of a command on Lua."""
    start = time.perf_counter()
    arguments = [tcb.binary, "pass", command, "lua_bugs.cpp", "compile_commands.json", "--pass", "new-" + name, "--json", *options]
    result = subprocess.run(arguments, cwd=tcb.folder, env=tcb.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if not result.stdout:
        raise SystemExit(result.stderr)
    return time.perf_counter() - start, json.loads(result.stdout)


def explain(tcb: Contestant, name: str, function: str) -> None:
    counter = tcb.folder / "opt-runs"
    counter.unlink()
    seconds, report = run(tcb, "run", name)
    assert report["finding"]["function"] == function and report["finding"]["stack"], report
    print(f"{'explain: ' + report['finding']['kind']:36}{seconds:7.1f} s   {len(counter.read_text()) - 1} more runs of opt")


def reduce_by_hand(tcb: Contestant) -> float:
    """llvm-reduce writes the best that it has, so its lines can be counted when it is cut off too."""
    tcb.time("pass", "build", "lua_bugs.cpp")
    tcb.time("pass", "run", "compile_commands.json", "--pass", "verify", "--", "-S", "-o", "lua.ll")
    script = f"timeout {BY_HAND_LIMIT} llvm-reduce --test=interesting.sh lua.ll >/dev/null 2>&1; true"
    seconds = tcb.time("shell", "--", "sh", "-c", script)
    result = tcb.folder / "reduced.ll"
    lines = len((result if result.exists() else tcb.folder / "lua.ll").read_text().splitlines())
    print(f"{'llvm-reduce with a script':36}{seconds:7.1f} s   {lines} lines" + (", cut off" if seconds > BY_HAND_LIMIT else ""))
    return seconds


def measure(binary: str, image: str, sources: Path) -> None:
    with tempfile.TemporaryDirectory() as root:
        tcb = Contestant(binary, Path(root), os.environ | {"TCB_TOOLCHAIN": image})
        set_up(tcb.folder, sources)
        print(f"Lua, with {image}")
        # This compiles the pass, Lua and the recorder.
        run(tcb, "run", "crash")
        print(f"{'a run that passes':36}{run(tcb, 'run', 'trace')[0]:7.1f} s")
        explain(tcb, "crash", "luaV_execute")
        explain(tcb, "invalid", "luaV_mod")

        seconds, _ = run(tcb, "run", "trace", "--view", "page.html")
        page = (tcb.folder / "page.html").read_text()
        print(f"{'--view':36}{seconds:7.1f} s   {page.count('<svg ')} graphs, {len(page) / 1e6:.1f} MB")

        seconds, found = run(tcb, "bisect", "miscompile", "--", "-e", SCRIPT)
        assert found["function"] == "luaV_mod", found
        runs = f"{found['program_runs']} runs of the program; log2 of the {found['runs']} pass runs is {math.log2(found['runs']):.1f}"
        print(f"{'bisect':36}{seconds:7.1f} s   {runs}")

        ours, reduced = run(tcb, "reduce", "crash", "-o", "small.ll")
        print(f"{'reduce':36}{ours:7.1f} s   {reduced['lines']} lines")
        print(f"reduce_speedup {reduce_by_hand(tcb) / ours:.2f}")
