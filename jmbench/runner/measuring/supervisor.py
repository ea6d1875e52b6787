"""Runs jobs in worker processes, and turns a worker's death or silence into one case's status."""

import contextlib
import dataclasses
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

from jmbench.backends.runtime import segfault_hints
from jmbench.record import FAULTS, SUCCESSES, Record, Status
from jmbench.runner.case import Case, Job, JobOf, SomeCase
from jmbench.runner.measuring.crash_report import last_words
from jmbench.runner.measuring.figures import with_figures

GRACE_S = 2.0
PATIENCE_S = 300.0  # for starting and compiling, which a short --timeout is not meant for
# These come from outside: a scheduler, a user or a shortage of memory.
STOPPED = tuple(f"the worker was killed by SIG{name}" for name in ("TERM", "KILL", "INT", "HUP"))


class _Worker:
    def __init__(self) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        # Started as a module, not through multiprocessing, which would import the user's script
        # again. The path makes it this very copy of the package.
        path = [str(Path(__file__).parents[3]), os.environ.get("PYTHONPATH", "")]
        arguments = [str(theirs.fileno()), str(os.getpid())]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "jmbench.runner.measuring.worker", *arguments],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, path))},
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            pass_fds=[theirs.fileno()],
            process_group=0,
        )
        theirs.close()
        self.lost_probe: str | None = None

    def run(
        self, job: JobOf[SomeCase], hand_over: Callable[[bool], bool]
    ) -> Iterator[tuple[int, Record]]:
        """Yields records as they come. If the worker is lost, the last is the case it was in.

        If it was in a probe instead, that is `lost_probe`, and no case is to blame.
        """
        unfinished, current, probe = set(range(len(job.cases))), 0, None
        limit = patience = max(job.options.timeout, PATIENCE_S)
        try:
            self._connection.send(job)
            while self._connection.poll(limit):
                kind, content = self._connection.recv()
                if kind == "idle":
                    return
                limit, probe = patience, None
                if kind == "calling":
                    callee, compiles = content
                    limit = patience if compiles else job.options.timeout
                    current, probe = (
                        (current, callee) if isinstance(callee, str) else (callee, None)
                    )
                elif kind == "hand_over":
                    self._connection.send(hand_over(content))
                elif kind == "finished":
                    unfinished.remove(content[0])
                    yield content
            status, cause = Status.TIMEOUT, f"no answer for {limit:g} s"
        except (EOFError, OSError):
            status, cause = Status.CRASHED, self._cause_of_death()
        hints = segfault_hints(self._process.returncode)
        reason = "\n".join([cause, *hints, *last_words(self._output)])
        self.stop()
        if probe and not cause.startswith(STOPPED):
            self.lost_probe = probe
            warnings.warn(f"going on without the probe {probe}: {cause}", stacklevel=1)
        elif unfinished:
            index = current if current in unfinished else min(unfinished)
            yield index, job.cases[index].record(status, reason=reason)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        if not self._output.closed:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            with contextlib.suppress(subprocess.TimeoutExpired):  # it may be stuck in a driver
                self._process.wait(GRACE_S)
            self._connection.close()
            self._output.close()

    def _cause_of_death(self) -> str:
        try:
            code = self._process.wait(GRACE_S)
        except subprocess.TimeoutExpired:
            return "the worker closed its connection"
        if code >= 0:
            return f"the worker exited with status {code}"
        name = signal.Signals(-code).name if -code in list(signal.Signals) else f"signal {-code}"
        return f"the worker was killed by {name}"


class Supervisor(contextlib.AbstractContextManager["Supervisor"]):
    """A worker goes on to the next job only while all is well and no fresh process is asked for."""

    def __init__(self) -> None:
        self._worker: _Worker | None = None
        self._lost_probes: frozenset[str] = frozenset()

    def __exit__(self, *details: object) -> None:
        self._retire()

    def run(self, job: Job) -> Iterator[Record]:
        """Yields each case's record as soon as it is final."""
        measured: dict[str, list[Record]] = {}
        cases = {case.id: case for case in job.cases}
        for case in job.cases:
            if case.skip_reason:
                yield case.record(Status.SKIPPED, reason=case.skip_reason)
            else:
                measured[case.id] = []
        for _ in range(job.options.repeat):
            for record in self.run_once(Job([cases[id_] for id_ in measured], job.options)):
                case = cases[record.case_id]
                if record.status in SUCCESSES:
                    measured[case.id].append(record)
                    if len(measured[case.id]) < job.options.repeat:
                        continue
                    record = with_figures(case, measured[case.id])
                del measured[case.id]
                yield _with_command(record, case, job)
            if job.options.repeat > 1:
                self._retire()

    def hand_over(self, wants_more: bool) -> bool:
        """The worker is between two turns. Says whether another jmbench wants more of them."""
        return False

    def run_once(self, job: JobOf[SomeCase]) -> Iterator[Record]:
        """Each case in one process, which is a fresh one after a worker is lost."""
        remaining = job.cases
        while remaining:
            if self._worker is None or not self._worker.is_alive:
                self._retire()
                self._worker = _Worker()
            done = {}
            rest = dataclasses.replace(job, cases=remaining, lost_probes=self._lost_probes)
            for index, record in self._worker.run(rest, self.hand_over):
                done[index] = record.status
                yield record
            if lost_probe := self._worker.lost_probe:
                self._lost_probes |= {lost_probe}
            if lost_probe or any(status in FAULTS for status in done.values()):
                self._retire()  # a kernel that went wrong may have damaged the process
            remaining = [case for index, case in enumerate(remaining) if index not in done]

    def _retire(self) -> None:
        if self._worker:
            self._worker.stop()
        self._worker = None


def was_stopped(record: Record) -> bool:
    """Whether a crash says nothing about the case itself."""
    return record.status == Status.CRASHED and (record.reason or "").startswith(STOPPED)


def _with_command(record: Record, case: Case, job: Job) -> Record:
    if record.status not in FAULTS:
        return record
    return dataclasses.replace(record, reproduce=case.command(job.options.seed, record.blocking))
