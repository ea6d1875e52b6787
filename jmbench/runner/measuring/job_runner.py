"""Takes the cases of one job through the check and the timing. This runs in the worker."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from jmbench.backends.discovery import backend_for
from jmbench.contender import Contender, Operands, Sample, Terms
from jmbench.errors import RuleViolationError, UnavailableError
from jmbench.problem import Problem
from jmbench.record import Record, Status
from jmbench.runner.case import Case, Job
from jmbench.runner.measuring.ceilings import ComputeCeilings, bandwidth_gbps
from jmbench.runner.measuring.check import Checker
from jmbench.runner.measuring.statistics import StopRule
from jmbench.runner.measuring.timer import Stopwatch, Timer
from jmbench.runner.measuring.yardstick import Yardstick
from jmbench.workloads import workload_of

EMULATED_SHARE = 0.1  # of the time budget, for a speed that means nothing


class Listener(Protocol):
    def calling(self, index: int) -> contextlib.AbstractContextManager[None]:
        """Surrounds every call into a case's code, so that a crash or hang is put down to it."""

    def finished(self, index: int, record: Record) -> None: ...


@dataclass
class _CaseState:
    """How far one case of the job has come."""

    index: int
    case: Case
    contender: Contender = field(init=False)
    terms: Terms = field(default_factory=Terms)
    figures: dict[str, Any] = field(default_factory=dict)
    is_finished: bool = False

    @property
    def is_on_cpu(self) -> bool:
        return self.case.target.device.kind == "cpu"

    @property
    def is_emulated(self) -> bool:
        return bool(self.case.target.emulate) and not self.case.peer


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
        is_emulated = all(state.is_emulated for state in self._running())
        budget_s = self._options.min_time * (EMULATED_SHARE if is_emulated else 1)
        timer = Timer(StopRule(budget_s), self._options.iterations)
        stopwatches = {state.index: self._stopwatch(state) for state in self._running()}
        ceilings = ComputeCeilings(state.case for state in self._running() if self._wants_peaks)
        yardstick, references = None, ceilings.stopwatches
        if self._options.repeat > 1 and any(state.is_on_cpu for state in self._running()):
            yardstick = Yardstick()
            references = [yardstick.stopwatch, *references]
        for stopwatch in (*references, *stopwatches.values()):
            timer.warm_up(stopwatch)
        for state in self._running():
            with self._guarded(state):
                # What is checked afterwards can then only have come from a timed iteration.
                state.contender.poison_output()
        timer.measure([*references, *stopwatches.values()])
        if yardstick:
            yardstick.close()

        conditions = functools.cache(lambda device: backend_for(device).conditions())
        for state in self._running():
            stopwatch = stopwatches[state.index]
            clock_mhz, throttling = conditions(state.case.target.device)
            state.figures |= {
                "samples_ms": stopwatch.samples_ms,
                "iterations": stopwatch.iterations,
                "wall_ms": stopwatch.wall_ms / stopwatch.iterations,
                "stopped_by": stopwatch.stopped_by,
                "pack_ms": state.terms.pack_ms,
                "jit_ms": state.terms.jit_ms,
                "workspace_bytes": state.terms.workspace_bytes,
                "peak_tflops": ceilings.tflops(state.case),
                "clock_mhz": clock_mhz,
                "throttling": throttling,
            }
            if yardstick and state.is_on_cpu:
                state.figures["yardstick"] = yardstick.name
                state.figures["yardstick_gflops"] = [yardstick.gflops()]

    def _stopwatch(self, state: _CaseState) -> Stopwatch:
        case = state.case
        cold = case.cache == "cold"

        def sample(iterations: int) -> Sample | None:
            if not state.is_finished:
                with self._guarded(state):
                    return state.contender.sample(iterations, cold)
            return None

        pool = (case.peer or "sycl") if state.is_on_cpu else None
        return Stopwatch(sample, pool, cold)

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
