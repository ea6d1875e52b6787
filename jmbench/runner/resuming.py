"""What a result file keeps for `--resume`, which finishes the same sweep or refuses."""

import dataclasses
import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from jmbench.errors import InputError
from jmbench.kernels.building import users_sources
from jmbench.problem import RefusedProblem
from jmbench.record import Environment, Record, Run, Status
from jmbench.runner import parsing
from jmbench.runner.case import AnyCase, Case
from jmbench.runner.measuring.supervisor import was_stopped
from jmbench.runner.options import OUTPUT_OPTIONS, Options
from jmbench.runner.output_files import files_among
from jmbench.runner.planning.problems import list_problems

FIELD = "resume"  # of the environment


def with_notes(
    environment: Environment, options: Options, cases: Sequence[AnyCase], command: str
) -> Environment:
    notes = {
        "command": command,
        "folder": str(Path.cwd()),
        "csv": next((str(Path(p).absolute()) for p in files_among(options.csv)), options.csv),
        "problems": _problems_digest(options),
        "kernel_file": _sources_digest(cases),
    }
    return dataclasses.replace(environment, extra={**environment.extra, FIELD: notes})


def require_same_command(earlier: Environment, command: str, path: object) -> None:
    if (began := _notes(earlier).get("command", "run")) != command:
        raise InputError(f"cannot resume {path} here: `jmbench {began} --resume` finishes it")


def saved_keywords(earlier: Environment) -> dict[str, Any]:
    """With paths that lead from this folder to the files that the run began with."""
    keywords, notes = dict(earlier.options), _notes(earlier)
    folder = Path(parsing.path("resume", notes.get("folder")) or Path.cwd())

    def found(path: str) -> str:
        is_there = folder != Path.cwd() and os.path.exists(folder / path)  # noqa: PTH110
        return str(folder / path) if is_there else path  # the whole folder may have moved

    problems = parsing.paths("problems", keywords.get("problems"))
    if (moved := list(map(found, problems))) != problems:
        keywords["problems"] = moved
    if kernel_file := parsing.path("kernel-file", keywords.get("kernel_file")):
        keywords["kernel_file"] = found(kernel_file)
    return keywords | {"csv": notes.get("csv")}


def continued(
    earlier: Run, now: Environment, cases: Sequence[AnyCase], given: Mapping[str, Any]
) -> Run:
    """The earlier run, less the cases to try again. `given` is what the user has typed now."""
    then, refusal = earlier.environment, f"cannot resume {given['resume']}"
    for name, value in _setting(then).items():
        if value != _setting(now)[name]:
            raise InputError(f"{refusal}: its {name} was {value}, not {_setting(now)[name]}")

    notes, problems = _notes(then), _notes(now)["problems"]
    is_as_saved = given.keys() <= set(OUTPUT_OPTIONS)
    if notes.get("problems") and not is_as_saved:
        paths = {"problems": given["problems"]} if "problems" in given else {}
        problems = _problems_digest(Options.from_keywords(saved_keywords(then) | paths))
    for name, digest in (("problems", problems), ("kernel_file", _notes(now)["kernel_file"])):
        if notes.get(name) not in (None, digest):
            raise InputError(f"{refusal}: what --{name.replace('_', '-')} names has changed")

    records = [record for record in earlier.results if not was_stopped(record)]
    if is_as_saved and (stray := _first_stray(records, cases)):
        raise InputError(f"{refusal}: its options no longer give the case {stray.case_id}")
    extra = {**then.extra, FIELD: _notes(now)}
    return Run(dataclasses.replace(then, options=now.options, extra=extra), records)


def _notes(environment: Environment) -> dict[str, Any]:
    notes = environment.extra.get(FIELD)
    return notes if isinstance(notes, dict) else {}


def _setting(environment: Environment) -> dict[str, object]:
    """One file has one environment, so it cannot be finished in another."""
    devices = sorted(f"{d.get('name')} {d.get('driver')}" for d in environment.devices)
    return {"compiler": environment.compiler, "device or driver": devices, "seed": environment.seed}


def _first_stray(records: list[Record], cases: Sequence[AnyCase]) -> Record | None:
    """Skipped cases do not count, for they depend on how much memory is free."""
    ids = {case.id for case in cases}
    unfit = {case.id.partition("/")[0] for case in cases if case.skip_reason}
    strays = (r for r in records if r.case_id not in ids and r.status != Status.SKIPPED)
    return next((r for r in strays if r.case_id.partition("/")[0] not in unfit), None)


def _problems_digest(options: Options) -> str | None:
    """Of the problems, and not of the files: those may name others, or be a whole model."""
    if not options.problems:
        return None
    listed = (p.problem if isinstance(p, RefusedProblem) else p for p in list_problems(options))
    return _digest(f"{problem.key}/{problem.name}\n".encode() for problem in listed)


def _sources_digest(cases: Sequence[AnyCase]) -> str | None:
    choices = (case.choice for case in cases if isinstance(case, Case))
    kernels = dict.fromkeys(choice.kernel for choice in choices if choice)
    sources = dict.fromkeys(source for kernel in kernels for source in users_sources(kernel))
    return _digest(source.read_bytes() for source in sources) if sources else None


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]
