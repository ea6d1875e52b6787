"""Judges each case of a new run against a base: one earlier run, its shards, or a history."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from jmbench.errors import InputError
from jmbench.record import FAULTS, SUCCESSES, Engine, Record, Run, Status
from jmbench.reports.cases import has_real_time, oldest_first, shared_cases, time_ms
from jmbench.reports.compare.control import Controls, controls_of
from jmbench.reports.compare.gate import Gate, make_gate
from jmbench.reports.compare.pairing import Case, pair_cases
from jmbench.reports.compare.speed import speed_of
from jmbench.reports.environment import Difference, differences
from jmbench.reports.frame import from_frame
from jmbench.reports.text import some_of
from jmbench.results import SCHEMA, PathLike, load_runs, parse_run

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
    basis: str | None = None  # of the ratio: median, paired, or a peer
    base_processes: int = 0
    new_processes: int = 0
    host: str | None = None  # if the new side has this case from several
    base_hosts: str | None = None  # if the base's times are not from the new run's own
    base_status: str | None = None
    new_status: str | None = None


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
    new: "Source | None" = None,
    *,
    threshold: float = 0.05,
    fail_on: str | Iterable[str] | None = None,
    expect_fail: PathLike | None = None,
    allow_different_devices: bool = False,
    relative_to: str | None = None,
) -> "pd.DataFrame":
    import pandas as pd

    given = [base] if new is None else [base, new]
    sides = both_sides(
        [from_frame(s) if isinstance(s, pd.DataFrame) else load_runs(s) for s in given]
    )
    gate = make_gate(fail_on, expect_fail)
    comparison = compare_runs(
        *sides, threshold, gate, allow_different_devices or new is None, relative_to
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
    shared = shared_cases(new)
    outcomes = [_judge(*pair, threshold, gate, controls, shared) for pair in pairs]
    changed = []
    if new:
        now = oldest_first(new)[-1].environment
        own = [run for run in base if run.environment.host == now.host]
        changed = differences((own or base)[-1].environment, now)
    return Comparison(outcomes, changed, threshold, gate)


def both_sides(sides: list[list[Run]]) -> tuple[list[Run], list[Run]]:
    """One side is enough if it was run with `--against`."""
    if len(sides) == 2:
        return sides[0], sides[1]
    if not any(record.base for run in sides[0] for record in run.results):
        raise InputError("compare needs BASE and NEW, or one run that was made with --against")
    return [base_of(run) for run in sides[0]], sides[0]


def base_of(run: Run) -> Run:
    """What the other side of `--against` measured."""
    environment = run.environment.base or {"time": run.environment.time}
    results = [record.base for record in run.results if record.base]
    document = {"schema": SCHEMA, "environment": environment, "results": results}
    return parse_run(document, "the base of a run made with --against")


def names_of(record: Record) -> list[str]:
    """What a pattern in the list of known faults is matched against."""
    return [name for name in (record.case_id, record.kernel, record.name) if name]


def _judge(
    base: Case | None,
    new: Case | None,
    threshold: float,
    gate: Gate,
    controls: Controls,
    shared: set[str],
) -> Outcome:
    before, after = (case.record if case else None for case in (base, new))
    record = after or before
    assert record is not None
    host = new.hosts[0] if new and record.case_id in shared else None
    timing: dict[str, Any] = {
        "reason": after.reason if after else None,
        "base_ms": time_ms(before) if before else None,
        "new_ms": time_ms(after) if after else None,
    }
    verdict, findings = _status_verdict(before, after)
    if verdict in ("fixed", "new") and before and record.base:
        timing["reason"] = f"{before.status} in the base: {before.reason}"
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
        host=host,
        base_status=before.status if before else None,
        new_status=after.status if after else None,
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
    speed = speed_of(base, new, controls, threshold)
    verdict = "unsure" if speed.doubt else speed.judged.verdict(threshold)
    return "control" if controls.is_control(new.record) else verdict, {
        "reason": speed.doubt,
        "base_ms": speed.plain.base,
        "new_ms": speed.plain.new,
        "ratio": speed.judged.ratio,
        "ratio_low": speed.judged.low,
        "ratio_high": speed.judged.high,
        "basis": speed.basis,
        "base_processes": speed.processes[0],
        "new_processes": speed.processes[1],
        "base_hosts": _other_hosts(base, new),
    }


def _other_hosts(base: Case, new: Case) -> str | None:
    names = sorted(filter(None, base.hosts))
    return some_of(names) if names and names != new.hosts else None


def _changes(before: Record, after: Record) -> str:
    changes = []
    for name in WATCHED:
        old, now = getattr(before, name), getattr(after, name)
        # A note that comes or goes is news; any other field that one side lacks is not.
        if old != now and (name == "note" or None not in (old, now)):
            changes.append(f"{name} {old} -> {now}")
    return "; ".join(changes)
