"""Time the way to a breakpoint in llama.cpp on the stand-in device: tcb against bare lldb beside the adb server."""

import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TCB = str(ROOT / "bin/tcb")
LLAMA = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tcb-dev/llama")
NAME, ROUNDS = "tcb-bench", 20
FOLDER, PROMPT = "/data/local/llama_tests", "Hello, who are you?"

WITH_TCB = [
    *(TCB, "shell", "--attach-device", "--push", f"build/bin/llama-cli:{FOLDER}/", "--cwd", FOLDER),
    *("--env", "LD_LIBRARY_PATH=/vendor/lib64", "--break", "common_init", "--batch", "--", "./llama-cli", "-p", PROMPT),
]
# Only lldb is timed: its server is listening already, and nothing is pushed or checked.
BY_HAND = f"""
import subprocess, time
server = "cd /data/local/tmp; s=$PWD/$(ls .tcb/lldb-server-*); LLDB_DEBUGSERVER_PATH=$s $s platform --listen unix-abstract:///bench"
# The server may hang as it exits, so it is killed when its input ends.
with subprocess.Popen(["adb", "shell", f"({{server}}) >/dev/null 2>&1 & read -r _; kill -9 0"], stdin=subprocess.PIPE):
    subprocess.run(["adb", "shell", "until grep -q @/bench /proc/net/unix; do sleep 0.05; done"], check=True)
    commands = [
        "platform select remote-android", "platform connect unix-abstract-connect:///bench",
        "settings set target.auto-install-main-executable false", "target create /tmp/llama-cli --remote-file {FOLDER}/llama-cli",
        "breakpoint set --name common_init",
        "process launch --disable-aslr false -w {FOLDER} -E LD_LIBRARY_PATH=/vendor/lib64 -- -p '{PROMPT}'", "process kill",
    ]
    start = time.perf_counter()
    subprocess.run(["lldb-19", "--batch", *(word for command in commands for word in ("-o", command))], check=True, timeout=60)
    print("seconds", time.perf_counter() - start)
"""


def output(*command, **options):
    return subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, **options).stdout


def stopped(text):
    return bool(re.search(r"(?s)stop reason = breakpoint.*frame #0: .*`common_init\(\)", text))


def measure(project):
    (project / "build/bin").mkdir(parents=True)
    shutil.copy(LLAMA / "bin/llama-cli", project / "build/bin")
    copy = 'tar -c ./*.so* | docker exec -i "$0" tar -x -C /vendor/lib64'
    output("bash", "-o", "pipefail", "-c", copy, f"{NAME}-device", cwd=LLAMA / "lib")
    output("docker", "cp", f"{LLAMA}/bin/llama-cli", f"{NAME}-adb:/tmp/")
    ours, theirs, stops = [], [], 0
    # The first round fills both sides' caches.
    for _ in range(ROUNDS + 1):
        start = time.perf_counter()
        stops += stopped(output(*WITH_TCB, cwd=project))
        ours.append(time.perf_counter() - start)
        text = output("docker", "exec", f"{NAME}-adb", "python3", "-c", BY_HAND)
        assert stopped(text), text
        theirs.append(float(text.split()[-1]))
    tcb, bare = statistics.median(ours[1:]), statistics.median(theirs[1:])
    print(f"stopped in common_init {stops} times of {ROUNDS + 1}")
    print(f"first run: tcb {ours[0]:.2f} s, bare lldb {theirs[0]:.2f} s\nmedian of the others: tcb {tcb:.2f} s, bare lldb {bare:.2f} s")
    print(f"device_time_ratio {tcb / bare:.2f}")
    assert stops == ROUNDS + 1


def main():
    if not (LLAMA / "bin/llama-cli").exists():
        output("micromamba", "create", "-y", "-q", "-p", str(LLAMA), "-c", "conda-forge", "llama.cpp=*=cpu*")
    os.environ.setdefault("TCB_TOOLCHAIN", output(TCB, "build", "lldb", "--packaged").strip())
    device = str(ROOT / "tests/device/device.sh")
    try:
        os.environ.update(re.findall(r"export (\w+)='(.*)'", output(device, "start", NAME)))
        with tempfile.TemporaryDirectory() as project:
            measure(Path(project))
    finally:
        output(device, "stop", NAME)


main()
