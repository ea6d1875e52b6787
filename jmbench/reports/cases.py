"""What every report asks of a record: its labels, its time, and how it stands against peers."""

import itertools
import math
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from statistics import geometric_mean
from typing import NamedTuple

from jmbench.intervals import Estimate, median_over
from jmbench.problem import shape_of
from jmbench.record import ONLY_LISTED, SUCCESSES, Engine, Environment, Record, Run, Status

ProblemOnDevice = tuple[object, ...]

LEAST_USABLE, MOST_USABLE = 1e-30, 1e30
LOW_INTENSITY = 32  # FLOP per byte; below it, a run that measured no peak counts as memory-bound


class PeerScore(NamedTuple):
    device: str
    engine: str
    peer: str
    ratio: float  # the peer's time over that of the engine's best kernel, as a geometric mean
    lowest: float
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


def status_of(record: Record) -> str:
    """A file has no status for a case that was only listed, and calls it skipped."""
    return "listed" if record.reason == ONLY_LISTED else record.status


def terms_of(record: Record) -> dict[str, str]:
    """What sets a case apart besides its shape and kernel. Defaults that need no word are empty."""
    return {
        "op": record.op,
        "dtype": f"{record.dtype}->{record.out_dtype}",
        "weights": record.weights or "",
        "layout": record.layout,
        "epilogue": record.epilogue,
        "bias": "bias" if record.bias else "",
        "activations": f"{record.activations} activations" if record.activations else "",
        "mask": "causal-end" if record.causal_end else "causal" if record.causal else "",
        "window": f"window {record.window}" if record.window else "",
        "kv heads": f"{record.kv_heads} kv heads" if record.kv_heads else "",
        "scale": f"scale {record.scale:g}" if record.scale else "",
        "experts": f"top {record.top_k} of {record.experts} experts" if record.experts else "",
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


def shared_cases(runs: Iterable[Run]) -> set[str]:
    """The ids of the cases that several hosts ran."""
    hosts: dict[str, set[str | None]] = defaultdict(set)
    for run in runs:
        for record in run.results:
            hosts[record.case_id].add(run.environment.host)
    return {case_id for case_id, names in hosts.items() if len(names) > 1}


def problem_on_device(record: Record) -> ProblemOnDevice:
    """Equal for the records of one run that may be ranked against each other."""
    return (record.problem_id, record.device_id or record.device)


def round_ratios(record: Record, other: Record) -> list[list[float]]:
    """For each process, the one's time over the other's in every round that had both."""
    processes = zip(record.round_medians_ms or [], other.round_medians_ms or [], strict=False)
    ratios = (
        [a / b for a, b in zip(*rounds, strict=False) if is_usable(a) and is_usable(b)]
        for rounds in processes
    )
    return list(filter(None, ratios))


def peer_ratios(run: Run) -> list[Estimate | None]:
    """For each record, the fastest passed peer's time over its own."""
    fastest = _fastest(filter(_is_passed_peer, run.results))
    peers = ((record, fastest.get(problem_on_device(record))) for record in run.results)
    return [_ratio(peer, own) if peer and has_real_time(own) else None for own, peer in peers]


def peer_scores(runs: Sequence[Run]) -> list[PeerScore]:
    """Each engine's best kernel against each peer: on each problem, in the last run with both."""
    ratios: dict[tuple[str, str, str], dict[ProblemOnDevice, float]] = defaultdict(dict)
    for engine, run in itertools.product((Engine.JOINT_MATRIX, Engine.NATIVE, Engine.SIMD), runs):
        ours = _fastest(record for record in run.results if record.engine == engine)
        for peer in filter(_is_passed_peer, run.results):
            problem = problem_on_device(peer)
            if time_ms(peer) and problem in ours:
                ratio = _ratio(peer, ours[problem]).value
                ratios[device_of(peer), engine, peer.kernel or ""][problem] = ratio
    return [
        PeerScore(*key, geometric_mean(found.values()), min(found.values()), len(found))
        for key, found in ratios.items()
    ]


def bound_by_memory(records: Iterable[Record]) -> set[tuple[object, ...]]:
    """The ids of the problems whose speed is best given in GB/s."""
    return {r.problem_id for r in records if has_real_time(r) and _is_bound_by_memory(r)}


def _is_bound_by_memory(record: Record) -> bool:
    if record.bound_by or not (record.tflops and record.gbps):
        return record.bound_by == "memory"
    return 1000 * record.tflops < LOW_INTENSITY * record.gbps


def _ratio(record: Record, other: Record) -> Estimate:
    """From paired rounds. A file that has none gives the ratio of medians, and no interval."""
    if record is not other and (ratios := round_ratios(record, other)):
        return median_over(ratios)
    return Estimate((time_ms(record) or 0) / (time_ms(other) or math.inf))


def _fastest(records: Iterable[Record]) -> dict[ProblemOnDevice, Record]:
    timed = sorted(filter(has_real_time, records), key=lambda r: time_ms(r) or 0, reverse=True)
    return {problem_on_device(record): record for record in timed}


def _is_passed_peer(record: Record) -> bool:
    return is_peer(record) and record.status == Status.PASSED
