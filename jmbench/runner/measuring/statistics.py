"""What a list of samples says, and when there are enough of them."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jmbench.intervals import Estimate, median_of, median_over

TIGHT = 0.01  # half the interval's width, over the median
NOISY = 0.05


@dataclass(frozen=True)
class StopRule:
    budget_s: float
    # Samples of one round share the machine's mood, so a tight interval needs several rounds.
    least_rounds: int = 6  # the fewest that give a ratio of rounds an interval
    least_samples: int = 10
    least_samples_over_budget: int = 3

    def is_over_budget(self, samples: Sequence[float], spent_s: float) -> bool:
        return spent_s >= self.budget_s and len(samples) >= self.least_samples_over_budget

    def is_tight(self, samples: Sequence[float], rounds: int) -> bool:
        enough = rounds >= self.least_rounds and len(samples) >= self.least_samples
        return enough and _is_within(median_of(samples), TIGHT)


def summarise(processes: Sequence[Sequence[float]]) -> dict[str, Any]:
    """A Record's timing fields, from each process's samples."""
    samples = [sample for process in processes for sample in process]
    median, low, high = estimate = median_over(processes)
    quartiles = statistics.quantiles(samples, method="inclusive") if len(samples) > 1 else None
    return {
        "ms_per_iteration": median,
        "samples_ms": samples,
        "process_medians_ms": [statistics.median(process) for process in processes],
        "ci_low_ms": low,
        "ci_high_ms": high,
        "min_ms": min(samples),
        "spread": (quartiles[2] - quartiles[0]) / median if quartiles and median else None,
        "noisy": None if low is None else not _is_within(estimate, NOISY),
    }


def _is_within(estimate: Estimate, share: float) -> bool:
    median, low, high = estimate
    return low is not None and high is not None and (high - low) / 2 <= share * median
