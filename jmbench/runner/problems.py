"""Multiplies the options out into problems."""

import dataclasses
import itertools
import math
from typing import Any

from jmbench.errors import InputError
from jmbench.problem import Problem, RefusedProblem
from jmbench.runner import parsing
from jmbench.runner.options import Options

DEFAULT_SIZE = 2048


def list_problems(options: Options) -> list[Problem | RefusedProblem]:
    bases: list[Problem | RefusedProblem] = []
    bases += [Problem(size, size, size) for size in parsing.numbers("size", options.size)]
    bases += [Problem(*shape) for shape in parsing.shapes(options.shape)]
    overrides = _overrides(options)
    bases = bases or [Problem(DEFAULT_SIZE, DEFAULT_SIZE, DEFAULT_SIZE)]
    parsing.require_within_limit(len(bases) * len(overrides))

    problems: list[Problem | RefusedProblem] = []
    invalid: list[InputError] = []
    for base, fields in itertools.product(bases, overrides):
        try:
            problems.append(base if isinstance(base, RefusedProblem) else _overridden(base, fields))
        except InputError as error:
            # In a product of lists, such as int8,bf16 by gelu,none, some pairs mean nothing.
            invalid.append(error)
    if not problems:
        raise invalid[0]
    return problems


def _overrides(options: Options) -> list[dict[str, Any]]:
    lists: dict[str, list[Any]] = {
        name: parsing.names(getattr(options, name)) for name in Problem.CHOICES
    }
    for name, values in lists.items():
        for value in values:
            Problem.require_known(name, value)
    lists["batch"] = parsing.numbers("batch", options.batch)
    lists["bias"] = [] if options.bias is None else [bool(options.bias)]
    lists = {name: values for name, values in lists.items() if values}
    parsing.require_within_limit(math.prod(map(len, lists.values())))
    return [dict(zip(lists, each, strict=True)) for each in itertools.product(*lists.values())]


def _overridden(base: Problem, fields: dict[str, Any]) -> Problem:
    if fields.get("dtype", base.dtype) != base.dtype:
        # What went with the old type gives way to the new type's default.
        fields = {
            "out_dtype": "",
            **({"epilogue": ""} if fields["dtype"] == "int8" else {}),
            **fields,
        }
    return dataclasses.replace(base, **fields)


def list_runnable_problems(options: Options) -> list[Problem]:
    return [problem for problem in list_problems(options) if isinstance(problem, Problem)]
