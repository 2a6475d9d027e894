"""Time tcb's sessions in an existing image. Several tcb binaries take turns, so a drift in the machine's speed affects all alike."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PLUGINS = 30
AT_THE_STOP = "unsigned Total"

LABELS = {
    "stop": "edit to breakpoint, gdb",
    "look": "edit to the whole first look, gdb",
    "lldb": "edit to breakpoint, lldb",
    "first": "first breakpoint in a new image",
    "rerun": "edit to breakpoint, rerun",
    "check": "pass check",
    "shell": "tcb shell -- true",
    "project": f"unchanged run, CMake, {PLUGINS} plugins",
    "plugin": "  and of the one built .so",
}


def first_look(unit: str) -> list[str]:
    """What a user does at a stop, as tcb's options."""
    return [word for command in ("bt", f"print {unit}", "up", "info locals") for word in ("-x", command)]


@dataclass
class Contestant:
    """A tcb binary with its own copy of the examples and its own cache."""

    binary: str
    folder: Path
    env: dict[str, str]

    def time(self, *arguments: str, expect: str = "") -> float:
        start = time.perf_counter()
        result = subprocess.run(
            [self.binary, *arguments], cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
        if result.returncode or expect not in result.stdout + result.stderr:
            raise SystemExit(f"{self.binary} {' '.join(arguments)} went wrong:\n{result.stdout}{result.stderr}")
        return seconds

    def edit(self, name: str = "count.cpp") -> None:
        with open(self.folder / name, "a") as file:
            file.write(f"int edit{time.time_ns()};\n")

    def edit_to_breakpoint(self, *options: str) -> float:
        self.edit()
        return self.time("pass", "debug", "count.cpp", "two.ll", "--batch", *options, expect=AT_THE_STOP)

    def rerun(self) -> float:
        """The median of three edits in one session."""
        command = [self.binary, "pass", "debug", "count.cpp", "two.ll"]
        with subprocess.Popen(
            command, cwd=self.folder, env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as gdb:
            assert gdb.stdout
            stops = (line for line in gdb.stdout if AT_THE_STOP in line)
            next(stops)
            times = []
            for _ in range(3):
                self.edit()
                start = time.perf_counter()
                print("rerun", file=gdb.stdin, flush=True)
                next(stops)
                times.append(time.perf_counter() - start)
            gdb.communicate("quit\n")
        return statistics.median(times)

    def build_project(self) -> None:
        """Write a CMake project in which each plugin is count.cpp under another name, and save its plugins."""
        project = self.folder / "project"
        project.mkdir()
        (self.folder / "built").mkdir()
        lines = ["cmake_minimum_required(VERSION 3.20)", "project(Many C CXX)", "find_package(LLVM REQUIRED CONFIG)"]
        lines.append("include_directories(${LLVM_INCLUDE_DIRS})")
        for number in range(PLUGINS):
            (project / f"count{number}.cpp").write_text((EXAMPLES / "count.cpp").read_text().replace('"count"', f'"count{number}"'))
            lines.append(f"add_library(Count{number} MODULE count{number}.cpp)")
        (project / "CMakeLists.txt").write_text("\n".join(lines) + "\n")
        self.time("pass", "build", "project", "-o", "built")

    def run_one_pass(self, source: str) -> float:
        return self.time("pass", "run", source, "two.ll", "--pass", "count7", expect="count: square 2")


Step = Callable[[Contestant], float]


def measure(image: str, binaries: list[str], rounds: int = 3) -> list[dict[str, float]]:
    """For each binary, the median seconds of each row of LABELS."""
    with tempfile.TemporaryDirectory() as root:
        contestants = []
        for number, binary in enumerate(binaries):
            env = os.environ | {"TCB_TOOLCHAIN": image, "TCB_CACHE_DIR": f"{root}/cache{number}"}
            contestants.append(Contestant(os.path.abspath(binary), shutil.copytree(EXAMPLES, Path(root, f"pass{number}")), env))
        results: list[dict[str, float]] = [{} for _ in binaries]

        def take_turns(count: int, **steps: Step) -> None:
            """One round more is run than counted, since the first may build helpers."""
            times = [[{name: step(c) for name, step in steps.items()} for c in contestants] for _ in range(count + 1)]
            for number, result in enumerate(results):
                result.update({name: statistics.median(round_[number][name] for round_ in times[1:]) for name in steps})

        # This reads the image into memory, which the first contestant would otherwise pay for.
        contestants[0].time("shell", "--", "sh", "-c", "cat /opt/llvm/bin/opt >/dev/null; gdb --version; clang++-16 --version")
        for contestant, result in zip(contestants, results, strict=True):
            result["first"] = contestant.edit_to_breakpoint()
        take_turns(rounds, stop=Contestant.edit_to_breakpoint)
        take_turns(rounds, look=lambda c: c.edit_to_breakpoint(*first_look("F")))
        take_turns(rounds, lldb=lambda c: c.edit_to_breakpoint("--debugger", "lldb"))
        take_turns(1, rerun=Contestant.rerun)
        for contestant in contestants:
            contestant.time("pass", "build", "count.cpp")
            contestant.build_project()
        take_turns(
            3 * rounds,
            check=lambda c: c.time("pass", "check", "count.so"),
            shell=lambda c: c.time("shell", "--", "true"),
            project=lambda c: c.run_one_pass("project"),
            plugin=lambda c: c.run_one_pass("built/libCount7.so"),
        )
    return results


def print_comparison(binaries: list[str], results: list[dict[str, float]]) -> None:
    for number, binary in enumerate(binaries, 1):
        print(f"{number}: {binary}")
    several = len(results) > 1
    print(f"{'':36}" + "".join(f"{number + 1:>12}" for number in range(len(results))) + (f"{'last/first':>12}" if several else ""))
    for name, label in LABELS.items():
        cells = "".join(f"{result[name] * 1000:9.0f} ms" for result in results)
        print(f"{label:36}{cells}" + (f"{results[-1][name] / results[0][name]:12.2f}" if several else ""))
    print(f"{'project / built .so':36}" + "".join(f"{result['project'] / result['plugin']:12.2f}" for result in results))
