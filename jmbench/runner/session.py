"""One run from start to end: its jobs, its file, and picking up where an earlier one stopped."""

import abc
import contextlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from jmbench.errors import InputError
from jmbench.record import ONLY_LISTED, Record, Run, Status
from jmbench.results import load_run, save_run
from jmbench.runner import resuming
from jmbench.runner.against import open_supervisor
from jmbench.runner.case import Case, Job, SomeCase
from jmbench.runner.environment import describe_environment
from jmbench.runner.options import Options
from jmbench.runner.output_files import (
    STANDARD_OUTPUT,
    Checkpoint,
    claim,
    files_among,
    require_safe_outputs,
)
from jmbench.runner.planning.sweep import list_jobs

RESULTS = Path("results")

SomeOptions = TypeVar("SomeOptions", bound=Options)


class SessionOf(abc.ABC, Generic[SomeOptions, SomeCase]):
    COMMAND: ClassVar[str]
    OPTIONS: type[SomeOptions]

    def __init__(self, keywords: Mapping[str, Any], command: str) -> None:
        earlier = load_run(keywords["resume"]) if keywords.get("resume") else None
        if earlier:
            resuming.require_same_command(earlier.environment, self.COMMAND, keywords["resume"])
        saved = resuming.saved_keywords(earlier.environment) if earlier else {}
        self.options = self.OPTIONS.from_keywords({**saved, **keywords})
        require_safe_outputs(self.options)
        groups = self._list_cases()
        all_cases = [case for group in groups for case in group]
        self._order = {case.id: place for place, case in enumerate(all_cases)}

        devices = (case.target.device for case in all_cases)
        environment = describe_environment(self.options, devices, command)
        run = Run(resuming.with_notes(environment, self.options, all_cases, self.COMMAND), [])
        if earlier:
            run = resuming.continued(earlier, run.environment, all_cases, keywords)
        self._environment, self._records = run.environment, run.results
        done = {record.case_id for record in self._records}
        remaining = ([case for case in group if case.id not in done] for group in groups)
        self._groups = list(filter(None, remaining))
        self.path = self._choose_path()

    @abc.abstractmethod
    def _list_cases(self) -> list[list[SomeCase]]:
        """This shard's, in the groups that run together."""

    @abc.abstractmethod
    def _start(self, resources: contextlib.ExitStack) -> Iterable[Record]:
        """Gets ready to run the remaining cases, which happens as their records are taken."""

    @property
    def remaining(self) -> list[SomeCase]:
        return [case for group in self._groups for case in group]

    @property
    def run(self) -> Run:
        ordered = sorted(self._records, key=lambda record: self._order.get(record.case_id, -1))
        return Run(self._environment, ordered)

    def execute(self, on_record: Callable[[Record], None] = lambda record: None) -> Run:
        with contextlib.ExitStack() as claims:
            files = files_among(self.path, self.options.csv)
            folders = {path: claims.enter_context(claim(path)) for path in files}
            if self.options.list:
                self._records += [
                    case.record(Status.SKIPPED, reason=case.skip_reason or ONLY_LISTED)
                    for case in self.remaining
                ]
            else:
                self._measure(on_record, folders)
            if self.path:
                save_run(self.run, self.path)
        return self.run

    def _measure(self, on_record: Callable[[Record], None], folders: dict[str, Path]) -> None:
        with contextlib.ExitStack() as resources:
            records = self._start(resources)
            checkpoint = None
            if self.path and self.path in folders:
                checkpoint = Checkpoint(self.run, self.path, folders[self.path])
            for record in records:
                self._records.append(record)
                if checkpoint:
                    checkpoint.add(record)
                on_record(record)

    def _choose_path(self) -> str | None:
        options = self.options
        if options.json not in (None, STANDARD_OUTPUT):
            return options.json
        if options.list:
            return None
        if options.resume:
            return options.resume
        if options.no_save or options.json:
            return None
        try:
            RESULTS.mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(
                f"cannot make {RESULTS}/: {error.strerror}; use --json PATH or --no-save"
            ) from error
        return str(RESULTS / f"{self._environment.run_id}.json")


class Session(SessionOf[Options, Case]):
    COMMAND, OPTIONS = "run", Options

    def _list_cases(self) -> list[list[Case]]:
        return [job.cases for job in list_jobs(self.options)]

    def _start(self, resources: contextlib.ExitStack) -> Iterable[Record]:
        supervisor, self._environment = open_supervisor(self.options, self._environment)
        resources.enter_context(supervisor)
        jobs = (Job(cases, self.options) for cases in self._groups)
        return (record for job in jobs for record in supervisor.run(job))
