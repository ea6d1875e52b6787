"""Whether two sets of timings differ by more than their noise. docs/compare.md has the method.

Samples within a process agree far better than processes do, and processes within a run better
than runs do. So the unit of evidence is a process's median, and a history adds the runs' spread.
All of it is done on logarithms, where a ratio is a difference.
"""

import math
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

Timings = Sequence[Sequence[float]]  # for each run, oldest first: each process's median

HISTORY_LENGTH = 10
ASSUMED_NOISE = 0.12  # the deviation of a process, where there are too few to measure it
ENOUGH_TO_LEND_NOISE = 5
LEAST_NOISE = 0.002  # a coarse clock can make every process read the same
OUTLIER_DEVIATIONS = 3
MAD_TO_DEVIATION = 1.4826
T_975 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)


class Change(NamedTuple):
    """The ratio is new time over base time; low and high are its 95% interval."""

    base: float
    new: float
    low: float
    high: float

    @property
    def ratio(self) -> float:
        return self.new / self.base

    def reaching(self, ratio: float) -> "Change":
        return self._replace(low=min(self.low, ratio), high=max(self.high, ratio))

    def verdict(self, threshold: float) -> str:
        limit = 1 + threshold
        if self.low > limit:
            return "slower"
        if self.high < 1 / limit:
            return "faster"
        return "same" if 1 / limit <= self.low and self.high <= limit else "unsure"


class _Level(NamedTuple):
    """The mean of `size` values that each have `variance`, known with `freedom` degrees."""

    mean: float
    variance: float
    size: int
    freedom: float


def estimate_change(base: Timings, new: Timings) -> Change:
    sides = [
        [[math.log(ms) for ms in run] for run in side[-HISTORY_LENGTH:]] for side in (base, new)
    ]
    before, after = (_level([value for run in side for value in run]) for side in sides)
    margin = _margin(before, after)
    if max(map(len, sides)) >= ENOUGH_TO_LEND_NOISE:
        by_run = (_level([_level(run).mean for run in side]) for side in sides)
        margin = max(margin, _margin(*by_run))
    shift = after.mean - before.mean
    return Change(*map(_exp, (before.mean, after.mean, shift - margin, shift + margin)))


def t_quantile(freedom: float) -> float:
    """Student's t for a two-sided 95% interval, erring on the wide side."""
    if freedom < len(T_975) + 1:
        return T_975[max(1, int(freedom + 1e-9)) - 1]
    return 1.96 + 2.7 / freedom


def _level(values: list[float]) -> _Level:
    values = _without_outliers(values)
    mean, count = fmean(values), len(values)
    variance = sum((value - mean) ** 2 for value in values) / max(1, count - 1)
    return _Level(mean, max(variance, LEAST_NOISE**2), count, count - 1)


def _without_outliers(values: list[float]) -> list[float]:
    """Pulls in a process that something disturbed, so that it cannot hide a change."""
    if len(values) < ENOUGH_TO_LEND_NOISE:
        return values
    middle = median(values)
    deviation = MAD_TO_DEVIATION * median(abs(value - middle) for value in values)
    reach = max(OUTLIER_DEVIATIONS * deviation, ASSUMED_NOISE)
    return [min(max(value, middle - reach), middle + reach) for value in values]


def _margin(a: _Level, b: _Level) -> float:
    """Half of Welch's interval for the difference of two means."""
    lone, other = sorted((a, b), key=lambda level: level.size)
    if lone.size == 1:
        scale = math.sqrt(1 + 1 / other.size)
        if other.size >= ENOUGH_TO_LEND_NOISE:
            return t_quantile(other.freedom) * math.sqrt(other.variance) * scale
        return t_quantile(math.inf) * max(ASSUMED_NOISE, math.sqrt(other.variance)) * scale
    parts = [(level.variance / level.size, level.freedom) for level in (a, b)]
    variance = sum(part for part, _ in parts)
    freedom = variance**2 / sum(part**2 / freedom for part, freedom in parts)
    return t_quantile(freedom) * math.sqrt(variance)


def _exp(logarithm: float) -> float:
    return math.exp(min(logarithm, 700))
