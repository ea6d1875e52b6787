"""Finds, for each case of a new run, the case of the base that it is to be judged against."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from jmbench.errors import InputError
from jmbench.record import FAULTS, Record, Run, Status
from jmbench.reports.cases import is_peer, oldest_first, problem_on_device, time_ms
from jmbench.reports.text import printable, some_of


class Occurrence(NamedTuple):
    """A case in one run."""

    host: str | None
    records: list[Record]


@dataclass(frozen=True, eq=False)
class Case:
    """One case on one side, through all the runs that have it."""

    runs: list[Occurrence]  # oldest first
    prefers_faults: bool
    is_current: bool  # False if the history has since dropped it

    @functools.cached_property
    def record(self) -> Record:
        """The one that gives the case's status, kernel and blocking."""
        records = [record for run in self.runs for record in run.records]
        faults = [each for each in records if self.prefers_faults and each.status in FAULTS]
        return (faults or records)[-1]

    @property
    def hosts(self) -> list[str | None]:
        return list(dict.fromkeys(run.host for run in self.runs))

    def on(self, host: str | None) -> "Case":
        """That host's own runs, or all of them if it has none."""
        own = [run for run in self.runs if run.host == host]
        return dataclasses.replace(self, runs=own) if own else self


Pair = tuple[Case | None, Case | None]


def pair_cases(base: Sequence[Run], new: Sequence[Run], any_device: bool) -> list[Pair]:
    """In the new side's order, followed by the base's current cases that found no partner."""
    hosts = {run.environment.host for run in new}
    old_cases = _cases(base, hosts, prefer_faults=False)
    new_cases = _cases(new, hosts, prefer_faults=True)
    if not any_device:
        _require_same_models(old_cases, new_cases)
    unpaired = _without_replaced_devices(old_cases, new_cases)
    partners: dict[Case, Case] = {}
    for key in _keys(any_device):
        waiting: dict[Hashable, list[Case]] = defaultdict(list)
        for case in sorted(unpaired, key=_precedence, reverse=True):
            waiting[key(case.record)].append(case)
        waiting.pop(None, None)
        for case in sorted(new_cases, key=_precedence):
            if case not in partners and (candidates := waiting.get(key(case.record))):
                partners[case] = candidates.pop()
        taken = set(partners.values())
        unpaired = [case for case in unpaired if case not in taken]
    pairs: list[Pair] = [
        (partners[case].on(host) if case in partners else None, case.on(host))
        for case in new_cases
        for host in case.hosts
    ]
    return pairs + [(case, None) for case in unpaired if case.is_current]


def _keys(any_device: bool) -> list[Callable[[Record], Hashable]]:
    """Ever looser likenesses. A key of None pairs with nothing."""

    def work(record: Record) -> Hashable:
        return (record.problem_id, None if any_device else record.device)

    def same_case(record: Record) -> Hashable:
        return (record.case_id, record.device)

    def renumbered_device(record: Record) -> Hashable:
        return (record.problem_id, record.device, record.kernel, record.usm, record.family)

    def other_device(record: Record) -> Hashable:
        return (work(record), record.kernel, record.usm) if any_device else None

    def any_kernel(record: Record) -> Hashable:
        return None if is_peer(record) or record.status == Status.SKIPPED else work(record)

    def same_tile(record: Record) -> Hashable:
        return any_kernel(record) and (work(record), record.tile, record.usm)

    return [same_case, renumbered_device, other_device, same_tile, any_kernel]


def _precedence(case: Case) -> tuple[bool, float]:
    """Where several could pair, the fastest meets the fastest."""
    return (not case.is_current, time_ms(case.record) or float("inf"))


def _cases(runs: Sequence[Run], hosts: set[str | None], prefer_faults: bool) -> list[Case]:
    runs = oldest_first(runs)
    found: dict[Hashable, dict[int, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for number, run in enumerate(runs):
        for record in run.results:
            found[record.case_id, record.device][number].append(record)
    current = _current_runs(runs, hosts)
    cases = []
    for by_run in found.values():
        occurrences = [Occurrence(runs[i].environment.host, each) for i, each in by_run.items()]
        cases.append(Case(occurrences, prefer_faults, not current.isdisjoint(by_run)))
    return cases


def _current_runs(runs: list[Run], hosts: set[str | None]) -> set[int]:
    """The runs that no later one repeats. Shards of one sweep do not repeat each other."""
    current = set()
    later: set[Hashable] = set()
    # What another machine runs besides is not missing from these.
    own_last = sorted(enumerate(runs), key=lambda each: each[1].environment.host in hosts)
    for number, run in reversed(own_last):
        shard = str(run.environment.options.get("shard"))
        work: set[Hashable] = {(record.case_id, record.device) for record in run.results}
        work |= {(problem_on_device(record), record.device, shard) for record in run.results}
        if later.isdisjoint(work):
            current.add(number)
        later |= work
    return current


def _models(cases: Iterable[Case]) -> set[str]:
    return {case.record.device for case in cases if case.record.device}


def _require_same_models(base: list[Case], new: list[Case]) -> None:
    gone, come = _models(base) - _models(new), _models(new) - _models(base)
    if gone and come:
        before, after = (printable(some_of(sorted(models))) for models in (gone, come))
        raise InputError(
            f"the base ran on {before} and the new run on {after}; "
            "add --allow-different-devices to compare them"
        )


def _without_replaced_devices(base: list[Case], new: list[Case]) -> list[Case]:
    """A history may come from several machines; only the new run's own model is its base."""
    known, wanted = _models(base), _models(new)
    served = {case.record.device_id for case in new if case.record.device in known}
    return [c for c in base if c.record.device in wanted or c.record.device_id not in served]
