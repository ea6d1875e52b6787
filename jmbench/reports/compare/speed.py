"""How the time of a case changed, and what would make that change misleading."""

import math
from collections.abc import Callable, Sequence
from statistics import geometric_mean, median
from typing import NamedTuple

from jmbench.record import MOST_DISTURBANCE, TILE, Record
from jmbench.reports.cases import has_real_time, is_usable, process_times, round_ratios
from jmbench.reports.compare.control import Controls
from jmbench.reports.compare.pairing import Case
from jmbench.reports.compare.verdict import Change, estimate_change, fastest_stretch, paired_change

PLAIN, PAIRED = "median", "paired"

Runs = list[list[Record]]


class Speed(NamedTuple):
    plain: Change
    judged: Change  # relative to the peer, if there is one
    basis: str
    processes: tuple[int, int]
    doubt: str | None  # why the interval is not to be believed


def speed_of(base: Case, new: Case, controls: Controls, threshold: float) -> Speed:
    before, after = base.record, new.record
    if after.base and after.base.get("round_medians_ms") == before.round_medians_ms:
        ratios = [median(process) for process in round_ratios(after, before)]
        if ratios:
            change = paired_change(process_times(before), ratios)
            return Speed(change, change, PAIRED, (len(ratios),) * 2, _paired_doubt(before, after))
    sides = [_usable_runs(base), _usable_runs(new)]
    sides[0] = sides[0][fastest_stretch(_by_run(sides[0], process_times))]
    times, relative = (
        [_by_run(runs, values) for runs in sides]
        for values in (process_times, controls.relative_times)
    )
    judged = plain = estimate_change(*times)
    basis = PLAIN
    if controls.peer and all(relative):
        basis, judged = controls.peer, estimate_change(*relative)
    processes = (sum(map(len, times[0])), sum(map(len, times[1])))
    doubt = _loop_doubt(sides) or _doubt(sides[0][-1][-1], sides[1][-1][-1])
    if controls.allows_yardstick:
        doubt = doubt or _machine_doubt(sides, plain, threshold)
    return Speed(plain, judged, basis, processes, doubt)


def _usable_runs(case: Case) -> Runs:
    """Those that timed it, less the disturbed ones unless there are no others."""
    timed = [list(filter(has_real_time, each.records)) for each in case.runs]
    calm = [[record for record in records if not _is_disturbed(record)] for records in timed]
    return list(filter(None, calm)) or list(filter(None, timed))


def _by_run(runs: Runs, values: Callable[[Record], list[float]]) -> Sequence[list[float]]:
    return list(filter(None, ([value for each in run for value in values(each)] for run in runs)))


def _is_disturbed(record: Record) -> bool:
    return (record.disturbance or 0) > MOST_DISTURBANCE


def _doubt(base: Record, new: Record) -> str | None:
    if _is_disturbed(new) or _is_disturbed(base):
        return _disturbance("new run", new) if _is_disturbed(new) else _disturbance("base", base)
    return _clocks(base.clock, new.clock)


def _loop_doubt(sides: list[Runs]) -> str | None:
    """The work in a launch of `tiles` depends on jmbench's version and on the compute units."""
    work = [_work(each) for runs in sides for run in runs for each in run if each.op == TILE]
    if work and not math.isclose(min(work), max(work), rel_tol=0.01):
        return "the loops differ in length, so compare their rates and not their times"
    return None


def _work(loop: Record) -> float:
    """Of one launch, in whatever unit its figure has."""
    rate = loop.tflops or loop.gbps or 1 / (loop.latency_ns or math.inf)
    return rate * (loop.ms_per_iteration or 0)


def _machine_doubt(sides: list[Runs], change: Change, threshold: float) -> str | None:
    """A verdict must also stand with the change in the machine's own speed divided out."""
    name = sides[1][-1][-1].yardstick
    like = ([each for run in runs for each in run if each.yardstick == name] for runs in sides)
    then, now = (
        [g for r in side for g in r.yardstick_gflops or [] if is_usable(g)] for side in like
    )
    if not (then and now):
        return None
    slowing = geometric_mean(then) / geometric_mean(now)
    steadied = change._replace(low=change.low / slowing, high=change.high / slowing)
    if change.verdict(threshold) in ("unsure", steadied.verdict(threshold)):
        return None
    return f"the machine's own speed changed: the yardstick took {slowing:.2f}x as long"


def _paired_doubt(base: Record, new: Record) -> str | None:
    """What disturbs both sides alike cancels."""
    excess = (new.disturbance or 0) - (base.disturbance or 0)
    if abs(excess) > MOST_DISTURBANCE:
        return _disturbance("new run", new) if excess > 0 else _disturbance("base", base)
    return _clocks(base.round_clock, new.round_clock)


def _disturbance(side: str, record: Record) -> str:
    cause = record.disturbed_by or "something"
    return f"{cause} kept a thread of the {side} off its core {record.disturbance:.0%} of the time"


def _clocks(base: str | None, new: str | None) -> str | None:
    if base and new and base != new:
        return f"the base was timed by the {base}'s clock, and the new run by the {new}'s"
    return None
