"""Time a newcomer's way from an empty engine to a breakpoint, against a bare docker pull and a warm session.

pull.py [TOOLCHAIN...]      the arguments of tcb build llvm; needs root, and the registry that `make test` unpacks
"""

import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TCB = str(ROOT / "bin/tcb")
REGISTRY = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tcb-dev/registry/usr/bin/docker-registry"
ROUNDS = 2


def run(*command: str, **env: str) -> str:
    return subprocess.run(command, cwd=ROOT / "examples", env=os.environ | env, check=True, stdout=subprocess.PIPE, text=True).stdout


def timed(*command: str, **env: str) -> float:
    start = time.monotonic()
    run(*command, **env)
    return time.monotonic() - start


def measure(work: str, repository: str, build: list[str]) -> None:
    caches = {"registry": repository, "folder": work + "/layout"}
    for cache in caches.values():
        tag = run(TCB, "build", "llvm", *build, "--cache", cache, "--push").strip()
    published = repository + ":" + tag.removeprefix("tcb-").replace(":", "-")
    session = (TCB, "pass", "debug", "count.cpp", "two.ll", "--batch", "--toolchain")
    times: dict[str, list[float]] = {name: [] for name in ("docker pull", "warm session", *caches)}
    engine = {"DOCKER_HOST": f"unix://{work}/socket"}
    for turn in range(ROUNDS):
        for name, cache in caches.items():
            own = {**engine, "TCB_CACHE_DIR": f"{work}/{name}{turn}"}
            times[name].append(timed(*session, tag, "--cache", cache, **own))
            times["warm session"].append(timed(*session, tag, **own))
            run("docker", "rmi", tag, **engine)
        times["docker pull"].append(timed("docker", "pull", published, **engine))
        run("docker", "rmi", published, **engine)
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    for name, seconds in medians.items():
        print(f"{name:14} {seconds:6.1f} s")
    for name in caches:
        print(f"{name}_ratio {medians[name] / (medians['docker pull'] + medians['warm session']):.2f}")


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with tempfile.TemporaryDirectory(dir="/var/tmp") as work:
        Path(work, "registry.yml").write_text(
            f"version: 0.1\nhttp: {{addr: '{address}'}}\nstorage: {{filesystem: {{rootdirectory: {work}/blobs}}}}\n"
        )
        Path(work, "daemon.json").write_text("{}")
        dockerd = f"""dockerd --host unix://{work}/socket --config-file {work}/daemon.json --data-root {work}/data --exec-root {work}/run
            --pidfile {work}/pid --containerd-namespace tcb-bench --containerd-plugins-namespace tcb-bench-plugins
            --iptables=false --ip6tables=false --bridge=none --ip-forward=false --ip-masq=false""".split()
        commands = ([str(REGISTRY), "serve", work + "/registry.yml"], dockerd)
        daemons = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for command in commands]
        try:
            time.sleep(3)
            measure(work, address + "/tcb", sys.argv[1:] or ["--version", "11", "--debug"])
        finally:
            for daemon in daemons:
                daemon.terminate()
                daemon.wait()


main()
