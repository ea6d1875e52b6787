"""The options of a run. The command line's flags and `jmbench.run`'s keywords are these names."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from jmbench.backends.discovery import USM_KINDS
from jmbench.errors import InputError
from jmbench.kernels.families import FAMILIES
from jmbench.problem import require_choice
from jmbench.runner import parsing

CACHE_STATES = ("hot", "cold")
# These say where results go, and not what is run.
OUTPUT_OPTIONS = ("json", "csv", "no_save", "resume", "list")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Values typed Any take what `parsing` reads: one value, a comma list or a Python list."""

    size: Any = None
    shape: Any = None
    batch: Any = None
    problems: Any = None
    suite: Any = None
    op: Any = None
    dtype: Any = None
    out_dtype: Any = None
    epilogue: Any = None
    bias: bool | None = None
    layout: Any = None
    broadcast: Any = None
    weights: Any = None
    tokens: Any = None
    causal: bool = False

    device: Any = None
    kernel: Any = None
    kernel_file: Any = None
    emulate: Any = None
    blocking: Any = None
    peers: bool = False
    peer: Any = None
    no_tuned: bool = False
    require_matrix: bool = False
    usm: Any = None

    cache: Any = None
    iterations: int | None = None
    min_time: float = 1.0
    repeat: int = 1
    interleave: bool = False
    timeout: float = 300.0
    check_only: bool = False
    no_check: bool = False
    no_peak: bool = False
    seed: int = 0
    shard: Any = None
    tag: Any = None

    json: Any = None
    csv: Any = None
    no_save: bool = False
    resume: Any = None
    list: bool = False

    def __post_init__(self) -> None:
        for name, least in (("iterations", 1), ("repeat", 1), ("seed", 0)):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, parsing.whole_number(name, value, least))
        parsing.seconds("min-time", self.min_time)
        parsing.seconds("timeout", self.timeout)
        parsing.shard(self.shard)
        parsing.assignments("tag", self.tag)
        for option, choices in (("emulate", FAMILIES), ("cache", CACHE_STATES), ("usm", USM_KINDS)):
            for name in parsing.names(getattr(self, option)):
                require_choice(f"value for --{option}", name, choices)
        if self.check_only and self.no_check:
            raise InputError("--check-only and --no-check together leave nothing to do")
        if self.json is not None and str(self.json) == str(self.csv):
            raise InputError(f"--json and --csv cannot both write to {self.json}")

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> "Options":
        known = {field.name for field in dataclasses.fields(cls)}
        if unknown := sorted(keywords.keys() - known):
            raise InputError(f"there is no option {unknown[0]!r}")
        return cls(**{name: _plain(value) for name, value in keywords.items()})

    def as_keywords(self) -> dict[str, Any]:
        """What differs from the defaults, as a result file keeps it for `--resume`."""
        return {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)
            if getattr(self, field.name) != field.default and field.name not in OUTPUT_OPTIONS
        }


def _plain(value: Any) -> Any:
    """Something that JSON can hold, and that can be read twice."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        if isinstance(value, range):
            parsing.require_within_limit(len(value))
        return [_plain(item) for item in value]
    return int(value) if isinstance(value, Integral) and not isinstance(value, bool) else value
