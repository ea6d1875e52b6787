"""Samples contenders in alternating rounds, so that a drifting machine treats them alike."""

import contextlib
import itertools
import math
import statistics
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jmbench.contender import Sample
from jmbench.runner.measuring.disturbance import Disturbance
from jmbench.runner.measuring.statistics import StopRule

SAMPLE_MS = 2.0  # quick kernels run this long for one sample
TURN_S = 0.05
LEAD_IN_S = 0.005
WARM_UP_S = 0.2
MOST_WARM_UPS = 40  # times that, for a clock that ramps: Battlemage's is reported to need 8 s
SETTLED = 0.01  # between the medians of two stretches of a warm-up
LONGEST_SETTLING_S = 0.5
QUIET_LOOKS = 3  # in a row, a millisecond apart, before other threads count as idle
MOST_PER_SAMPLE = 1000  # iterations
LEAST_ESTIMATE_MS = 1e-4  # a clock may read zero
LONGEST_LED_IN_MS = 200.0  # a slower kernel gains nothing from a lead-in
# A warm-up and a turn take at most these parts of a case's budget.
WARM_UP_SHARE, TURN_SHARE = 0.25, 0.1


@dataclass
class Stopwatch:
    """One contender's part in the rounds. `sample` gives None once it has dropped out."""

    sample: Callable[[int], Sample | None]
    thread_pool: str | None = None  # whose threads it runs on, if it runs on the CPU
    cold: bool = False
    is_reference: bool = False  # takes one sample a round, for as long as the others run
    ramps_up: bool = False  # its device takes seconds to reach a steady clock

    samples_ms: list[float] = field(default_factory=list)
    turns: list[list[Sample]] = field(default_factory=list)
    disturbance: Disturbance = field(default_factory=Disturbance)
    iterations: int = 0
    wall_ms: float = 0.0
    spent_s: float = 0.0
    estimate_ms: float = 0.0
    stopped_by: str | None = None

    @property
    def rounds(self) -> int:
        return len(self.turns)


class Timer:
    def __init__(
        self,
        rule: StopRule,
        iterations: int | None = None,
        hand_over: Callable[[bool], bool] | None = None,
    ) -> None:
        """`hand_over` gives another jmbench a round, and says whether it wants more of them."""
        self._rule, self._iterations, self._hand_over = rule, iterations, hand_over
        self._busy_pool: str | None = "unknown"

    def warm_up(self, stopwatch: Stopwatch) -> None:
        """By time, not count. It also finds how many iterations make a sample."""
        self._wait_for_other_pools(stopwatch)
        start, first_s = time.perf_counter(), min(WARM_UP_S, self._rule.budget_s * WARM_UP_SHARE)
        ms = self._run_until(stopwatch, start + first_s)
        # Each stretch is as long as all before it, so that a slow ramp shows too.
        last = start + first_s * MOST_WARM_UPS
        while ms and stopwatch.ramps_up and (now := time.perf_counter()) < last:
            before, ms = ms, self._run_until(stopwatch, min(2 * now - start, last))
            if ms and abs(ms - before) <= SETTLED * before:
                return

    def measure(self, stopwatches: Sequence[Stopwatch]) -> None:
        timed = [stopwatch for stopwatch in stopwatches if not stopwatch.is_reference]
        references = [stopwatch for stopwatch in stopwatches if stopwatch.is_reference]
        orders = balanced_orders(len(timed))
        while self.wait_for_round(self._wants_more(timed)):
            for stopwatch in (*references, *(timed[index] for index in next(orders))):
                if not stopwatch.stopped_by:
                    self._wait_for_other_pools(stopwatch)
                    watching = stopwatch.disturbance.watching
                    with watching() if stopwatch.thread_pool else contextlib.nullcontext():
                        self._take_turn(stopwatch)
        for stopwatch in timed:
            stopwatch.stopped_by = stopwatch.stopped_by or "interval"

    def wait_for_round(self, wants_more: bool) -> bool:
        """Whether there is to be another."""
        if self._hand_over is None:
            return wants_more
        wait_for_idle_threads()
        return self._hand_over(wants_more) or wants_more

    def _run_until(self, stopwatch: Stopwatch, end: float) -> float | None:
        """The median time; None if it has dropped out."""
        times = []
        while sample := stopwatch.sample(self._per_sample(stopwatch)):
            stopwatch.estimate_ms = max(sample.ms, LEAST_ESTIMATE_MS)
            times.append(stopwatch.estimate_ms)
            if time.perf_counter() >= end or stopwatch.is_reference:
                return statistics.median(times)
        stopwatch.stopped_by = "fault"
        return None

    def _wants_more(self, stopwatches: Iterable[Stopwatch]) -> bool:
        """One that is sure runs on while another is not, so that both see the same drift."""
        running = (stopwatch for stopwatch in stopwatches if not stopwatch.stopped_by)
        return any(self._iterations or not self._is_tight(stopwatch) for stopwatch in running)

    def _take_turn(self, stopwatch: Stopwatch) -> None:
        if not stopwatch.cold and stopwatch.estimate_ms < LONGEST_LED_IN_MS:
            # Wakes its threads, and brings back what the others pushed out of the caches.
            stopwatch.sample(math.ceil(LEAD_IN_S * 1e3 / stopwatch.estimate_ms))
        stopwatch.turns.append([])
        start = time.perf_counter()
        turn_s = 0.0 if stopwatch.is_reference else min(TURN_S, self._rule.budget_s * TURN_SHARE)
        quota = math.inf
        if self._iterations and not stopwatch.is_reference:
            share = math.ceil(self._iterations * stopwatch.rounds / self._rule.least_rounds)
            turn_s, quota = math.inf, min(share, self._iterations)
        while stopwatch.iterations < quota:
            count = int(min(self._per_sample(stopwatch), quota - stopwatch.iterations))
            if (sample := stopwatch.sample(count)) is None:
                stopwatch.stopped_by = "fault"
                return
            stopwatch.samples_ms.append(float(f"{sample.ms:.6g}"))
            stopwatch.turns[-1].append(sample)
            stopwatch.iterations += count
            stopwatch.wall_ms += sample.wall_ms * count
            if time.perf_counter() - start >= turn_s:
                break
        stopwatch.spent_s += time.perf_counter() - start
        if stopwatch.is_reference:
            return
        if self._iterations:
            stopwatch.stopped_by = (
                "iterations" if stopwatch.iterations == self._iterations else None
            )
        elif self._rule.is_over_budget(stopwatch.samples_ms, stopwatch.spent_s):
            stopwatch.stopped_by = "interval" if self._is_tight(stopwatch) else "budget"

    def _is_tight(self, stopwatch: Stopwatch) -> bool:
        return self._rule.is_tight(stopwatch.samples_ms, stopwatch.rounds)

    def _per_sample(self, stopwatch: Stopwatch) -> int:
        if stopwatch.cold or not stopwatch.estimate_ms:
            return 1
        return min(max(round(SAMPLE_MS / stopwatch.estimate_ms), 1), MOST_PER_SAMPLE)

    def _wait_for_other_pools(self, stopwatch: Stopwatch) -> None:
        if stopwatch.thread_pool and stopwatch.thread_pool != self._busy_pool:
            wait_for_idle_threads()
        self._busy_pool = stopwatch.thread_pool


def balanced_orders(count: int) -> Iterator[list[int]]:
    """A Williams design: each takes every place, and follows each of the others, equally often.

    A GPU at its power limit is faster for whichever goes first, or follows one that draws less.
    """
    zigzag = [(place + 1) // 2 if place % 2 else -place // 2 for place in range(count)]
    for shift in itertools.count():
        order = [(each + shift) % count for each in zigzag]
        yield order
        if count % 2:
            yield order[::-1]


def wait_for_idle_threads() -> None:
    """A library's threads spin on after a call, OpenBLAS's for 80 ms, and slow the next."""
    end, quiet_looks = time.perf_counter() + LONGEST_SETTLING_S, 0
    while quiet_looks < QUIET_LOOKS and time.perf_counter() < end:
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
