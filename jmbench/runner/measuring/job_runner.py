"""Takes the cases of one job through the check and the timing. This runs in the worker."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from jmbench.contender import Contender, Operands, Sample, Terms
from jmbench.errors import RuleViolationError, UnavailableError
from jmbench.problem import Problem
from jmbench.record import Record, Status
from jmbench.runner.case import Case, Job
from jmbench.runner.measuring.ceilings import ComputeCeilings, bandwidth_gbps
from jmbench.runner.measuring.check import Checker
from jmbench.runner.measuring.job_timing import TimedCase, time_cases
from jmbench.workloads import workload_of


class Listener(Protocol):
    def calling(self, index: int) -> contextlib.AbstractContextManager[None]:
        """Surrounds every call into a case's code, so that a crash or hang is put down to it."""

    def finished(self, index: int, record: Record) -> None: ...

    def hand_over(self, wants_more: bool) -> bool:
        """Waits out the other jmbench's turn, under `--against`. Says whether that wants more."""


@dataclass
class _CaseState:
    """How far one case of the job has come."""

    index: int
    case: Case
    contender: Contender = field(init=False)
    terms: Terms = field(default_factory=Terms)
    figures: dict[str, Any] = field(default_factory=dict)
    is_finished: bool = False


class JobRunner:
    def __init__(self, job: Job, listener: Listener) -> None:
        self._options, self._listener = job.options, listener
        self._states = [_CaseState(index, case) for index, case in enumerate(job.cases)]
        self._wants_peaks = not (job.options.no_peak or job.options.check_only)

    def run(self) -> None:
        options = self._options
        for state in self._running():
            with self._guarded(state):
                if self._wants_peaks and not state.case.target.emulate:
                    state.figures["peak_gbps"] = bandwidth_gbps(state.case.target)
                state.contender = state.case.open()

        timed_data = {}
        for problem in dict.fromkeys(state.case.problem for state in self._running()):
            workload = workload_of(problem)
            if not options.no_check:
                operands = workload.exact_operands(problem, options.seed)
                self._load(problem, operands)
                self._check(problem, operands, exact=True)
            operands = timed_data[problem] = workload.real_operands(problem, options.seed)
            self._load(problem, operands)
        if not options.check_only:
            self._time()
        if not options.no_check:
            for problem, operands in timed_data.items():
                self._check(problem, operands, exact=False)
        status = Status.UNCHECKED if options.no_check else Status.PASSED
        for state in self._running():
            self._finish(state, status, **state.figures)

    def _load(self, problem: Problem, operands: Operands) -> None:
        for state in self._running(problem):
            with self._guarded(state):
                state.terms = state.contender.prepare(operands)
                state.contender.poison_output()
                state.contender.sample(1)

    def _check(self, problem: Problem, operands: Operands, exact: bool) -> None:
        states = list(self._running(problem))
        checker = Checker(problem, operands, exact, reuse=len(states) > 1)
        for state in states:
            with self._guarded(state):
                output = state.contender.output()
            if not state.is_finished:
                verdict = checker.judge(output, state.terms.activation_bound)
                del output
                state.figures["max_abs_error"] = error = verdict.max_abs_error
                state.figures["nmse"] = verdict.nmse
                if verdict.failure:
                    self._finish(state, Status.FAILED, reason=verdict.failure, max_abs_error=error)

    def _time(self) -> None:
        states = list(self._running())
        timed = [TimedCase(state.case, functools.partial(self._sample, state)) for state in states]
        ceilings = ComputeCeilings(state.case for state in states if self._wants_peaks)
        hand_over = self._listener.hand_over
        found = time_cases(timed, self._options, ceilings, self._poison_outputs, hand_over)
        for state, figures in zip(states, found, strict=True):
            state.figures |= figures | {
                "pack_ms": state.terms.pack_ms,
                "jit_ms": state.terms.jit_ms,
                "workspace_bytes": state.terms.workspace_bytes,
            }

    def _poison_outputs(self) -> None:
        """What is checked afterwards can then only have come from a timed iteration."""
        for state in self._running():
            with self._guarded(state):
                state.contender.poison_output()

    def _sample(self, state: _CaseState, iterations: int, cold: bool) -> Sample | None:
        if not state.is_finished:
            with self._guarded(state):
                return state.contender.sample(iterations, cold)
        return None

    def _running(self, problem: Problem | None = None) -> Iterator[_CaseState]:
        for state in self._states:
            if not state.is_finished and problem in (None, state.case.problem):
                yield state

    @contextlib.contextmanager
    def _guarded(self, state: _CaseState) -> Iterator[None]:
        """Any other exception ends the worker, and so counts as this case's crash."""
        try:
            with self._listener.calling(state.index):
                yield
        except RuleViolationError as error:
            self._finish(state, Status.FAILED, reason=str(error))
        except UnavailableError as error:
            self._finish(state, Status.SKIPPED, reason=str(error))
        except MemoryError as error:
            self._finish(state, Status.SKIPPED, reason=f"not enough memory: {error}")

    def _finish(self, state: _CaseState, status: Status, **outcome: Any) -> None:
        state.is_finished = True
        if hasattr(state, "contender"):
            with self._listener.calling(state.index):
                state.contender.close()
            del state.contender
        terms = state.terms
        record = state.case.record(status, blocking=terms.blocking, note=terms.note, **outcome)
        self._listener.finished(state.index, record)
