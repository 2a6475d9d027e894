"""The manual way and the expert's, in a container with tcb's base. Prints what it measured as JSON."""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path[:0] = ["/repo/llb/scripts/compile", "/repo/llb/scripts/report"]

import cost
import machine
import ninjafile
import plan

os.environ["PATH"] = "/usr/bin:/bin"


def run(*command):
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode:
        sys.exit(result.stdout[-4000:])
    return result.stdout


def configure(*options):
    run("tar", "-xf", "/source.tar", "--strip-components=1", "--wildcards", "--no-wildcards-match-slash", "--exclude=*/llvm/test", "*/llvm")
    run("cmake", "-G", "Ninja", "-S", "llvm", "-B", "build", *options)


RECIPES = {
    "manual": [],
    "expert": [
        "-DCMAKE_C_COMPILER=clang-16",
        "-DCMAKE_CXX_COMPILER=clang++-16",
        "-DLLVM_USE_LINKER=lld-16",
        "-DLLVM_USE_SPLIT_DWARF=ON",
        "-DLLVM_ENABLE_WARNINGS=OFF",
    ],
}


def yardstick(jobs):
    """Seconds of CPU time for a fixed compile, with all jobs busy. It shows whether the machine's speed has drifted between builds."""
    command = ["clang++-16", "-g", "-O1", "-std=c++17", "-c", "/repo/tests/bench/yardstick.cpp", "-o", "/dev/null"]
    count = 2 * int(jobs)
    with ThreadPoolExecutor(int(jobs)) as pool:
        return cpu_time(lambda: list(pool.map(lambda _: run(*command), range(count)))) / count


def build(recipe, jobs, target):
    before = yardstick(jobs)
    print(f"building opt the {recipe} way; this takes up to an hour on 2 cores", file=sys.stderr)
    meter, start, busy = cost.Meter(), time.perf_counter(), machine.busy_seconds()
    earlier = meter.read()["cpu_seconds"]
    configure(
        "-DCMAKE_BUILD_TYPE=Debug",
        "-DLLVM_ABI_BREAKING_CHECKS=FORCE_OFF",
        f"-DLLVM_TARGETS_TO_BUILD={target}",
        "-DLLVM_INCLUDE_TESTS=OFF",
        "-DLLVM_INCLUDE_BENCHMARKS=OFF",
        "-DPYTHON_EXECUTABLE=/usr/bin/python3",
        *RECIPES[recipe],
    )
    run("ninja", "-C", "build", "-j", jobs, "opt")
    seconds, busy, measured = time.perf_counter() - start, machine.busy_seconds() - busy, meter.read()
    own = measured["cpu_seconds"] - earlier
    return measured | {
        "seconds": seconds,
        "cpu_seconds": own,
        "other_cpu_seconds": max(0, busy - own),
        "yardstick": (before + yardstick(jobs)) / 2,
        "jobs": jobs,
    }


def stop(*then):
    shutil.copy("/repo/examples/count.cpp", ".")
    times = []
    for _ in range(3):
        start = time.perf_counter()
        run("g++", "-g", "-std=c++14", "-fno-rtti", "-fPIC", "-shared", "-Illvm/include", "-Ibuild/include", "count.cpp", "-o", "count.so")
        commands = ["set breakpoint pending on", "break count.cpp:15", "run -load ./count.so -count -disable-output /repo/examples/two.ll"]
        # It exits as tcb's does, without freeing its tables.
        commands += [*then, "python import os; gdb.flush(); os._exit(0)"]
        text = run("gdb", "-nx", "-batch", *(f"-ex={command}" for command in commands), "build/bin/opt")
        assert "unsigned Total" in text, text
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def cpu_time(job):
    before = sum(os.times()[2:4])
    job()
    return sum(os.times()[2:4]) - before


def sample(jobs, *options):
    """tcb's headers and generators are built whole. Its units, and the files that g++ would compile, are sampled."""
    configure(*options)
    os.chdir("build")
    plan.main(["opt"])
    _, edges = ninjafile.parse(Path("fast.ninja").read_text())
    ninja = ["ninja", "-f", "fast.ninja", "-j", jobs]
    first = [e.outputs[0] for e in edges if e.outputs[0].endswith((".inc", ".pch"))]
    fixed = cpu_time(lambda: run(*ninja, *first))
    units = [e for e in edges if "BYTES" in e.variables]
    left = [e for e in units if not Path(e.outputs[0]).exists()]
    generator = random.Random(1)
    chosen = sorted(left, key=lambda e: int(e.variables["BYTES"]))[5::10]
    sampled = cpu_time(lambda: run(*ninja, *(e.outputs[0] for e in chosen)))

    files = [(path, job["command"]) for e in units for job in [json.loads(Path(e.inputs[0]).read_text())] for path, _ in job["members"]]
    commands = [
        ["g++", *(flag for flag in command[1:] if not flag.startswith(("-g", "-O"))), "-g", "-c", path, "-o", "/dev/null"]
        for path, command in generator.sample(files, 30)
    ]
    with ThreadPoolExecutor(int(jobs)) as pool:
        manual = cpu_time(lambda: list(pool.map(lambda command: run(*command), commands)))
    return {"tcb": fixed + sampled * len(left) / len(chosen), "manual": manual * len(files) / len(commands)}


print(json.dumps({"build": build, "stop": stop, "sample": sample, "yardstick": yardstick}[sys.argv[1]](*sys.argv[2:])))
