"""Reads lists of problems. A text format is a module with `recognises` and `read` of a Source."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from jmbench.errors import InputError
from jmbench.problem import Problem, RefusedProblem, require_choice
from jmbench.problem_files import benchdnn, gguf_model, sycl_tla, table
from jmbench.problem_files.request import Request, to_problem, with_defaults
from jmbench.problem_files.source import Source

FORMATS = (table, sycl_tla, benchdnn)
SUITES = ("smoke", "square", "llm", "bert", "edges")


def read_problems(
    origin: Path | Source,
    overrides: Sequence[Mapping[str, Any]] = ({},),
    tokens: Sequence[int] = (),
    defaults: Mapping[str, Any] | None = None,
) -> Iterator[Problem | RefusedProblem]:
    """Each of the file's cases under each set of overrides. Lazy, as comma lists multiply out."""
    is_empty = True
    for request in _requests(origin, tokens):
        is_empty = False
        request = Request(with_defaults(request.fields, defaults or {}), request.refusals)
        yield from (to_problem(request, fields) for fields in overrides)
    if is_empty:
        path = origin if isinstance(origin, Path) else origin.path
        raise InputError(f"{path} holds no problems")


def _requests(origin: Path | Source, tokens: Sequence[int]) -> Iterable[Request]:
    if isinstance(origin, Source):
        return table.read(origin)
    if gguf_model.recognises(origin):
        return gguf_model.read(origin, tokens)
    source = Source.load(origin)
    # The table reader also takes a header behind a #, and says what is expected if there is none.
    reader = next((each for each in FORMATS if each.recognises(source)), table)
    requests: Iterable[Request] = reader.read(source)
    return requests


def suite_path(name: str) -> Path:
    require_choice("suite", name, SUITES)
    return Path(__file__).with_name("suites") / f"{name}.csv"
