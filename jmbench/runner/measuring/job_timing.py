"""Times the cases of one job in the same rounds as the ceilings that they are set against."""

import functools
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from jmbench.backends.discovery import backend_for
from jmbench.contender import Sample
from jmbench.runner.case import Case
from jmbench.runner.measuring.ceilings import ComputeCeilings
from jmbench.runner.measuring.statistics import StopRule
from jmbench.runner.measuring.timer import Stopwatch, Timer
from jmbench.runner.measuring.yardstick import Yardstick
from jmbench.runner.options import Options

EMULATED_SHARE = 0.1  # of the time budget, for a speed that means nothing
HOST, DEVICE = "host", "device"


@dataclass(frozen=True)
class TimedCase:
    case: Case
    sample: Callable[[int, bool], Sample | None]  # as a Contender's, but None after a fault

    def stopwatch(self) -> Stopwatch:
        cold = self.case.cache == "cold"
        device = self.case.target.device
        pool = (self.case.peer or "sycl") if device.kind == "cpu" else None
        return Stopwatch(
            lambda iterations: self.sample(iterations, cold),
            pool,
            cold,
            ramps_up=device.is_intel_gpu,
        )


def time_cases(
    timed: Sequence[TimedCase],
    options: Options,
    ceilings: ComputeCeilings,
    after_warm_up: Callable[[], None],
    hand_over: Callable[[bool], bool],
) -> list[dict[str, Any]]:
    """The fields that timing adds to each case's record."""
    cases = [each.case for each in timed]
    is_emulated = all(case.target.emulate and not case.peer for case in cases)
    budget_s = options.min_time * (EMULATED_SHARE if is_emulated else 1)
    timer = Timer(StopRule(budget_s), options.iterations, hand_over if options.against else None)
    stopwatches = [each.stopwatch() for each in timed]
    yardstick, references = None, ceilings.stopwatches
    is_on_cpu = any(stopwatch.thread_pool for stopwatch in stopwatches)
    if is_on_cpu and options.repeat > 1 and not options.against:
        yardstick = Yardstick()
        references = [yardstick.stopwatch, *references]
    timer.wait_for_round(wants_more=True)  # until the other side, if any, has done its checking
    for stopwatch in (*references, *stopwatches):
        timer.warm_up(stopwatch)
    after_warm_up()
    timer.measure([*references, *stopwatches])
    if yardstick:
        yardstick.close()

    conditions = functools.cache(lambda device: backend_for(device).conditions())
    pairs = list(zip(cases, stopwatches, strict=True))
    # A ratio needs one clock, and the host's is the one that every contender has.
    on_host_clock = {case.target.device for case, each in pairs if clock_of(each) == HOST}

    def figures(case: Case, stopwatch: Stopwatch) -> dict[str, Any]:
        clock_mhz, throttling = conditions(case.target.device)
        round_clock = HOST if case.target.device in on_host_clock else DEVICE
        share, cause = stopwatch.disturbance.worst() or (None, None)
        fields = {
            "samples_ms": stopwatch.samples_ms,
            "clock": clock_of(stopwatch),
            "round_medians_ms": [round_medians(stopwatch, round_clock)],
            "round_clock": round_clock,
            "disturbance": share,
            "disturbed_by": cause,
            "iterations": stopwatch.iterations,
            "wall_ms": stopwatch.wall_ms / stopwatch.iterations,
            "stopped_by": stopwatch.stopped_by,
            "peak_tflops": ceilings.tflops(case),
            "clock_mhz": clock_mhz,
            "throttling": throttling,
        }
        if yardstick and stopwatch.thread_pool:
            fields |= {"yardstick": yardstick.name, "yardstick_gflops": [yardstick.gflops()]}
        return fields

    return [{} if each.stopped_by == "fault" else figures(case, each) for case, each in pairs]


def clock_of(stopwatch: Stopwatch) -> str:
    """A contender that has no device clock, or whose clock failed, gives the host's time twice."""
    by_host = [sample.ms == sample.wall_ms for turn in stopwatch.turns for sample in turn]
    return HOST if 2 * sum(by_host) > len(by_host) else DEVICE


def round_medians(stopwatch: Stopwatch, clock: str) -> list[float]:
    turns = ([s.wall_ms if clock == HOST else s.ms for s in turn] for turn in stopwatch.turns)
    return [float(f"{statistics.median(turn):.6g}") for turn in turns if turn]
