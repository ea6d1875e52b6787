"""The user's tuning file: what `jmbench tune` found, by device, driver, type and shape class."""

import dataclasses
import fcntl
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from jmbench.cache import cache_dir
from jmbench.errors import InputError
from jmbench.kernels.catalogue import Kernel
from jmbench.kernels.defaults import Blocking
from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.target import Target
from jmbench.problem import Problem
from jmbench.results import read_json, strict_json, write_atomically
from jmbench.workloads import workload_of

SCHEMA = 1


class TuningWarning(UserWarning):
    """The tuning file could not be used, so the shipped defaults are."""


class Key(NamedTuple):
    device: str
    driver: str
    dtype: str
    shape_class: str


@dataclass(frozen=True)
class Entry:
    device: str
    driver: str
    dtype: str
    shape_class: str
    kernel: str
    blocking: Blocking

    def __post_init__(self) -> None:
        texts = (self.device, self.driver, self.dtype, self.shape_class, self.kernel)
        if not all(isinstance(text, str) for text in texts) or not all(
            type(value) is int and abs(value) < 2**31 for value in self.blocking.values()
        ):
            raise TypeError("an entry has a value of the wrong type")

    @property
    def key(self) -> Key:
        return Key(self.device, self.driver, self.dtype, self.shape_class)


def key_of(problem: Problem, target: Target) -> Key:
    shape_class = workload_of(problem).shape_class(problem)
    return Key(target.device.name, target.device.driver, problem.dtype, shape_class)


def tuning_path() -> Path:
    return Path(os.environ.get("JMBENCH_TUNING") or cache_dir() / "tuning.json")


class Tuning:
    def __init__(self) -> None:
        self._path = tuning_path()
        self._warned: set[str] = set()
        try:
            self._entries = _read(self._path)
        except InputError as error:
            self._entries = []
            self._warn(str(error))

    def lookup(self, problem: Problem, target: Target, usable: Sequence[Kernel]) -> Choice | None:
        key = key_of(problem, target)
        entries = [e for e in self._entries if e.key._replace(driver=key.driver) == key]
        if target.emulate or not entries:
            return None
        entry = next((e for e in entries if e.driver == target.device.driver), None)
        if entry is None:
            self._warn(f"{self._path} is stale: it was tuned with driver {entries[-1].driver}")
            return None
        for kernel in usable:
            if kernel.name == entry.kernel and entry.blocking.keys() <= kernel.knobs.keys():
                choice = Choice(kernel, entry.blocking, tuned=True)
                if not plan(choice, problem, target).refusal:
                    return choice
        self._warn(f"{self._path} is stale: this build cannot run {entry.kernel} as it was tuned")
        return None

    def _warn(self, problem: str) -> None:
        if problem not in self._warned:
            self._warned.add(problem)
            warnings.warn(f"{problem}; using the defaults", TuningWarning, stacklevel=2)


def replace_entry(key: Key, entry: Entry | None) -> None:
    """None removes it. A file that cannot be read is set aside, never overwritten."""
    path = tuning_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = path.with_name(f"{path.name}.lock").open("w")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            entries = [old for old in _read(path) if old.key != key]
        except InputError as error:
            entries, aside = [], path.with_name(f"{path.name}.{os.getpid()}.unread")
            path.rename(aside)
            warnings.warn(f"{error}; it is now {aside}", TuningWarning, stacklevel=2)
        rows = [dataclasses.asdict(each) for each in (*entries, entry) if each]
        write_atomically(path, strict_json({"schema": SCHEMA, "entries": rows}, indent=1) + "\n")


def _read(path: Path) -> list[Entry]:
    if not path.exists():
        return []
    document: Any = read_json(path)
    try:
        if document["schema"] > SCHEMA:
            raise InputError(f"{path} was written by a newer jmbench")
        return [Entry(**row) for row in document["entries"]]
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged or is not a tuning file") from error
