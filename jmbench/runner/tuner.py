"""Searches kernels and blocking for one problem.

A candidate is a case like any other: checked, in a worker, and timed beside the best one so far.
"""

import dataclasses
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from jmbench.errors import JmbenchError, UnsupportedError
from jmbench.kernels.catalogue import Role
from jmbench.kernels.custom import choose_from_file
from jmbench.kernels.planning import Choice, blocking_text, sizing
from jmbench.kernels.selection import choose
from jmbench.kernels.target import Target
from jmbench.problem import Problem
from jmbench.record import FAULTS, Record, Status
from jmbench.runner.case import Case, Job
from jmbench.runner.measuring.supervisor import Supervisor
from jmbench.runner.options import Options
from jmbench.runner.planning import memory

SEARCH_TIME_S = 0.15  # of sampling, for each candidate
LEAST_GAIN = 1.02  # less than this is taken for noise


@dataclass(frozen=True)
class Timed:
    choice: Choice
    record: Record

    @property
    def ms(self) -> float:
        return self.record.ms_per_iteration or float("inf")


@dataclass(frozen=True)
class Outcome:
    default: Timed
    winner: Timed | None  # None if the default stands
    tried: int
    faults: list[Record]


class Tuner:
    def __init__(
        self,
        problem: Problem,
        target: Target,
        options: Options,
        on_record: Callable[[Record], None],
    ) -> None:
        self._problem, self._target, self._options = problem, target, options
        self._on_record = on_record
        self._tried: set[tuple[str, str | None]] = set()
        self._faults: list[Record] = []

    def search(self, supervisor: Supervisor, budget_s: float) -> Outcome:
        """Takes the fastest kernel, and changes one knob at a time for as long as that gains."""
        deadline = time.monotonic() + budget_s
        memory.require_room_for_operands(self._problem, self._target.device)
        if users_file := self._options.kernel_file:
            named = choose_from_file(Path(users_file), self._problem, self._target)
            default = named[0]
            if refusal := sizing(default, self._problem, self._target).refusal:
                raise UnsupportedError(f"{default.kernel.name}: {refusal}")
        else:
            default = choose(self._problem, self._target)[0]
            named = choose(self._problem, self._target, self._options.kernel or ["all"])
        kernels = [choice for choice in named if choice.kernel.role != Role.BASELINE] or named
        if default in kernels:
            kernels.insert(0, default)
        first, *others = kernels
        best = self._improved(supervisor, first, others)
        before = None
        while best != before:
            before = best
            for name, knob in best.kernel.knobs.items():
                if time.monotonic() < deadline:
                    variants = [
                        Choice(best.kernel, best.preferred | {name: v}) for v in knob.candidates
                    ]
                    best = self._improved(supervisor, best, variants)
        return self._confirmed(supervisor, default, best)

    def _improved(
        self, supervisor: Supervisor, best: Choice, candidates: Sequence[Choice]
    ) -> Choice:
        self._is_new(best)
        fresh = list(filter(self._is_new, candidates))
        if not fresh:
            return best
        current, *others = self._time_together(supervisor, [best, *fresh], SEARCH_TIME_S)
        fastest = min(others, key=lambda timed: timed.ms)
        return fastest.choice if fastest.ms * LEAST_GAIN < current.ms else best

    def _confirmed(self, supervisor: Supervisor, default: Choice, best: Choice) -> Outcome:
        """The best of many noisy timings may be a lucky one, so it must win again, clearly."""
        finalists = [default] if best == default else [default, best]
        timed = self._time_together(supervisor, finalists, self._options.min_time)
        old, new = timed[0].record, timed[-1].record
        if old.status == Status.SKIPPED:
            raise UnsupportedError(old.reason)
        if not (old.ms_per_iteration or new.ms_per_iteration):
            raise JmbenchError(f"{old.kernel} {old.status}, and nothing else passed: {old.reason}")
        wins = (new.ci_high_ms or float("inf")) < (old.ci_low_ms or float("inf"))
        return Outcome(timed[0], timed[-1] if wins else None, len(self._tried), self._faults)

    def _is_new(self, choice: Choice) -> bool:
        """Different blockings can come to the same plan, which is timed once."""
        planned = sizing(choice, self._problem, self._target)
        # A user's plan need not say what it made of its knobs.
        asked = {name: knob.preferred for name, knob in choice.kernel.knobs.items()}
        key = (choice.kernel.name, blocking_text(planned.blocking or asked | choice.preferred))
        if planned.refusal or key in self._tried:
            return False
        self._tried.add(key)
        return True

    def _time_together(
        self, supervisor: Supervisor, choices: list[Choice], seconds: float
    ) -> list[Timed]:
        cases = [
            Case(self._problem, self._target, choice, occurrence=number)
            for number, choice in enumerate(choices, 1)
        ]
        options = dataclasses.replace(self._options, min_time=seconds, no_peak=True)
        records = {}
        for record in supervisor.run(Job(memory.fit(cases), options)):
            records[record.case_id] = record
            if record.status in FAULTS:
                self._faults.append(record)
            self._on_record(record)
        return [
            Timed(choice, records[case.id]) for choice, case in zip(choices, cases, strict=True)
        ]
