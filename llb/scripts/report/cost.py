"""Measure what a build cost, and predict its time on more cores."""

import heapq
import os
import threading
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import ninjafile
from ninjafile import Edge


class Meter:
    """CPU time, and the peak of the resident memory of all the container's processes together."""

    def __init__(self) -> None:
        self.peak = 0
        threading.Thread(target=self.sample, daemon=True).start()

    def sample(self) -> None:
        while True:
            pages = 0
            for file in Path("/proc").glob("[0-9]*/statm"):
                with suppress(OSError):
                    pages += int(file.read_text().split()[1])
            self.peak = max(self.peak, pages * os.sysconf("SC_PAGE_SIZE"))
            time.sleep(0.25)

    def read(self) -> dict[str, float]:
        return {"cpu_seconds": round(sum(os.times()[:4]), 1), "peak_memory": self.peak}


def simulate(edges: list[Edge], seconds: dict[Edge, float], cores: int) -> float:
    """The time that ninja needs if it starts ready statements in the order of its file."""
    maker = ninjafile.makers(edges)
    position = {edge: i for i, edge in enumerate(edges)}
    waits_for = [{position[maker[path]] for path in edge.needs() if path in maker} for edge in edges]
    frees = defaultdict(list)
    for i, needed in enumerate(waits_for):
        for j in needed:
            frees[j].append(i)
    ready = [i for i, needed in enumerate(waits_for) if not needed]
    running: list[tuple[float, int]] = []
    now = 0.0
    while ready or running:
        while ready and len(running) < cores:
            i = heapq.heappop(ready)
            heapq.heappush(running, (now + seconds.get(edges[i], 0), i))
        now, done = heapq.heappop(running)
        for i in frees[done]:
            waits_for[i].remove(done)
            if not waits_for[i]:
                heapq.heappush(ready, i)
    return round(now, 1)


def predict(edges: list[Edge]) -> dict[str, float]:
    maker = ninjafile.makers(edges)
    seconds = {}
    for line in Path("tcb/.ninja_log").read_text().splitlines()[1:]:
        fields = line.split("\t")
        if len(fields) == 5 and fields[3] in maker:  # A killed ninja may leave half a line.
            seconds[maker[fields[3]]] = (int(fields[1]) - int(fields[0])) / 1000
    return {
        "critical_path_seconds": simulate(edges, seconds, len(edges)),
        "seconds_on_16_cores": simulate(edges, seconds, 16),
        "seconds_on_64_cores": simulate(edges, seconds, 64),
    }
