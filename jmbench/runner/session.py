"""One run from start to end: its jobs, its file, and picking up where an earlier one stopped."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from jmbench.errors import InputError
from jmbench.record import Environment, Record, Run, Status
from jmbench.results import is_stream, load_run, save_run
from jmbench.runner.against import open_supervisor
from jmbench.runner.case import Job
from jmbench.runner.environment import describe_environment
from jmbench.runner.options import Options
from jmbench.runner.planning.sweep import list_jobs

RESULTS = Path("results")
STANDARD_OUTPUT = "-"


class Session:
    def __init__(self, keywords: Mapping[str, Any], command: str) -> None:
        earlier = load_run(keywords["resume"]) if keywords.get("resume") else None
        saved = earlier.environment.options if earlier else {}
        self.options = Options.from_keywords({**saved, **keywords})
        for path in (self.options.json, self.options.csv):
            _require_writable(path)
        jobs = list_jobs(self.options)
        all_cases = [case for job in jobs for case in job.cases]
        self._order = {case.id: place for place, case in enumerate(all_cases)}

        devices = (case.target.device for case in all_cases)
        self._environment = describe_environment(self.options, devices, command)
        self._records: list[Record] = []
        if earlier:
            _require_same_setting(earlier.environment, self._environment, self.options.resume)
            options = self._environment.options
            self._environment = dataclasses.replace(earlier.environment, options=options)
            self._records = list(earlier.results)
        done = {record.case_id for record in self._records}
        remaining = ([case for case in job.cases if case.id not in done] for job in jobs)
        self.jobs = [Job(cases, self.options) for cases in remaining if cases]
        self.path = self._choose_path()

    @property
    def run(self) -> Run:
        ordered = sorted(self._records, key=lambda record: self._order.get(record.case_id, -1))
        return Run(self._environment, ordered)

    def execute(self, on_record: Callable[[Record], None] = lambda record: None) -> Run:
        if self.options.list:
            cases = (case for job in self.jobs for case in job.cases)
            self._records += [
                case.record(Status.SKIPPED, reason=case.skip_reason or "only listed")
                for case in cases
            ]
        else:
            supervisor, self._environment = open_supervisor(self.options, self._environment)
            with supervisor:
                self._checkpoint()
                for record in (record for job in self.jobs for record in supervisor.run(job)):
                    self._records.append(record)
                    self._checkpoint()
                    on_record(record)
        if self.path:
            save_run(self.run, self.path)
        return self.run

    def _checkpoint(self) -> None:
        if self.path and not is_stream(self.path):
            save_run(self.run, self.path)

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


def _require_writable(path: str | None) -> None:
    """Found out now, not after an hour of measuring."""
    if path is None or path == STANDARD_OUTPUT or is_stream(path):
        return
    if Path(path).is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not Path(path).parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {Path(path).parent}")
    if not os.access(Path(path).parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")


def _require_same_setting(then: Environment, now: Environment, path: str | None) -> None:
    """One file has one environment, so it cannot be finished in another."""

    def setting(environment: Environment) -> dict[str, object]:
        return {
            "compiler": environment.compiler,
            "device or driver": sorted(
                f"{d.get('name')} {d.get('driver')}" for d in environment.devices
            ),
            "seed": environment.seed,
        }

    for name, value in setting(then).items():
        if value != setting(now)[name]:
            raise InputError(
                f"cannot resume {path}: its {name} was {value}, not {setting(now)[name]}"
            )
