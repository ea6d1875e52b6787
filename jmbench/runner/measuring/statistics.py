"""What a list of samples says, and when there are enough of them."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

TIGHT = 0.01  # half the interval's width, over the median
NOISY = 0.05
Z_95 = 1.959964


def median_interval(samples: Sequence[float]) -> tuple[float, float]:
    """The median's 95% interval from order statistics, which assumes no distribution."""
    ordered, count = sorted(samples), len(samples)
    outside = max(math.floor((count - Z_95 * math.sqrt(count)) / 2), 0)
    return ordered[outside], ordered[-1 - outside]


def uncertainty(samples: Sequence[float]) -> float:
    low, high = median_interval(samples)
    return (high - low) / 2 / statistics.median(samples) if high > low else 0.0


@dataclass(frozen=True)
class StopRule:
    budget_s: float
    # Samples of one round share the machine's mood, so a tight interval needs several rounds.
    least_rounds: int = 5
    least_samples: int = 10
    least_samples_over_budget: int = 3

    def is_over_budget(self, samples: Sequence[float], spent_s: float) -> bool:
        return spent_s >= self.budget_s and len(samples) >= self.least_samples_over_budget

    def is_tight(self, samples: Sequence[float], rounds: int) -> bool:
        enough = rounds >= self.least_rounds and len(samples) >= self.least_samples
        return enough and uncertainty(samples) <= TIGHT


def summarise(processes: Sequence[Sequence[float]]) -> dict[str, Any]:
    """A Record's timing fields, from each process's samples."""
    samples = [sample for process in processes for sample in process]
    medians = [statistics.median(process) for process in processes]
    median = statistics.median(samples)
    low, high = median_interval(samples)
    if len(medians) > 1:
        # Processes differ by more than the samples within one let on.
        between = median_interval(medians)
        low, high = min(low, between[0]), max(high, between[1])
    quartiles = statistics.quantiles(samples, method="inclusive") if len(samples) > 1 else [0, 0, 0]
    return {
        "ms_per_iteration": median,
        "samples_ms": samples,
        "process_medians_ms": medians,
        "ci_low_ms": low,
        "ci_high_ms": high,
        "min_ms": min(samples),
        "spread": (quartiles[2] - quartiles[0]) / median if median else None,
        "noisy": (high - low) / 2 > NOISY * median,
    }
