"""One run from start to end: its jobs, its file, and picking up where an earlier one stopped."""

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from jmbench.errors import InputError
from jmbench.record import Record, Run, Status
from jmbench.results import load_run, save_run
from jmbench.runner import resuming
from jmbench.runner.against import open_supervisor
from jmbench.runner.case import Job
from jmbench.runner.environment import describe_environment
from jmbench.runner.options import Options
from jmbench.runner.output_files import (
    ONLY_LISTED,
    STANDARD_OUTPUT,
    Checkpoint,
    claim,
    files_among,
    require_safe_outputs,
)
from jmbench.runner.planning.sweep import list_jobs

RESULTS = Path("results")


class Session:
    def __init__(self, keywords: Mapping[str, Any], command: str) -> None:
        earlier = load_run(keywords["resume"]) if keywords.get("resume") else None
        saved = resuming.saved_keywords(earlier.environment) if earlier else {}
        self.options = Options.from_keywords({**saved, **keywords})
        require_safe_outputs(self.options)
        jobs = list_jobs(self.options)
        all_cases = [case for job in jobs for case in job.cases]
        self._order = {case.id: place for place, case in enumerate(all_cases)}

        devices = (case.target.device for case in all_cases)
        environment = describe_environment(self.options, devices, command)
        run = Run(resuming.with_notes(environment, self.options, all_cases), [])
        if earlier:
            run = resuming.continued(earlier, run.environment, all_cases, keywords)
        self._environment, self._records = run.environment, run.results
        done = {record.case_id for record in self._records}
        remaining = ([case for case in job.cases if case.id not in done] for job in jobs)
        self.jobs = [Job(cases, self.options) for cases in remaining if cases]
        self.path = self._choose_path()

    @property
    def run(self) -> Run:
        ordered = sorted(self._records, key=lambda record: self._order.get(record.case_id, -1))
        return Run(self._environment, ordered)

    def execute(self, on_record: Callable[[Record], None] = lambda record: None) -> Run:
        with contextlib.ExitStack() as claims:
            files = files_among(self.path, self.options.csv)
            folders = {path: claims.enter_context(claim(path)) for path in files}
            if self.options.list:
                cases = (case for job in self.jobs for case in job.cases)
                self._records += [
                    case.record(Status.SKIPPED, reason=case.skip_reason or ONLY_LISTED)
                    for case in cases
                ]
            else:
                self._measure(on_record, folders)
            if self.path:
                save_run(self.run, self.path)
        return self.run

    def _measure(self, on_record: Callable[[Record], None], folders: dict[str, Path]) -> None:
        supervisor, self._environment = open_supervisor(self.options, self._environment)
        with supervisor:
            checkpoint = None
            if self.path and self.path in folders:
                checkpoint = Checkpoint(self.run, self.path, folders[self.path])
            for record in (record for job in self.jobs for record in supervisor.run(job)):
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
