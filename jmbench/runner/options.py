"""The options of a run. The command line's flags and `jmbench.run`'s keywords are these names."""

import dataclasses
import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self, TypeVar

from jmbench.backends.device import Tile
from jmbench.backends.discovery import USM_KINDS
from jmbench.dtypes import DTYPES, our_type
from jmbench.errors import InputError, suggestion
from jmbench.kernels.families import FAMILIES
from jmbench.problem import OPS, Problem, Shape, require_choice, rules_of, shape_help
from jmbench.runner import parsing

CACHE_STATES = ("hot", "cold")
# These say where results go, and not what is run.
OUTPUT_OPTIONS = ("json", "csv", "no_save", "save_wrong", "resume", "list")

Value = TypeVar("Value")


@dataclass(frozen=True)
class AskedBlocking:
    """One of the combinations that `--blocking` multiplies out to."""

    sub_group_block: Tile | None
    knobs: dict[str, int]


# Each of these parsers takes an option's name and its value as given.


_flag = parsing.switch


def _optional_flag(option: str, value: object) -> bool | None:
    return None if value is None else _flag(option, value)


def _optional_count(option: str, value: object) -> int | None:
    return None if value is None else parsing.whole_number(option, value)


def _file_to_read(option: str, value: object) -> str | None:
    return parsing.path(option, value or None)


def _folder(option: str, value: object) -> str | None:
    path = parsing.path(option, value)
    if path and os.path.exists(path) and not os.path.isdir(path):  # noqa: PTH110, PTH112
        raise InputError(f"--{option} takes a folder, and {path} is a file")
    return path


def _command(option: str, value: object) -> str | None:
    if value is None or (isinstance(value, str) and value.strip()):
        return value
    raise InputError(f"--{option} takes a command, such as 'env IGC_X=1 jmbench'")


def _names(option: str, value: object, choices: Sequence[str] = ()) -> list[str]:
    names = parsing.names(value)
    if choices:
        for name in names:
            require_choice(f"value for --{option}", name, choices)
    return names


def _problem_values(option: str, value: object) -> list[str]:
    names = parsing.names(value)
    if option in ("dtype", "out-dtype", "weights", "activations"):
        names = list(dict.fromkeys(map(our_type, names)))
    for name in names:
        # A's own type asks for an operand that is not quantised.
        if option not in ("weights", "activations") or name not in DTYPES:
            Problem.require_known(option.replace("-", "_"), name)
    return names


def _texts(option: str, value: object) -> list[str]:
    return [str(item) for item in value] if isinstance(value, list) else []


def _shapes(option: str, value: object) -> list[Shape]:
    """Those of any operation. Planning refuses one that none of those asked for takes."""
    ranks = tuple(rank for op in OPS for rank in rules_of(op).ranks)
    return parsing.shapes(value, ranks, shape_help(OPS))


def _blockings(option: str, value: object) -> list[AskedBlocking]:
    return [AskedBlocking(each.pop("sg", None), each) for each in parsing.blockings(value)]


def _shard(option: str, value: object) -> tuple[int, int]:
    return parsing.shard(value)


def _tags(option: str, value: object) -> dict[str, str]:
    return {key: str(item) for key, item in parsing.assignments(option, value).items()}


def _option(parse: Callable[[str, Any], Value], unset: object = None) -> Value:
    """A field that `parse` fills. `unset` is what a user would give to get the default."""
    metadata = {"parse": parse, "unset": unset}
    return dataclasses.field(default_factory=lambda: parse("", unset), metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Options:
    """Parsed and checked; make them with `from_keywords`. An empty list was not given."""

    size: Sequence[int] = _option(parsing.numbers)
    shape: Sequence[Shape] = _option(_shapes)
    batch: Sequence[int] = _option(parsing.numbers)
    problems: Sequence[str] = _option(parsing.paths)
    # DataFrames that were given as `problems`, as CSV, so that a result file can keep them.
    problem_tables: Sequence[str] = _option(_texts)
    suite: Sequence[str] = _option(_names)
    op: Sequence[str] = _option(_problem_values)
    dtype: Sequence[str] = _option(_problem_values)
    out_dtype: Sequence[str] = _option(_problem_values)
    epilogue: Sequence[str] = _option(_problem_values)
    bias: bool | None = _option(_optional_flag)  # None leaves it to a problem file
    layout: Sequence[str] = _option(_problem_values)
    broadcast: Sequence[str] = _option(_problem_values)
    weights: Sequence[str] = _option(_problem_values)
    activations: Sequence[str] = _option(_problem_values)
    tokens: Sequence[int] = _option(parsing.numbers)
    causal: bool = _option(_flag, False)
    causal_end: bool = _option(_flag, False)
    kv_heads: Sequence[int] = _option(parsing.numbers)
    window: Sequence[int] = _option(parsing.numbers)
    scale: float | None = _option(parsing.real)
    experts: Sequence[int] = _option(parsing.numbers)
    top_k: Sequence[int] = _option(parsing.numbers)
    model: str | None = _option(_file_to_read)
    context: int | None = _option(_optional_count)

    device: Sequence[str] = _option(_names)
    kernel: Sequence[str] = _option(_names)
    kernel_file: str | None = _option(_file_to_read)
    emulate: Sequence[str] = _option(functools.partial(_names, choices=FAMILIES))
    blocking: Sequence[AskedBlocking] = _option(_blockings)  # if not given, one that asks nothing
    peers: bool = _option(_flag, False)
    peer: Sequence[str] = _option(_names)
    no_tuned: bool = _option(_flag, False)
    require_matrix: bool = _option(_flag, False)
    usm: Sequence[str] = _option(functools.partial(_names, choices=USM_KINDS))

    cache: Sequence[str] = _option(functools.partial(_names, choices=CACHE_STATES))
    iterations: int | None = _option(_optional_count)
    min_time: float = _option(parsing.seconds, 1.0)
    repeat: int = _option(parsing.whole_number, 1)
    against: str | None = _option(_command)
    interleave: bool = _option(_flag, False)
    timeout: float = _option(parsing.seconds, 300.0)
    check_only: bool = _option(_flag, False)
    no_check: bool = _option(_flag, False)
    no_peak: bool = _option(_flag, False)
    seed: int = _option(functools.partial(parsing.whole_number, least=0), 0)
    shard: tuple[int, int] = _option(_shard)
    tag: Mapping[str, str] = _option(_tags)

    json: str | None = _option(parsing.path)
    csv: str | None = _option(parsing.path)
    no_save: bool = _option(_flag, False)
    save_wrong: str | None = _option(_folder)
    resume: str | None = _option(_file_to_read)
    list: bool = _option(_flag, False)

    # What differs from the defaults, as it was given. A result file keeps this for `--resume`.
    keywords: Mapping[str, object] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.check_only and self.no_check:
            raise InputError("--check-only and --no-check together leave nothing to do")
        if self.causal and self.causal_end:
            raise InputError("--causal and --causal-end are two masks; choose one")
        if self.json is not None and self.json == self.csv:
            raise InputError(f"--json and --csv cannot both write to {self.json}")

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, object]) -> Self:
        """A value is the command line's text, a Python value, or a list of either."""
        known = {field.name: field.metadata for field in dataclasses.fields(cls) if field.metadata}
        if unknown := sorted(keywords.keys() - known.keys()):
            raise InputError(f"there is no option {unknown[0]!r}{suggestion(unknown[0], known)}")
        parsed, kept = {}, {}
        for name in filter(keywords.__contains__, known):
            given = _plain(keywords[name])
            option = name.replace("_", "-")
            try:
                parsed[name] = known[name]["parse"](option, given)
            except TypeError as error:  # only Python and edited files can give another type
                raise InputError(f"--{option} cannot be {given!r:.40}") from error
            if type(parsed[name]) is int:
                given = parsed[name]  # files have 3 for the command line's "3"
            if given != known[name]["unset"] and name not in OUTPUT_OPTIONS:
                kept[name] = given
        return cls(**parsed, keywords=kept)


@dataclass(frozen=True, kw_only=True)
class CellOptions(Options):
    """Of `conform` and `tiles`."""

    compile_only: Sequence[str] = _option(functools.partial(_names, choices=FAMILIES))
    only: Sequence[str] = _option(parsing.paths)  # a cell's name has commas, as a path may
    all_sizes: bool = _option(_flag, False)
    min_time: float = _option(parsing.seconds, 0.2)
    timeout: float = _option(parsing.seconds, 30.0)


def _plain(value: object) -> object:
    """Something that JSON can hold, and that can be read twice."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        if isinstance(value, range):
            parsing.require_within_limit(len(value))
        return [_plain(item) for item in value]
    if isinstance(value, type | IntEnum) or type(value).__name__.lower().endswith("dtype"):
        return our_type(value)
    if hasattr(value, "item"):  # a scalar of NumPy's
        return value.item()
    return value
