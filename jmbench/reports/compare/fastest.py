"""A second estimate of a change, for runs that other work on the machine disturbed.

Disturbance only ever adds time. It can move a median threefold, while the fastest of a few
hundred samples stays within a few percent.
"""

import heapq
from collections.abc import Sequence
from statistics import median

from jmbench.reports.compare.verdict import ENOUGH_TO_LEND_NOISE, Change, Timings, estimate_change

DISTURBED = 1.5  # a run's median sample over its fastest
FEWEST_SAMPLES = 30
FEWEST_PROCESSES = 3
RUNNERS_UP = 10
DOUBT_PER_GAP = 1.5
SLACK = 1.03

Samples = Sequence[Sequence[float]]  # for each run, oldest first


def is_disturbed(base: Samples, new: Samples) -> bool:
    """Also false where there are too few samples for the fastest to mean anything."""
    if not (base and new) or min(map(len, (*base, *new))) < FEWEST_SAMPLES:
        return False
    return any(median(median(run) / min(run) for run in side) > DISTURBED for side in (base, new))


def change_in_fastest(base: Samples, new: Samples, by_medians: Change, processes: int) -> Change:
    """`processes` is the lesser of the two sides' numbers."""
    fastest: list[Timings] = [[[min(run)] for run in side] for side in (base, new)]
    change = estimate_change(*fastest)
    runs = max(len(base), len(new))
    # The margin of that estimate is a history's measured spread, or a lone process's assumed one.
    is_own_margin_kept = processes < FEWEST_PROCESSES or runs >= ENOUGH_TO_LEND_NOISE
    slack = max(SLACK, change.high / change.ratio) if is_own_margin_kept else SLACK
    low = change.ratio / slack / median(map(_doubt, new))
    high = change.ratio * slack * median(map(_doubt, base))
    # Where the medians clearly say otherwise, neither estimate is believed.
    return change._replace(low=min(low, by_medians.high), high=max(high, by_medians.low))


def _doubt(samples: Sequence[float]) -> float:
    """How far under the fastest sample the undisturbed time may be: little, if others are close."""
    first, *_, last = heapq.nsmallest(RUNNERS_UP, samples)
    return float((last / first) ** DOUBT_PER_GAP)
