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

import findings
import looks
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


def kept_folder(recipe, options):
    """A hand-built tree is kept with its times, for later runs and for the long tests, which compare the two opts."""
    return USER_CACHE / "tcb-dev" / f"{'baseline' if recipe == 'manual' else recipe}-{options.version}"


def hand_build(recipe, tag, source, options, target):
    folder = kept_folder(recipe, options)
    record = folder / "build.json"
    if not record.exists() or json.loads(record.read_text())["jobs"] != options.jobs:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        record.write_text(json.dumps(by_hand(tag, folder, source, "build", recipe, options.jobs, target)))
    return json.loads(record.read_text())


def yardstick(tag, source, options):
    with tempfile.TemporaryDirectory() as folder:
        return by_hand(tag, folder, source, "yardstick", options.jobs)


def undisturbed(build):
    """A hand build's wall time, less all that other processes can have added to it."""
    return build["seconds"] - build["other_cpu_seconds"] / os.cpu_count()


def stops_by_hand(tag, source, options):
    place = tag, kept_folder("manual", options), source
    return {"stop": by_hand(*place, "stop"), "look": by_hand(*place, "stop", "bt", "call F.dump()", "up", "info locals")}


def print_edit_speedups(theirs, ours):
    print(f"edit_to_breakpoint_speedup {theirs['stop'] / ours['stop']:.2f}")
    print(f"edit_to_backtrace_speedup {theirs['look'] / ours['look']:.2f}")


def print_looks(images, rounds):
    """The first image's sessions are also timed on large inputs."""
    looks.print_columns(images, looks.measure(TCB, images, rounds, growth=False))
    looks.print_columns(images[:1], looks.measure(TCB, images[:1], min(rounds, 2), growth=True))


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
    parser.add_argument("--packaged", default="9", help="the packaged major to compare the first look with")
    parser.add_argument("--jobs", default=str(os.cpu_count()))
    parser.add_argument("--sample", action="store_true", help="estimate the CPU time of both builds from a sample of their files")
    parser.add_argument("--tcb-only", action="store_true", help="leave out the builds by hand, which take most of the time")
    parser.add_argument(
        "--edits-only", metavar="IMAGE", help="time only the way to the breakpoint, with an image and the kept manual build"
    )
    parser.add_argument("--sessions-only", metavar="IMAGE", help="time only tcb's sessions, with an image whose LLVM is 16 or older")
    parser.add_argument("--looks-only", metavar="IMAGE", nargs="+", help="time only the first look with each image, and large inputs")
    parser.add_argument("--findings-only", metavar="IMAGE", help="time only the commands that find a bug, on Lua")
    parser.add_argument("--tcb", action="append", metavar="BINARY", help="the tcb for --sessions-only; repeat it to compare binaries")
    parser.add_argument("--rounds", type=int, default=3, help="how often each edit is timed")
    options = parser.parse_args()
    if options.sessions_only:
        binaries = options.tcb or [TCB]
        sessions.print_comparison(binaries, sessions.measure(options.sessions_only, binaries, options.rounds))
        return
    if options.looks_only:
        print_looks(options.looks_only, options.rounds)
        return
    if options.findings_only:
        findings.measure(TCB, options.findings_only, USER_CACHE / "tcb-dev/sources")
        return
    if options.tcb:
        parser.error("--tcb needs --sessions-only")
    build = [TCB, "build", "llvm", "--version", options.version, "--debug", "--jobs", options.jobs]
    plan = json.loads(output(*build, "--dry-run", "--json"))
    source = Path(os.environ.get("TCB_CACHE_DIR") or USER_CACHE, "tcb/downloads", plan["sources"][-1]["sha256"])
    if options.edits_only:
        theirs, ours = stops_by_hand(options.edits_only, source, options), stops(options.edits_only)
        print_table(stop_rows(theirs, ours))
        print_edit_speedups(theirs, ours)
        return
    # Neither side pays for downloads or for the base: this fetches both, and then stops at CMake.
    warm_up = subprocess.run([*build, "--cmake", "CMAKE_TOOLCHAIN_FILE=/stop-here"], stderr=subprocess.PIPE, text=True)
    if "stop-here" not in warm_up.stderr:
        sys.exit(warm_up.stderr)

    base = output(TCB, "build", "llvm", "--version", options.packaged, "--packaged").strip()
    if options.sample:
        with tempfile.TemporaryDirectory() as folder:
            cpu = by_hand(base, folder, source, "sample", options.jobs, *(f"-D{k}={v}" for k, v in plan["cmake"].items()))
        print(f"CPU time to compile, from a sample: by hand {cpu['manual']:.0f} s, tcb {cpu['tcb']:.0f} s")
        print(f"cold_build_speedup {cpu['manual'] / cpu['tcb']:.2f}")
        return

    fixed = yardstick(base, source, options)
    wall, text = timed(*build, "--no-cache", "--json")
    built = json.loads(text)
    tag, cost = built["image"], built["cost"]
    fixed = (fixed + yardstick(base, source, options)) / 2
    manual, expert = {}, {}
    if not options.tcb_only:
        manual, expert = (hand_build(way, tag, source, options, plan["cmake"]["LLVM_TARGETS_TO_BUILD"]) for way in ("manual", "expert"))
        manual |= stops_by_hand(tag, source, options)

    ours = stops(tag)
    run, shell = alternate(21, ["docker", "run", "--rm", tag, "true"], [TCB, "shell", "--toolchain", tag, "--", "true"])
    inspect, nothing = alternate(51, ["docker", "image", "inspect", tag], build)

    print(f"\nLLVM {built['manifest']['llvm_version']}, {options.jobs} jobs")
    rows = [
        ("cold build, wall", "s", manual and undisturbed(manual), wall),
        ("  a fixed compile beside it", "ms", manual.get("yardstick"), fixed),
        ("  the expert's build", "s", expert and undisturbed(expert), wall),
        ("  a fixed compile beside that", "ms", expert.get("yardstick"), fixed),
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
    print_looks([tag, base], options.rounds)
    if manual:
        print(f"cold_build_speedup {undisturbed(manual) / wall:.2f}")
        print(f"cold_build_speedup_expert {undisturbed(expert) / wall:.2f}")
        print_edit_speedups(manual, ours)


main()
