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
class _Entrant:
    index: int
    case: Case
    contender: Contender = field(init=False)
    terms: Terms = field(default_factory=Terms)
    figures: dict[str, Any] = field(default_factory=dict)
    is_out: bool = False


def _is_on_cpu(entrant: _Entrant) -> bool:
    return entrant.case.target.device.kind == "cpu"


class JobRunner:
    def __init__(self, job: Job, listener: Listener) -> None:
        self._options, self._listener = job.options, listener
        self._entrants = [_Entrant(index, case) for index, case in enumerate(job.cases)]
        self._wants_peaks = not (job.options.no_peak or job.options.check_only)

    def run(self) -> None:
        options = self._options
        for entrant in self._running():
            with self._guarded(entrant):
                if self._wants_peaks and not entrant.case.target.emulate:
                    entrant.figures["peak_gbps"] = bandwidth_gbps(entrant.case.target)
                entrant.contender = entrant.case.open()

        timed_data = {}
        for problem in dict.fromkeys(entrant.case.problem for entrant in self._running()):
            if not options.no_check:
                operands = workload_of(problem).exact_operands(problem, options.seed)
                self._load(problem, operands)
                self._check(problem, operands, exact=True)
            operands = timed_data[problem] = workload_of(problem).real_operands(
                problem, options.seed
            )
            self._load(problem, operands)
        if not options.check_only:
            self._time()
        if not options.no_check:
            for problem, operands in timed_data.items():
                self._check(problem, operands, exact=False)
        for entrant in self._running():
            self._finish(
                entrant, Status.UNCHECKED if options.no_check else Status.PASSED, **entrant.figures
            )

    def _load(self, problem: Problem, operands: Operands) -> None:
        for entrant in self._running(problem):
            with self._guarded(entrant):
                entrant.terms = entrant.contender.prepare(operands)
                entrant.contender.poison_output()
                entrant.contender.sample(1)

    def _check(self, problem: Problem, operands: Operands, exact: bool) -> None:
        entrants = list(self._running(problem))
        checker = Checker(problem, operands, exact, reuse=len(entrants) > 1)
        for entrant in entrants:
            with self._guarded(entrant):
                output = entrant.contender.output()
            if not entrant.is_out:
                verdict = checker.judge(output, entrant.terms.activation_bound)
                del output
                entrant.figures["max_abs_error"] = error = verdict.max_abs_error
                entrant.figures["nmse"] = verdict.nmse
                if verdict.failure:
                    self._finish(
                        entrant, Status.FAILED, reason=verdict.failure, max_abs_error=error
                    )

    def _time(self) -> None:
        is_emulated = all(e.case.target.emulate and not e.case.peer for e in self._running())
        budget_s = self._options.min_time * (EMULATED_SHARE if is_emulated else 1)
        timer = Timer(StopRule(budget_s), self._options.iterations)
        watches = {entrant.index: self._stopwatch(entrant) for entrant in self._running()}
        ceilings = ComputeCeilings(e.case for e in self._running() if self._wants_peaks)
        is_repeated = self._options.repeat > 1
        yardstick = Yardstick() if is_repeated and any(map(_is_on_cpu, self._running())) else None
        references = [*([yardstick.watch] if yardstick else []), *ceilings.watches]
        for watch in (*references, *watches.values()):
            timer.warm_up(watch)
        for entrant in self._running():
            with self._guarded(entrant):
                # What is checked afterwards can then only have come from a timed iteration.
                entrant.contender.poison_output()
        timer.measure([*references, *watches.values()])
        if yardstick:
            yardstick.close()

        conditions = functools.cache(lambda device: backend_for(device).conditions())
        for entrant in self._running():
            watch = watches[entrant.index]
            clock_mhz, throttling = conditions(entrant.case.target.device)
            entrant.figures |= {
                "samples_ms": watch.samples_ms,
                "iterations": watch.iterations,
                "wall_ms": watch.wall_ms / watch.iterations,
                "stopped_by": watch.stopped_by,
                "pack_ms": entrant.terms.pack_ms,
                "jit_ms": entrant.terms.jit_ms,
                "workspace_bytes": entrant.terms.workspace_bytes,
                "peak_tflops": ceilings.tflops(entrant.case),
                "clock_mhz": clock_mhz,
                "throttling": throttling,
            }
            if yardstick and _is_on_cpu(entrant):
                entrant.figures["yardstick"] = yardstick.name
                entrant.figures["yardstick_gflops"] = [yardstick.gflops()]

    def _stopwatch(self, entrant: _Entrant) -> Stopwatch:
        case = entrant.case
        cold = case.cache == "cold"

        def sample(iterations: int) -> Sample | None:
            if not entrant.is_out:
                with self._guarded(entrant):
                    return entrant.contender.sample(iterations, cold)
            return None

        pool = (case.peer or "sycl") if _is_on_cpu(entrant) else None
        return Stopwatch(sample, pool, cold)

    def _running(self, problem: Problem | None = None) -> Iterator[_Entrant]:
        for entrant in self._entrants:
            if not entrant.is_out and problem in (None, entrant.case.problem):
                yield entrant

    @contextlib.contextmanager
    def _guarded(self, entrant: _Entrant) -> Iterator[None]:
        """Any other exception ends the worker, and so counts as this case's crash."""
        try:
            with self._listener.calling(entrant.index):
                yield
        except RuleViolationError as error:
            self._finish(entrant, Status.FAILED, reason=str(error))
        except UnavailableError as error:
            self._finish(entrant, Status.SKIPPED, reason=str(error))
        except MemoryError as error:
            self._finish(entrant, Status.SKIPPED, reason=f"not enough memory: {error}")

    def _finish(self, entrant: _Entrant, status: Status, **outcome: Any) -> None:
        entrant.is_out = True
        if hasattr(entrant, "contender"):
            with self._listener.calling(entrant.index):
                entrant.contender.close()
            del entrant.contender
        terms = entrant.terms
        record = entrant.case.record(status, blocking=terms.blocking, note=terms.note, **outcome)
        self._listener.finished(entrant.index, record)
