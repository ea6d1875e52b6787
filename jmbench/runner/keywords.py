"""The keywords of `jmbench.run`: their types, for editors, and what only Python can give."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass
from typing import Any, ParamSpec, SupportsIndex, TypeVar

import pandas as pd

from jmbench.errors import InputError
from jmbench.problem_files import table

Keywords = ParamSpec("Keywords")
Result = TypeVar("Result")

FilePath = str | os.PathLike[str]
Names = str | Iterable[str] | None
Numbers = str | SupportsIndex | Iterable[str | SupportsIndex] | None
Shapes = str | Iterable[str | SupportsIndex | Iterable[SupportsIndex]] | None
Types = object  # names, or the types of NumPy, PyTorch or gguf; one or a list

SOURCES_OF_PROBLEMS = ("size", "shape", "problems", "suite")
# These multiply the problems out, so an empty one leaves none.
FACTORS = (
    *("batch", "op", "dtype", "out_dtype", "epilogue", "layout", "broadcast", "tokens"),
    *("kv_heads", "window", "experts", "top_k"),
)


@dataclass(kw_only=True)
class RunKeywords:
    size: Numbers = None
    shape: Shapes = None
    batch: Numbers = None
    problems: FilePath | pd.DataFrame | Iterable[FilePath | pd.DataFrame] | None = None
    suite: Names = None
    op: Names = None
    dtype: Types = None
    out_dtype: Types = None
    epilogue: Names = None
    bias: bool | None = None
    layout: Names = None
    broadcast: Names = None
    weights: Types = None
    activations: Names = None
    tokens: Numbers = None
    causal: bool = False
    causal_end: bool = False
    kv_heads: Numbers = None
    window: Numbers = None
    scale: float | None = None
    experts: Numbers = None
    top_k: Numbers = None
    model: FilePath | None = None
    context: int | None = None

    device: Names = None
    kernel: Names = None
    kernel_file: FilePath | None = None
    emulate: Names = None
    blocking: Names | Mapping[str, Any] = None
    peers: bool = False
    peer: Names = None
    no_tuned: bool = False
    require_matrix: bool = False
    usm: Names = None

    cache: Names = None
    iterations: int | None = None
    min_time: float = 1.0
    repeat: int = 1
    against: str | None = None
    interleave: bool = False
    timeout: float = 300.0
    check_only: bool = False
    no_check: bool = False
    no_peak: bool = False
    seed: int = 0
    shard: str | tuple[int, int] | None = None
    tag: Names | Mapping[str, Any] = None

    json: FilePath | None = None
    csv: FilePath | None = None
    no_save: bool = True
    save_wrong: FilePath | None = None
    resume: FilePath | None = None
    list: bool = False


def takes(
    keywords: Callable[Keywords, object],
) -> Callable[[Callable[..., Result]], Callable[Keywords, Result]]:
    """Gives a function of `**options` a signature. It still gets only what the caller has set."""

    def declare(function: Any) -> Any:
        parameters = inspect.signature(keywords).parameters.values()
        function.__signature__ = inspect.signature(function).replace(parameters=[*parameters])
        return function

    return declare


def as_options(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Puts each DataFrame as text, and refuses an empty list that would pass for the default."""
    empty = [name for name, x in keywords.items() if isinstance(x, Sized) and len(x) == 0]
    has_problems = any(keywords.get(x) is not None and x not in empty for x in SOURCES_OF_PROBLEMS)
    for name in empty:
        if name in FACTORS or (name in SOURCES_OF_PROBLEMS and not has_problems):
            raise InputError(f"{name} is empty, which leaves nothing to run")

    given = keywords.get("problems")
    files = given if isinstance(given, list | tuple) else [given]
    if not (frames := [each for each in files if isinstance(each, pd.DataFrame)]):
        return dict(keywords)
    return {
        **keywords,
        "problems": [each for each in files if not isinstance(each, pd.DataFrame)] or None,
        "problem_tables": [table.text_of(frame) for frame in frames],
    }


def spelt(keywords: Mapping[str, Any]) -> str:
    """The call, on one line."""

    def short(value: object) -> str:
        if isinstance(value, pd.DataFrame):
            return f"<DataFrame of {len(value)} rows>"
        return f"[{', '.join(map(short, value))}]" if isinstance(value, list) else repr(value)

    return f"jmbench.run({', '.join(f'{name}={short(x)}' for name, x in keywords.items())})"
