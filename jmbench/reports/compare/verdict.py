"""Whether two sets of timings differ by more than their noise. docs/compare.md has the method.

Samples within a process agree far better than processes do, and processes within a run better
than runs do. So the unit of evidence is a process, and in a history a run. All of it is done on
logarithms, where a ratio is a difference.
"""

import itertools
import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from jmbench.intervals import exp, t_quantile

Timings = Sequence[Sequence[float]]  # for each run, oldest first: each process's median

CONFIDENCE = 0.99  # of each end of the interval
HISTORY_LENGTH = 10
ENOUGH_TO_LEND_NOISE = 5
ASSUMED_NOISE = 0.12  # the deviation of a process, where there are too few to measure it


class Change(NamedTuple):
    """The ratio is new time over base time; low and high are its interval."""

    base: float
    new: float
    low: float
    high: float

    @property
    def ratio(self) -> float:
        return self.new / self.base

    def verdict(self, threshold: float) -> str:
        limit = 1 + threshold
        if self.low > limit:
            return "slower"
        if self.high < 1 / limit:
            return "faster"
        return "same" if 1 / limit <= self.low and self.high <= limit else "unsure"


class _Error(NamedTuple):
    """The variance of a mean, and the degrees of freedom that it is known with."""

    variance: float
    freedom: float


def estimate_change(base: Timings, new: Timings) -> Change:
    before, after = ([_logs(run) for run in side] for side in (base, new))
    if len(before) >= ENOUGH_TO_LEND_NOISE:
        levels = [fmean(run) for run in before]
        # Steps from run to run, less their mean: a steady creep is no noise.
        steps = [(b - a) / math.sqrt(2) for a, b in itertools.pairwise(levels)]
        noise, freedom = _variance(steps), len(steps) - 1
        values = [value for run in after for value in run]
        margin = _margin(_Error(noise / len(levels) + noise / len(after), freedom))
        if len(values) > 1:  # its own processes may differ by more than the history's runs
            margin = max(margin, _margin(_Error(noise / len(levels), freedom), _error(values)))
    else:
        levels, values = ([value for run in side for value in run] for side in (before, after))
        margin = _margin(*_errors(levels, values))
    return _change(fmean(levels), fmean(values), margin)


def paired_change(base: Sequence[float], ratios: Sequence[float]) -> Change:
    """From each process's time in the base, and its partner's ratio to it."""
    shifts, level = _logs(ratios), fmean(_logs(base))
    error = _error(shifts) if len(shifts) > 1 else _Error(2 * ASSUMED_NOISE**2, math.inf)
    return _change(level, level + fmean(shifts), _margin(error))


def fastest_stretch(runs: Timings) -> slice:
    """The runs of a history that serve as its base. The latest would follow a creep for ever."""
    levels = [fmean(_logs(run)) for run in runs]
    starts = range(max(len(runs) - HISTORY_LENGTH, 0) + 1)
    start = min(reversed(starts), key=lambda i: sum(levels[i : i + HISTORY_LENGTH]))
    return slice(start, start + HISTORY_LENGTH)


def _errors(*sides: list[float]) -> list[_Error]:
    lone, other = sorted(sides, key=len)
    if len(lone) > 1:
        return [_error(lone), _error(other)]
    scale = 1 + 1 / len(other)
    if len(other) >= ENOUGH_TO_LEND_NOISE:
        return [_Error(_variance(other) * scale, len(other) - 1)]
    return [_Error(max(_variance(other), ASSUMED_NOISE**2) * scale, math.inf)]


def _error(values: list[float]) -> _Error:
    return _Error(_variance(values) / len(values), len(values) - 1)


def _variance(values: list[float]) -> float:
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values) / max(1, len(values) - 1)


def _margin(*errors: _Error) -> float:
    """Half of Welch's interval."""
    if not (variance := sum(error.variance for error in errors)):
        return 0.0
    doubt = sum((error.variance / variance) ** 2 / error.freedom for error in errors)
    return t_quantile(CONFIDENCE, 1 / max(doubt, 1e-6)) * math.sqrt(variance)


def _change(before: float, after: float, margin: float) -> Change:
    return Change(*map(exp, (before, after, after - before - margin, after - before + margin)))


def _logs(values: Sequence[float]) -> list[float]:
    return [math.log(value) for value in values]
