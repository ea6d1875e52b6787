"""Takes the cases of one job through the check and the timing. This runs in the worker."""

import contextlib
import functools
import re
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from jmbench.contender import Contender, Operands, Output, Sample, Terms
from jmbench.errors import RuleViolationError, UnavailableError
from jmbench.problem import Problem
from jmbench.record import Record, Status
from jmbench.runner.case import Case, Job
from jmbench.runner.measuring.ceilings import ComputeCeilings, Probes
from jmbench.runner.measuring.check import Checker, checksum
from jmbench.runner.measuring.job_timing import TimedCase, time_cases
from jmbench.workloads import workload_of

# Single launches that are checked, and the time that a case gets for them.
LEAST_LAUNCHES, MOST_LAUNCHES = 3, 32
LAUNCHES_S, PEERS_LAUNCHES_S = 1.0, 0.25
LONGEST_NAME = 200  # of a file


class Listener(Protocol):
    def calling(
        self, callee: int | str, compiles: bool = False
    ) -> contextlib.AbstractContextManager[None]:
        """Surrounds every call into a case, by its index, or a probe, by its name.

        A crash or hang is then put down to it. A call that `compiles` may take longer.
        """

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
    passed: int | None = None  # the checksum of its last right output for the data that it holds
    is_finished: bool = False


class JobRunner:
    def __init__(self, job: Job, listener: Listener) -> None:
        self._options, self._listener = job.options, listener
        self._states = [_CaseState(index, case) for index, case in enumerate(job.cases)]
        self._wants_peaks = not (job.options.no_peak or job.options.check_only)
        self._probes = Probes(listener.calling, job.lost_probes)

    def run(self) -> None:
        options = self._options
        for state in self._running():
            if self._wants_peaks and not state.case.target.emulate:
                state.figures["peak_gbps"] = self._probes.bandwidth_gbps(state.case.target)
                state.figures["launch_ms"] = self._probes.launch_ms(state.case.target)
            with self._guarded(state):
                state.case.rehearse()
        for state in self._running():
            with self._guarded(state, compiles=True):
                state.contender = state.case.open()

        timed_data = {}
        for problem in dict.fromkeys(state.case.problem for state in self._running()):
            with self._skipped_if_short_of_memory(problem):
                if not options.no_check:
                    self._check_single_launches(problem)
                operands = timed_data[problem] = workload_of(problem).real_operands(
                    problem, options.seed
                )
                # Unpoisoned, the output holds the other data's result, which must not survive.
                self._load(problem, operands, poisons=options.no_check)
                self._check(problem, operands)
        if options.check_only:
            for state in self._running():
                self._launch(state)
        else:
            self._time()
        for problem, operands in timed_data.items():
            with self._skipped_if_short_of_memory(problem):
                self._check(problem, operands)
        status = Status.UNCHECKED if options.no_check else Status.PASSED
        for state in self._running():
            self._finish(state, status, **state.figures)

    def _check_single_launches(self, problem: Problem) -> None:
        """A race or a stale counter spoils only some launches."""
        operands = workload_of(problem).exact_operands(problem, self._options.seed)
        self._load(problem, operands, poisons=True)
        checker = self._checker(problem, operands, exact=True)
        for state in self._running(problem):
            self._judge(state, checker)
            budget_s = PEERS_LAUNCHES_S if state.case.peer else LAUNCHES_S
            launches, start = 1, time.perf_counter()
            while not state.is_finished and launches < MOST_LAUNCHES:
                each_s = (time.perf_counter() - start) / max(launches - 1, 1)
                if launches >= LEAST_LAUNCHES and (launches + 1) * each_s > budget_s:
                    break
                launches += 1
                self._launch(state)
                self._judge(state, checker, f" (launch {launches}; the earlier ones were right)")
            state.figures["checked_launches"] = launches

    def _load(self, problem: Problem, operands: Operands, poisons: bool) -> None:
        for state in self._running(problem):
            state.passed = None
            # A library may compile at any time up to its first call.
            with self._guarded(state, compiles=bool(state.case.peer)):
                state.terms = state.contender.prepare(operands)
                if poisons:
                    state.contender.poison_output()
                state.contender.sample(1)

    def _launch(self, state: _CaseState) -> None:
        with self._guarded(state):
            state.contender.poison_output()
            state.contender.sample(1)

    def _check(self, problem: Problem, operands: Operands) -> None:
        if not self._options.no_check:
            checker = self._checker(problem, operands, exact=False)
            for state in self._running(problem):
                self._judge(state, checker)

    def _checker(self, problem: Problem, operands: Operands, exact: bool) -> Checker:
        return Checker(problem, operands, exact, reuse=len(list(self._running(problem))) > 1)

    def _judge(self, state: _CaseState, checker: Checker, remark: str = "") -> None:
        if not state.is_finished:
            with self._guarded(state):
                output = state.contender.output()
        if state.is_finished:
            return
        passed, state.passed = state.passed, checksum(output)
        if state.passed == passed and not output.trespass:
            return
        verdict = checker.judge(output, state.terms.activation_bound)
        state.figures["max_abs_error"] = error = verdict.max_abs_error
        state.figures["nmse"] = verdict.nmse
        if verdict.failure:
            if folder := self._options.save_wrong:
                remark += _save(checker, output, Path(folder), state.case.id)
            self._finish(state, Status.FAILED, reason=verdict.failure + remark, max_abs_error=error)

    def _time(self) -> None:
        states = list(self._running())
        timed = [TimedCase(state.case, functools.partial(self._sample, state)) for state in states]
        ceilings = ComputeCeilings([s.case for s in states if self._wants_peaks], self._probes)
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
    def _skipped_if_short_of_memory(self, problem: Problem) -> Iterator[None]:
        """For making data and references, which is no case's fault."""
        try:
            yield
        except MemoryError as error:
            for state in self._running(problem):
                self._finish(state, Status.SKIPPED, reason=f"not enough memory: {error}")

    @contextlib.contextmanager
    def _guarded(self, state: _CaseState, compiles: bool = False) -> Iterator[None]:
        """Any other exception ends the worker, and so counts as this case's crash."""
        try:
            with self._listener.calling(state.index, compiles):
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


def _save(checker: Checker, output: Output, folder: Path, case_id: str) -> str:
    """Returns a remark for the case's reason. The case has failed whether or not this works."""
    name = re.sub(r"[^\w.=+-]+", "_", case_id, flags=re.ASCII)[:LONGEST_NAME]
    path = folder / f"{name}-{zlib.crc32(case_id.encode()):08x}.npz"
    try:
        checker.save(output, path)
    except (OSError, MemoryError) as error:
        return f"; the arrays could not be saved: {error}"
    return f"; the arrays are in {path}"
