"""What every report asks of a record: its labels, its time, and how it stands against peers."""

import math
import shlex
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import geometric_mean
from typing import NamedTuple

from jmbench.record import Environment, Record, Run

Contest = tuple[object, ...]


class PeerScore(NamedTuple):
    device: str
    peer: str
    ratio: float  # the peer's time over our best kernel's, as a geometric mean
    problems: int


def is_usable(value: float | None) -> bool:
    """Whether a time or rate can be divided by, and drawn on a logarithmic axis."""
    return value is not None and 1e-30 < value < 1e30


def time_ms(record: Record) -> float | None:
    """The record's time, if it has one that can be shown and divided by."""
    ms = record.ms_per_iteration
    return ms if record.status in ("passed", "unchecked") and is_usable(ms) else None


def process_times(record: Record) -> list[float]:
    """The median of each fresh process that timed the record."""
    ms = time_ms(record)
    medians = list(filter(is_usable, record.process_medians_ms or []))
    return (medians or [ms]) if ms else []


def speed_counts(record: Record) -> bool:
    return time_ms(record) is not None and record.engine != "emulated"


def shape_of(record: Record) -> str:
    product = f"{record.m}x{record.n}x{record.k}"
    if record.op == "attention":
        return f"{record.batch // max(record.heads, 1)}x{record.heads}x{product}"
    return product if record.batch == 1 else f"{record.batch}*{product}"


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


def contest_of(record: Record) -> Contest:
    """Equal for the records of one run that may be ranked against each other."""
    return (record.problem_id, record.device_id or record.device)


def peer_ratios(run: Run) -> list[float | None]:
    """For each record, the fastest passed peer's time over its own."""
    fastest: dict[Contest, float] = {}
    for record in filter(_is_passed_peer, run.results):
        contest = contest_of(record)
        fastest[contest] = min(fastest.get(contest, math.inf), time_ms(record) or math.inf)
    ratios: list[float | None] = []
    for record in run.results:
        peer_ms, ms = fastest.get(contest_of(record)), time_ms(record)
        ratios.append(peer_ms / ms if peer_ms and ms and speed_counts(record) else None)
    return ratios


def peer_scores(runs: Sequence[Run]) -> list[PeerScore]:
    """Our best kernel against each peer: on each problem, in the last run that had both."""
    ratios: dict[tuple[str, str], dict[Contest, float]] = defaultdict(dict)
    for run in runs:
        best: dict[Contest, float] = {}
        for record in run.results:
            if record.engine != "peer" and speed_counts(record) and (ms := time_ms(record)):
                best[contest_of(record)] = min(best.get(contest_of(record), math.inf), ms)
        for peer in filter(_is_passed_peer, run.results):
            if (contest := contest_of(peer)) in best and (ms := time_ms(peer)):
                ratios[device_of(peer), peer.kernel or ""][contest] = ms / best[contest]
    return [
        PeerScore(*key, geometric_mean(found.values()), len(found)) for key, found in ratios.items()
    ]


def _is_passed_peer(record: Record) -> bool:
    return record.engine == "peer" and record.status == "passed" and speed_counts(record)
