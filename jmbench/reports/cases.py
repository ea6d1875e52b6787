"""What every report asks of a record: its labels, its time, and how it stands against peers."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from statistics import geometric_mean
from typing import NamedTuple

from jmbench.problem import shape_of
from jmbench.record import SUCCESSES, Engine, Environment, Record, Run, Status

ProblemOnDevice = tuple[object, ...]

LEAST_USABLE, MOST_USABLE = 1e-30, 1e30


class PeerScore(NamedTuple):
    device: str
    peer: str
    ratio: float  # the peer's time over our best kernel's, as a geometric mean
    problems: int


def is_usable(value: float | None) -> bool:
    """Whether a time or rate can be divided by, and drawn on a logarithmic axis."""
    return value is not None and LEAST_USABLE < value < MOST_USABLE


def time_ms(record: Record) -> float | None:
    """The record's time, if it has one that can be shown and divided by."""
    ms = record.ms_per_iteration
    return ms if record.status in SUCCESSES and is_usable(ms) else None


def process_times(record: Record) -> list[float]:
    """The median of each fresh process that timed the record."""
    ms = time_ms(record)
    medians = list(filter(is_usable, record.process_medians_ms or []))
    return (medians or [ms]) if ms else []


def has_real_time(record: Record) -> bool:
    """An emulated time says nothing of any hardware."""
    return time_ms(record) is not None and record.engine != Engine.EMULATED


def terms_of(record: Record) -> dict[str, str]:
    """What sets a case apart besides its shape and kernel. Defaults that need no word are empty."""
    return {
        "op": record.op,
        "dtype": f"{record.dtype}->{record.out_dtype}",
        "weights": record.weights or "",
        "layout": record.layout,
        "epilogue": record.epilogue,
        "bias": "bias" if record.bias else "",
        "mask": "causal" if record.causal else "",
        "broadcast": "" if record.broadcast == "none" else f"shared {record.broadcast}",
        "cache": "" if record.cache == "hot" else f"{record.cache} cache",
    }


def is_peer(record: Record) -> bool:
    return record.engine == Engine.PEER


def label_of(record: Record) -> str:
    return " ".join(filter(None, (record.name, shape_of(record), record.kernel)))


def device_of(record: Record) -> str:
    return record.device or record.device_id or ""


def tags_of(environment: Environment) -> str:
    return shlex.join(f"{key}={value}" for key, value in environment.tags.items())


def moment_of(environment: Environment) -> datetime:
    """When the run began. A run without a readable time sorts before all others."""
    try:
        moment = datetime.fromisoformat(environment.time)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return datetime.fromtimestamp(0, UTC)


def oldest_first(runs: Sequence[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: moment_of(run.environment))


def problem_on_device(record: Record) -> ProblemOnDevice:
    """Equal for the records of one run that may be ranked against each other."""
    return (record.problem_id, record.device_id or record.device)


def peer_ratios(run: Run) -> list[float | None]:
    """For each record, the fastest passed peer's time over its own."""
    fastest = _fastest_times(filter(_is_passed_peer, run.results))
    ratios: list[float | None] = []
    for record in run.results:
        peer_ms, ms = fastest.get(problem_on_device(record)), time_ms(record)
        ratios.append(peer_ms / ms if peer_ms and ms and has_real_time(record) else None)
    return ratios


def peer_scores(runs: Sequence[Run]) -> list[PeerScore]:
    """Our best kernel against each peer: on each problem, in the last run that had both."""
    ratios: dict[tuple[str, str], dict[ProblemOnDevice, float]] = defaultdict(dict)
    for run in runs:
        ours = _fastest_times(record for record in run.results if not is_peer(record))
        for peer in filter(_is_passed_peer, run.results):
            problem, peer_ms = problem_on_device(peer), time_ms(peer)
            if peer_ms and problem in ours:
                ratios[device_of(peer), peer.kernel or ""][problem] = peer_ms / ours[problem]
    return [
        PeerScore(*key, geometric_mean(found.values()), len(found)) for key, found in ratios.items()
    ]


def _fastest_times(records: Iterable[Record]) -> dict[ProblemOnDevice, float]:
    fastest: dict[ProblemOnDevice, float] = {}
    for record in filter(has_real_time, records):
        problem = problem_on_device(record)
        fastest[problem] = min(fastest.get(problem, math.inf), time_ms(record) or math.inf)
    return fastest


def _is_passed_peer(record: Record) -> bool:
    return is_peer(record) and record.status == Status.PASSED
