"""Measure tcb against the manual way, in one run on one engine. docs/performance.md has the method."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sessions

ROOT = Path(__file__).resolve().parents[2]
TCB = str(ROOT / "bin/tcb")
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def timed(*command, **options):
    start = time.perf_counter()
    text = output(*command, **options)
    return time.perf_counter() - start, text


def alternate(times, *commands):
    """The median time of each command, taking turns."""
    rounds = [[timed(*command)[0] for command in commands] for _ in range(times)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def by_hand(image, folder, source, *arguments):
    """Run a part of by_hand.py in a plain container."""
    mounts = [f"{ROOT}:/repo:ro", f"{folder}:/manual", f"{source}:/source.tar:ro"]
    options = ["--rm", "--network=none", f"--user={os.getuid()}:{os.getgid()}", "--workdir=/manual", *(f"--volume={m}" for m in mounts)]
    return json.loads(output("docker", "run", *options, image, "python3", "-B", "/repo/tests/bench/by_hand.py", *arguments))


def compressed_size(tag):
    return int(output("bash", "-o", "pipefail", "-c", 'docker save "$1" | gzip | wc -c', "bash", tag))


def manual_folder(options):
    """It is kept for the long tests, which compare the two opts."""
    return USER_CACHE / "tcb-dev" / f"baseline-{options.version}"


def baseline(tag, source, options, target):
    shutil.rmtree(manual_folder(options), ignore_errors=True)
    manual_folder(options).mkdir(parents=True)
    return by_hand(tag, manual_folder(options), source, "build", options.jobs, target) | stops_by_hand(tag, source, options)


def stops_by_hand(tag, source, options):
    place = tag, manual_folder(options), source
    return {"stop": by_hand(*place, "stop"), "look": by_hand(*place, "stop", "bt", "call F.dump()")}


def stops(tag):
    return sessions.measure(tag, [TCB])[0]


def stop_rows(theirs, ours):
    """The manual way of the project's row is to run its one built plugin. The shell has a row of its own."""
    theirs = {"stop": theirs.get("stop"), "look": theirs.get("look"), "project": ours["plugin"]}
    return [(label, "ms", theirs.get(name), ours[name]) for name, label in sessions.LABELS.items() if name not in ("shell", "plugin")]


def print_table(rows):
    print(f"{'':36}{'by hand':>12}{'tcb':>12}{'tcb/hand':>10}")
    for what, unit, theirs, ours in rows:
        scale = {"s": 1, "ms": 1e3, "MB": 1e-6}[unit]
        left, ratio = (f"{theirs * scale:.0f} {unit}", f"{ours / theirs:.2f}") if theirs else ("", "")
        print(f"{what:36}{left:>12}{f'{ours * scale:.0f} {unit}':>12}{ratio:>10}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--version", default="9")
    parser.add_argument("--jobs", default=str(os.cpu_count()))
    parser.add_argument("--sample", action="store_true", help="estimate the CPU time of both builds from a sample of their files")
    parser.add_argument("--tcb-only", action="store_true", help="leave out the manual build, which takes most of the time")
    parser.add_argument(
        "--edits-only", metavar="IMAGE", help="time only the way to the breakpoint, with an image and the kept manual build"
    )
    parser.add_argument("--sessions-only", metavar="IMAGE", help="time only tcb's sessions, with an image whose LLVM is 16 or older")
    parser.add_argument("--tcb", action="append", metavar="BINARY", help="the tcb for --sessions-only; repeat it to compare binaries")
    parser.add_argument("--rounds", type=int, default=3, help="how often --sessions-only times each edit")
    options = parser.parse_args()
    if options.sessions_only:
        binaries = options.tcb or [TCB]
        sessions.print_comparison(binaries, sessions.measure(options.sessions_only, binaries, options.rounds))
        return
    if options.tcb:
        parser.error("--tcb needs --sessions-only")
    build = [TCB, "build", "llvm", "--version", options.version, "--debug", "--jobs", options.jobs]
    plan = json.loads(output(*build, "--dry-run", "--json"))
    source = Path(os.environ.get("TCB_CACHE_DIR") or USER_CACHE, "tcb/downloads", plan["sources"][-1]["sha256"])
    if options.edits_only:
        theirs, ours = stops_by_hand(options.edits_only, source, options), stops(options.edits_only)
        print_table(stop_rows(theirs, ours))
        print(f"edit_to_breakpoint_speedup {theirs['stop'] / ours['stop']:.2f}")
        return
    # Neither side pays for downloads or for the base: this fetches both, and then stops at CMake.
    warm_up = subprocess.run([*build, "--cmake", "CMAKE_TOOLCHAIN_FILE=/stop-here"], stderr=subprocess.PIPE, text=True)
    if "stop-here" not in warm_up.stderr:
        sys.exit(warm_up.stderr)

    if options.sample:
        base = output(TCB, "build", "llvm", "--version", "14", "--packaged").strip()
        with tempfile.TemporaryDirectory() as folder:
            cpu = by_hand(base, folder, source, "sample", options.jobs, *(f"-D{k}={v}" for k, v in plan["cmake"].items()))
        print(f"CPU time to compile, from a sample: by hand {cpu['manual']:.0f} s, tcb {cpu['tcb']:.0f} s")
        print(f"cold_build_speedup {cpu['manual'] / cpu['tcb']:.2f}")
        return

    wall, text = timed(*build, "--no-cache", "--json")
    built = json.loads(text)
    tag, cost = built["image"], built["cost"]
    manual = {} if options.tcb_only else baseline(tag, source, options, plan["cmake"]["LLVM_TARGETS_TO_BUILD"])

    ours = stops(tag)
    run, shell = alternate(21, ["docker", "run", "--rm", tag, "true"], [TCB, "shell", "--toolchain", tag, "--", "true"])
    inspect, nothing = alternate(51, ["docker", "image", "inspect", tag], build)

    print(f"\nLLVM {built['manifest']['llvm_version']}, {options.jobs} jobs")
    rows = [
        ("cold build, wall", "s", manual.get("seconds"), wall),
        ("cold build, CPU", "s", manual.get("cpu_seconds"), cost["cpu_seconds"]),
        ("peak memory", "MB", manual.get("peak_memory"), cost["peak_memory"]),
        *stop_rows(manual, ours),
        ("docker run true / tcb shell", "ms", run, shell),
        ("docker image inspect / tcb build", "ms", inspect, nothing),
        ("image, unpacked", "MB", None, built["size"]),
        ("image, gzip", "MB", None, compressed_size(tag)),
        ("critical path", "s", None, cost["critical_path_seconds"]),
        ("ninja on 16 cores, predicted", "s", None, cost["seconds_on_16_cores"]),
        ("ninja on 64 cores, predicted", "s", None, cost["seconds_on_64_cores"]),
    ]
    print_table(rows)
    if manual:
        print(f"cold_build_speedup {manual['seconds'] / wall:.2f}")
        print(f"edit_to_breakpoint_speedup {manual['stop'] / ours['stop']:.2f}")


main()
