"""Confidence intervals, for the runner's figures and for the reports' ratios alike."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

Z_95 = 1.959964
FEWEST_FOR_AN_INTERVAL = 6


class Estimate(NamedTuple):
    """`low` and `high` are a 95% interval, or None if there are too few values to give one."""

    value: float
    low: float | None = None
    high: float | None = None


def median_of(values: Sequence[float]) -> Estimate:
    """The interval comes from order statistics, which assume no distribution."""
    ordered, count = sorted(values), len(values)
    median = statistics.median(ordered)
    if count < FEWEST_FOR_AN_INTERVAL:
        return Estimate(median)
    outside = math.floor((count - 1 - Z_95 * math.sqrt(count)) / 2)
    return Estimate(median, ordered[outside], ordered[-1 - outside])


def median_over(processes: Sequence[Sequence[float]]) -> Estimate:
    """Processes differ by more than the values within one let on, so they widen the interval."""
    pooled = median_of([value for process in processes for value in process])
    medians = [statistics.median(process) for process in processes]
    if len(medians) == 1 or min(medians) <= 0:
        return pooled
    logs = [math.log(median) for median in medians]
    margin = t_quantile(0.975, len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    low, high = (exp(statistics.fmean(logs) + each) for each in (-margin, margin))
    value = pooled.value
    return Estimate(value, min(low, pooled.low or value), max(high, pooled.high or value))


def t_quantile(probability: float, freedom: float) -> float:
    """Student's t, by Peizer and Pratt's approximation. Under two degrees it errs wide."""
    if freedom < 2:
        return math.tan(math.pi * (probability - 0.5))
    z = statistics.NormalDist().inv_cdf(probability)
    scale = (freedom - 5 / 6) / (freedom - 2 / 3 + 0.1 / freedom) ** 2
    return math.sqrt(freedom * math.expm1(z * z * scale))


def exp(logarithm: float) -> float:
    """Never overflows, whatever times a file holds."""
    return math.exp(min(logarithm, 700))
