"""Samples contenders in alternating rounds, so that a drifting machine treats them alike."""

import collections
import contextlib
import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jmbench.contender import Sample
from jmbench.runner.measuring.statistics import StopRule

SAMPLE_MS = 2.0  # quick kernels run this long for one sample
TURN_S = 0.05
LEAD_IN_S = 0.005
WARM_UP_S = 0.2
LONGEST_SETTLING_S = 0.5


@dataclass
class Stopwatch:
    """One contender's part in the rounds. `sample` gives None once it has dropped out."""

    sample: Callable[[int], Sample | None]
    thread_pool: str | None = None  # whose threads it runs on, if it runs on the CPU
    cold: bool = False
    is_reference: bool = False  # takes one sample a round, for as long as the others run

    samples_ms: list[float] = field(default_factory=list)
    iterations: int = 0
    wall_ms: float = 0.0
    spent_s: float = 0.0
    rounds: int = 0
    estimate_ms: float = 0.0
    stopped_by: str | None = None


class Timer:
    def __init__(self, rule: StopRule, iterations: int | None = None) -> None:
        self._rule, self._iterations = rule, iterations
        self._busy_pool: str | None = "unknown"

    def warm_up(self, watch: Stopwatch) -> None:
        """By time, not count. It also finds how many iterations make a sample."""
        self._hand_over(watch)
        end = time.perf_counter() + min(WARM_UP_S, self._rule.budget_s / 4)
        while sample := watch.sample(self._per_sample(watch)):
            watch.estimate_ms = max(sample.ms, 1e-4)
            if time.perf_counter() >= end or watch.is_reference:
                return
        watch.stopped_by = "fault"

    def measure(self, watches: Sequence[Stopwatch]) -> None:
        order = collections.deque(watch for watch in watches if not watch.is_reference)
        references = [watch for watch in watches if watch.is_reference]
        while running := [watch for watch in order if not watch.stopped_by]:
            for watch in (*references, *order):
                if not watch.stopped_by:
                    self._take_turn(watch)
            order.rotate(-1)  # a GPU at its power limit is faster for whichever goes first
            # One that is sure runs on while another is not, so that both see the same drift.
            running = [watch for watch in running if not watch.stopped_by]
            if not self._iterations and all(self._is_tight(watch) for watch in running):
                for watch in running:
                    watch.stopped_by = "interval"

    def _take_turn(self, watch: Stopwatch) -> None:
        self._hand_over(watch)
        if not watch.cold and watch.estimate_ms < 4e3 * TURN_S:
            # Wakes its threads, and brings back what the others pushed out of the caches.
            watch.sample(math.ceil(LEAD_IN_S * 1e3 / watch.estimate_ms))
        watch.rounds += 1
        start = time.perf_counter()
        turn_s = 0.0 if watch.is_reference else min(TURN_S, self._rule.budget_s / 10)
        quota = math.inf
        if self._iterations and not watch.is_reference:
            share = math.ceil(self._iterations * watch.rounds / self._rule.least_rounds)
            turn_s, quota = math.inf, min(share, self._iterations)
        while watch.iterations < quota:
            count = int(min(self._per_sample(watch), quota - watch.iterations))
            if (sample := watch.sample(count)) is None:
                watch.stopped_by = "fault"
                return
            watch.samples_ms.append(float(f"{sample.ms:.6g}"))
            watch.iterations += count
            watch.wall_ms += sample.wall_ms * count
            if time.perf_counter() - start >= turn_s:
                break
        watch.spent_s += time.perf_counter() - start
        if watch.is_reference:
            return
        if self._iterations:
            watch.stopped_by = "iterations" if watch.iterations == self._iterations else None
        elif self._rule.is_over_budget(watch.samples_ms, watch.spent_s):
            watch.stopped_by = "interval" if self._is_tight(watch) else "budget"

    def _is_tight(self, watch: Stopwatch) -> bool:
        return self._rule.is_tight(watch.samples_ms, watch.rounds)

    def _per_sample(self, watch: Stopwatch) -> int:
        if watch.cold or not watch.estimate_ms:
            return 1
        return min(max(round(SAMPLE_MS / watch.estimate_ms), 1), 1000)

    def _hand_over(self, watch: Stopwatch) -> None:
        if watch.thread_pool and watch.thread_pool != self._busy_pool:
            wait_for_idle_threads()
        self._busy_pool = watch.thread_pool


def wait_for_idle_threads() -> None:
    """A library's threads spin on after a call, OpenBLAS's for 80 ms, and slow the next."""
    end, quiet_looks = time.perf_counter() + LONGEST_SETTLING_S, 0
    while quiet_looks < 3 and time.perf_counter() < end:
        time.sleep(0.001)
        quiet_looks = 0 if _other_threads_are_running() else quiet_looks + 1


def _other_threads_are_running() -> bool:
    """By their states: their CPU time moves only at ticks, which may be 10 ms apart."""
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):  # it has just ended
            state = (task / "stat").read_bytes().rpartition(b")")[2].split()[0]
            if state == b"R" and int(task.name) != threading.get_native_id():
                return True
    return False
