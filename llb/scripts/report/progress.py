"""Tell tcb how far a build is."""

import re
import subprocess
import time

import ninjafile

STATUS_PREFIX = "[ninja] "
STATUS = re.compile(re.escape(STATUS_PREFIX) + "(.*)")
# What a unit costs beyond its size, and what a statement that is no unit costs, in bytes of source.
UNIT_WEIGHT, OTHER_WEIGHT, HEADER_WEIGHT = 40_000, 30_000, 500_000


def say(text: str) -> None:
    print(f"progress: {text}", flush=True)


def weight(edge: ninjafile.Edge) -> int:
    if edge.variables.get("KIND") == "header":
        return HEADER_WEIGHT
    return int(edge.variables["BYTES"]) + UNIT_WEIGHT if "BYTES" in edge.variables else OTHER_WEIGHT


class Progress:
    """Counts files, and predicts the time left from the bytes of source compiled so far."""

    def __init__(self, edges: list[ninjafile.Edge]) -> None:
        self.units = {e.outputs[0]: e for e in edges if e.rule == "tcb_compile"}
        dry = subprocess.run(["ninja", "-f", "fast.ninja", "-n"], stdout=subprocess.PIPE, text=True, errors="replace")
        self.pending = STATUS.findall(dry.stdout)
        self.files = sum(map(self.files_in, self.units))
        self.files_done = self.files - sum(map(self.files_in, self.pending))
        self.work, self.work_done = sum(map(self.work_in, self.pending)), 0
        self.start = time.monotonic()
        if self.files_done:
            print(f"note: resuming with {self.files_done} of {self.files} files compiled")
        say(f"{self.files_done} of {self.files} files")

    def files_in(self, name: str) -> int:
        return int(self.units[name].variables.get("FILES", 0)) if name in self.units else 0

    def work_in(self, name: str) -> int:
        return weight(self.units[name]) if name in self.units else OTHER_WEIGHT

    def finished(self, name: str) -> None:
        self.files_done += self.files_in(name)
        self.work_done += self.work_in(name)
        left = (time.monotonic() - self.start) * max(0, self.work - self.work_done) / self.work_done
        estimate = f"about {left / 60:.0f} min left" if left > 90 else f"about {left:.0f} s left"
        say(f"{self.files_done} of {self.files} files, {estimate}")
