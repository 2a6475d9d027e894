"""Time the way from an edit to the whole first look, for several kinds of pass, and how sessions grow with their input."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import editor
from sessions import EXAMPLES, Contestant, first_look

HOOK = """
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Transforms/IPO/PassManagerBuilder.h"
static llvm::RegisterStandardPasses Hook(llvm::PassManagerBuilder::EP_EarlyAsPossible,
  [](const llvm::PassManagerBuilder &, llvm::legacy::PassManagerBase &Passes) { Passes.add(new Count); });
"""
PROJECT = """cmake_minimum_required(VERSION 3.20)
project(Count C CXX)
find_package(LLVM REQUIRED CONFIG)
add_library(Count MODULE count_new.cpp)
target_include_directories(Count SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
"""
# The new manager is the default in clang from this major on, and the hook above is for the legacy one.
NEW_IN_CLANG = 13

Steps = dict[str, Callable[[], float]]


def look(tcb: Contestant, edited: str, unit: str, *arguments: str) -> float:
    tcb.edit(edited)
    return tcb.time("pass", "debug", *arguments, "--batch", *first_look(unit), expect="define ")


def in_editor(tcb: Contestant) -> float:
    tcb.edit("count_new.cpp")
    return editor.time_to_variables([tcb.binary, "dap", "pass", "count_new.cpp", "two.ll"], tcb.folder, tcb.env, "@square")


def in_terminal(tcb: Contestant) -> float:
    tcb.edit("count_new.cpp")
    return tcb.time("pass", "debug", "count_new.cpp", "two.ll", "--debugger", "lldb", "--batch", "-x", "v", expect="@square")


def look_steps(tcb: Contestant, manifest: dict) -> Steps:
    steps: Steps = {
        "first look, function pass": partial(look, tcb, "count_new.cpp", "F", "count_new.cpp", "two.ll"),
        "first look, module pass": partial(look, tcb, "module_pass.cpp", "M", "module_pass.cpp", "two.ll"),
        "first look, CMake project": partial(look, tcb, "project/count_new.cpp", "F", "project", "two.ll"),
        "stop with variables, lldb": partial(in_terminal, tcb),
        "stop with variables, editor": partial(in_editor, tcb),
    }
    if manifest["legacy_passes"]:
        steps["first look, legacy pass"] = partial(look, tcb, "count.cpp", "F", "count.cpp", "two.ll")
    if "clang" in manifest["tools"] and int(manifest["llvm_version"].split(".")[0]) < NEW_IN_CLANG:
        steps["first look, --in clang"] = partial(look, tcb, "hook.cpp", "F", "hook.cpp", "two.c", "--in", "clang")
    return steps


def plain_opt(tcb: Contestant, module: str) -> float:
    """opt's own time, taken inside the container."""
    script = 'TIMEFORMAT=%R; time opt -load-pass-plugin ./count_new.so -passes=count -disable-output "$0" 2>/dev/null'
    result = subprocess.run([tcb.binary, "shell", "--", "bash", "-ec", script, module], cwd=tcb.folder, env=tcb.env, capture_output=True)
    return float(result.stderr.split()[-1])


def run_on_new_input(tcb: Contestant, module: str) -> float:
    with open(tcb.folder / module, "a") as file:
        file.write(f"; {time.time_ns()}\n")
    return tcb.time("pass", "run", "count_new.cpp", module)


def growth_steps(tcb: Contestant) -> Steps:
    tcb.time("pass", "build", "count_new.cpp")
    steps: Steps = {}
    for count in (5_000, 50_000):
        module = f"many{count}.ll"
        bodies = (f"define i32 @f{i}(i32 %x) {{\n  %y = mul i32 %x, {i}\n  ret i32 %y\n}}\n" for i in range(count))
        (tcb.folder / module).write_text("".join(bodies))
        for debugger in ("gdb", "lldb"):
            for which, name in (("first", "f0"), ("last", f"f{count - 1}")):
                options = "--function", name, "--debugger", debugger, "--batch", "-x", "print F"
                step = partial(tcb.time, "pass", "debug", "count_new.cpp", module, *options, expect=f"@{name}(")
                steps[f"--function, {which} of {count}, {debugger}"] = step
    steps[f"plain opt, {count} functions"] = partial(plain_opt, tcb, module)
    steps["  pass run, a changed input"] = partial(run_on_new_input, tcb, module)
    steps["  pass run, the same input again"] = partial(tcb.time, "pass", "run", "count_new.cpp", module)
    return steps


def measure(binary: str, images: list[str], rounds: int, growth: bool) -> list[dict[str, float]]:
    """For each image, the median seconds of each row. The images take turns, and the first round is not counted."""
    with tempfile.TemporaryDirectory() as root:
        all_steps = []
        for number, image in enumerate(images):
            folder = shutil.copytree(EXAMPLES, Path(root, str(number)))
            shutil.copy(Path(__file__).with_name("module_pass.cpp"), folder)
            (folder / "project").mkdir()
            (folder / "project/CMakeLists.txt").write_text(PROJECT)
            shutil.copy(folder / "count_new.cpp", folder / "project")
            (folder / "hook.cpp").write_text((folder / "count.cpp").read_text() + HOOK)
            tcb = Contestant(binary, folder, os.environ | {"TCB_TOOLCHAIN": image, "TCB_CACHE_DIR": f"{root}/cache"})
            manifest = json.loads(subprocess.check_output([binary, "inspect", image, "--json"]))["manifest"]
            all_steps.append(growth_steps(tcb) if growth else look_steps(tcb, manifest))
        times = [[{label: step() for label, step in steps.items()} for steps in all_steps] for _ in range(rounds + 1)]
    return [{label: statistics.median(round_[i][label] for round_ in times[1:]) for label in steps} for i, steps in enumerate(all_steps)]


def print_columns(images: list[str], results: list[dict[str, float]]) -> None:
    for number, image in enumerate(images, 1):
        print(f"{number}: {image}")
    print(f"{'':36}" + "".join(f"{number + 1:>12}" for number in range(len(results))))
    for label in dict.fromkeys(label for result in results for label in result):
        print(f"{label:36}" + "".join(f"{result[label] * 1000:9.0f} ms" if label in result else " " * 12 for result in results))
