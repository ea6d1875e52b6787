"""Chart axes: where a value falls, from 0 to 1, and which values get a label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

MOST_TICKS = 7
TIME_TICKS = 4
# The room beyond the extreme values: two factors, and a share of the span.
LINEAR_MARGIN, LOG_MARGIN, TIME_MARGIN = 1.02, 1.15, 1 / 10


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]
    is_log: bool = False

    def place(self, value: float) -> float:
        scale = math.log if self.is_log else float
        value = min(max(value, self.low), self.high)
        return (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))


def zero_axis(title: str, values: Sequence[float], unit: str = "") -> Axis:
    """Starts at zero, so that a small difference looks small."""
    top = max(values) * LINEAR_MARGIN
    power = 10.0 ** math.floor(math.log10(top / 5))
    steps = (power * factor for factor in (1, 2, 5, 10))
    step = next(step for step in steps if top / step <= MOST_TICKS - 1)
    ticks = [step * number for number in range(math.ceil(top / step) + 1)]
    return Axis(title, 0, ticks[-1], {tick: f"{tick:.6g}{unit}" for tick in ticks})


def log_axis(title: str, values: Sequence[float], base: int) -> Axis:
    low, high = min(values) / LOG_MARGIN, max(values) * LOG_MARGIN
    first, last = math.ceil(math.log(low, base)), math.floor(math.log(high, base))
    if last - first < 1:
        first, last = first - 1, last + 1
        low, high = float(base) ** first, float(base) ** last
    stride = math.ceil((last - first + 1) / MOST_TICKS)
    ticks = [float(base) ** exponent for exponent in range(first, last + 1, stride)]
    if base == 10 and last - first < 3:
        finer = (
            factor * 10.0**power for power in range(first - 1, last + 1) for factor in (1, 2, 5)
        )
        ticks = [tick for tick in finer if low <= tick <= high]
    return Axis(title, low, high, {tick: f"{tick:.7g}" for tick in ticks}, is_log=True)


def time_axis(title: str, stamps: Sequence[float]) -> Axis:
    """Takes POSIX times, of which at least two differ."""
    first, span = min(stamps), max(stamps) - min(stamps)
    ticks = [first]  # at runs, and not between them
    for stamp in sorted(stamps):
        ticks += [stamp] if stamp - ticks[-1] >= span / TIME_TICKS else []
    for pattern in ("%Y-%m-%d", "%Y-%m-%d %H:%M", "%m-%d %H:%M:%S"):
        labels = {tick: datetime.fromtimestamp(tick, UTC).strftime(pattern) for tick in ticks}
        if len(set(labels.values())) == len(labels):
            break
    return Axis(title, first - span * TIME_MARGIN, first + span + span * TIME_MARGIN, labels)
