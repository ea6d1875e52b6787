"""Judges each case of a new run against a base: one earlier run, its shards, or a history."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from jmbench.errors import InputError
from jmbench.record import FAULTS, SUCCESSES, Engine, Record, Run, Status
from jmbench.reports.cases import has_real_time, is_usable, oldest_first, process_times, time_ms
from jmbench.reports.compare.control import Controls, controls_of
from jmbench.reports.compare.fastest import change_in_fastest, is_disturbed
from jmbench.reports.compare.gate import Gate, make_gate
from jmbench.reports.compare.pairing import Case, pair_cases
from jmbench.reports.compare.verdict import HISTORY_LENGTH, estimate_change
from jmbench.reports.environment import Difference, differences
from jmbench.reports.frame import from_frame
from jmbench.results import PathLike, load_runs

if TYPE_CHECKING:
    import pandas as pd

    Source = PathLike | Iterable[PathLike] | pd.DataFrame

ENGINE_RANKS: dict[str | None, int] = {
    Engine.EMULATED: 0,
    Engine.SIMD: 1,
    Engine.JOINT_MATRIX: 2,
    Engine.NATIVE: 2,
}
FAULT_VERDICTS = {Status.FAILED: "wrong", Status.CRASHED: "crash", Status.TIMEOUT: "crash"}
WATCHED = ("device", "kernel", "engine", "tile", "blocking", "tuned", "note")
IDENTIFYING = ("case_id", "name", "m", "n", "k", "batch", "dtype", "device", "kernel", "engine")


@dataclass(frozen=True, kw_only=True)
class Outcome:
    record: Record  # the new one, or the base's if there is none
    verdict: str
    regression: bool  # it fails the comparison
    expected: bool  # it would, but is listed as a known fault
    changes: str  # in kernel, blocking and so on
    reason: str | None
    base_ms: float | None = None
    new_ms: float | None = None
    ratio: float | None = None  # new time over base time
    ratio_low: float | None = None
    ratio_high: float | None = None
    basis: str | None = None  # of the ratio: median, yardstick, fastest, or a peer
    base_processes: int = 0
    new_processes: int = 0


OUTCOME_COLUMNS = tuple(field.name for field in fields(Outcome))[1:]


@dataclass(frozen=True)
class Comparison:
    outcomes: list[Outcome]
    differences: list[Difference]
    threshold: float
    gate: Gate

    @property
    def exit_status(self) -> int:
        return int(any(outcome.regression for outcome in self.outcomes))

    def rows(self) -> list[dict[str, Any]]:
        return [
            {name: getattr(outcome.record, name) for name in IDENTIFYING}
            | {name: getattr(outcome, name) for name in OUTCOME_COLUMNS}
            for outcome in self.outcomes
        ]


def compare_files(
    base: "Source",
    new: "Source",
    *,
    threshold: float = 0.05,
    fail_on: str | Iterable[str] | None = None,
    expect_fail: PathLike | None = None,
    allow_different_devices: bool = False,
    relative_to: str | None = None,
) -> "pd.DataFrame":
    import pandas as pd

    sides = [from_frame(s) if isinstance(s, pd.DataFrame) else load_runs(s) for s in (base, new)]
    gate = make_gate(fail_on, expect_fail)
    comparison = compare_runs(
        sides[0], sides[1], threshold, gate, allow_different_devices, relative_to
    )
    frame = pd.DataFrame(comparison.rows(), columns=[*IDENTIFYING, *OUTCOME_COLUMNS])
    numbers = ("base_ms", "new_ms", "ratio", "ratio_low", "ratio_high")
    return frame.astype(dict.fromkeys(numbers, "float64"))


def compare_runs(
    base: Sequence[Run],
    new: Sequence[Run],
    threshold: float = 0.05,
    gate: Gate | None = None,
    allow_different_devices: bool = False,
    relative_to: str | None = None,
) -> Comparison:
    if not 0 <= threshold < 1:
        raise InputError(f"the threshold is {threshold * 100:g}%; it must be from 0 to under 100%")
    if not any(run.results for run in base):
        raise InputError("the base holds no results to compare with")
    gate = gate or Gate()
    # The new run may already have been saved into the history, and is no base for itself.
    base = oldest_first([run for run in base if run not in new] or base)
    controls = controls_of(base, new, relative_to)
    pairs = pair_cases(base, new, allow_different_devices)
    outcomes = [_judge(*pair, threshold, gate, controls) for pair in pairs]
    changed = differences(base[-1].environment, oldest_first(new)[-1].environment) if new else []
    return Comparison(outcomes, changed, threshold, gate)


def names_of(record: Record) -> list[str]:
    """What a pattern in the list of known faults is matched against."""
    return [name for name in (record.case_id, record.kernel, record.name) if name]


def _judge(
    base: Case | None, new: Case | None, threshold: float, gate: Gate, controls: Controls
) -> Outcome:
    before, after = (case.record if case else None for case in (base, new))
    record = after or before
    assert record is not None
    timing: dict[str, Any] = {
        "base_ms": time_ms(before) if before else None,
        "new_ms": time_ms(after) if after else None,
    }
    verdict, findings = _status_verdict(before, after)
    if base and new and has_real_time(base.record) and has_real_time(new.record):
        speed, timing = _speed_verdict(base, new, threshold, controls)
        verdict = findings[0] if findings else speed
        findings.append(speed)
    regression, expected = gate.judge(findings, names_of(record))
    return Outcome(
        record=record,
        verdict=verdict,
        regression=regression,
        expected=expected,
        changes=_changes(before, after) if before and after else "",
        reason=after.reason if after else None,
        **timing,
    )


def _status_verdict(before: Record | None, after: Record | None) -> tuple[str, list[str]]:
    """The verdict that needs no timing, and the findings that make it worse than the base."""
    worked = before is not None and before.status in SUCCESSES
    if after is None or after.status == Status.SKIPPED:
        return ("missing", ["missing"]) if worked else ("skipped", [])
    if after.status in FAULTS:
        verdict = FAULT_VERDICTS[after.status]
        return verdict, [verdict] if worked else []
    if before is None or before.status == Status.SKIPPED:
        return "new", []
    if not worked:
        return "fixed", []
    if ENGINE_RANKS.get(after.engine, math.inf) < ENGINE_RANKS.get(before.engine, 0):
        return "downgraded", ["downgraded"]
    return "untimed", []


def _speed_verdict(
    base: Case, new: Case, threshold: float, controls: Controls
) -> tuple[str, dict[str, Any]]:
    by_yardstick = functools.partial(controls.yardstick_times, like=new.record)
    medians, samples, relative, steadied = (
        [_by_run(case, values) for case in (base, new)]
        for values in (process_times, _samples, controls.relative_times, by_yardstick)
    )
    processes = [sum(map(len, side)) for side in medians]
    shown = judged = estimate_change(*medians)
    basis = "median"
    if controls.peer and all(relative):
        basis, judged = controls.peer, estimate_change(*relative)
    elif all(steadied):
        # A change in the yardstick alone is no change in the case.
        basis, judged = "yardstick", estimate_change(*steadied).reaching(shown.ratio)
    elif is_disturbed(*samples):
        shown = judged = change_in_fastest(samples[0], samples[1], shown, min(processes))
        basis = "fastest"
    verdict = "control" if controls.is_control(new.record) else judged.verdict(threshold)
    return verdict, {
        "base_ms": shown.base,
        "new_ms": shown.new,
        "ratio": judged.ratio,
        "ratio_low": judged.low,
        "ratio_high": judged.high,
        "basis": basis,
        "base_processes": processes[0],
        "new_processes": processes[1],
    }


def _by_run(case: Case, values: Callable[[Record], list[float]]) -> list[list[float]]:
    runs = (
        [value for record in filter(has_real_time, records) for value in values(record)]
        for records in case.runs
    )
    return [run for run in runs if run][-HISTORY_LENGTH:]


def _samples(record: Record) -> list[float]:
    return list(filter(is_usable, record.samples_ms or []))


def _changes(before: Record, after: Record) -> str:
    changes = []
    for name in WATCHED:
        old, now = getattr(before, name), getattr(after, name)
        # A note that comes or goes is news; any other field that one side lacks is not.
        if old != now and (name == "note" or None not in (old, now)):
            changes.append(f"{name} {old} -> {now}")
    return "; ".join(changes)
