"""Reads lists of problems. A format is a module with `recognises(source)` and `read(source)`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from jmbench.errors import InputError
from jmbench.problem import Problem, RefusedProblem, require_choice
from jmbench.problem_files import benchdnn, sycl_tla, table
from jmbench.problem_files.request import settle
from jmbench.problem_files.source import Source

FORMATS = (table, sycl_tla, benchdnn)
SUITES = ("smoke", "square", "llm", "bert", "edges")


def read_problems(
    path: str | Path, overrides: Sequence[Mapping[str, Any]] = ({},)
) -> Iterator[Problem | RefusedProblem]:
    """Each of the file's cases under each set of overrides. Lazy, as comma lists multiply out."""
    source = Source.load(Path(path))
    # The table reader also takes a header behind a #, and says what is expected if there is none.
    reader = next((each for each in FORMATS if each.recognises(source)), table)
    is_empty = True
    for request in reader.read(source):
        is_empty = False
        yield from (settle(request, fields) for fields in overrides)
    if is_empty:
        raise InputError(f"{path} holds no problems")


def suite_path(name: str) -> Path:
    require_choice("suite", name, SUITES)
    return Path(__file__).with_name("suites") / f"{name}.csv"
