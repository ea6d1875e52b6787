"""How long this process's threads wanted a core and had none, by the kernel's own accounts."""

import contextlib
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

PROC, CGROUPS = Path("/proc"), Path("/sys/fs/cgroup")
RUN_QUEUE, STEAL, QUOTA = "other work on this machine", "the hypervisor", "a CPU quota"
STEAL_COLUMN = 8

Waits = dict[tuple[str, str], float]  # seconds so far, by cause and by thread, core or cgroup


class Disturbance:
    """Adds up the waits during one contender's turns."""

    def __init__(self) -> None:
        self._waits: Waits = defaultdict(float)
        self._seconds = 0.0

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        start, before = time.perf_counter(), read_waits()
        yield
        for key, seconds in read_waits().items():
            self._waits[key] += seconds - before.get(key, seconds)
        self._seconds += time.perf_counter() - start

    def worst(self) -> tuple[float, str] | None:
        """The longest wait's share of the time, and its cause: all wait for the last thread."""
        if not self._waits:
            return None
        (cause, _), seconds = max(self._waits.items(), key=lambda item: item[1])
        return round(min(seconds / self._seconds, 1), 4), cause


def read_waits() -> Waits:
    waits = {}
    for task in (PROC / "self/task").iterdir():
        if fields := _text(task / "schedstat").split():
            waits[RUN_QUEUE, task.name] = int(fields[1]) / 1e9
    cores = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    lines = (line.split() for line in _text(PROC / "stat").splitlines())
    if ticks := [int(fields[STEAL_COLUMN]) for fields in lines if fields[0] in cores]:
        # A mean, because one core's count moves in steps of 10 ms.
        waits[STEAL, ""] = sum(ticks) / len(ticks) / os.sysconf("SC_CLK_TCK")
    for folder in _cpu_cgroups():
        if found := re.search(r"^throttled_(usec|time) (\d+)", _text(folder / "cpu.stat"), re.M):
            per_second = 1e6 if found[1] == "usec" else 1e9
            waits[QUOTA, str(folder)] = int(found[2]) / per_second / len(cores)
    return waits


def _cpu_cgroups() -> Iterator[Path]:
    """Ours and those above it, in either version's tree: any of them may hold the quota."""
    for line in _text(PROC / "self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (CGROUPS / controllers / each for each in (own, *own.parents))


def _text(path: Path) -> str:
    """Empty if the thread has just ended, or this kernel keeps no such account."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
