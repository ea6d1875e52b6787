"""Multiplies the options out, and the files that they name, into problems."""

import itertools
import math
import os
from pathlib import Path
from typing import Any

from jmbench.dtypes import DTYPES
from jmbench.errors import InputError, UnavailableError
from jmbench.problem import DEFAULT_OP, OPS, Problem, RefusedProblem, is_for_other_ops, rules_of
from jmbench.problem_files import gguf_model, read_problems, suite_path
from jmbench.runner import parsing
from jmbench.runner.options import Options


def list_problems(options: Options) -> list[Problem | RefusedProblem]:
    files: list[str | Path] = [
        *_paths(options.problems),
        *map(suite_path, parsing.names(options.suite)),
    ]
    tokens = parsing.numbers("tokens", options.tokens)
    if tokens and not any(gguf_model.recognises(Path(path)) for path in files):
        raise InputError("--tokens is for a GGUF file, given with --problems")
    overrides = _overrides(options)
    shapes = _shapes(options, wants_default=not files)
    parsing.require_within_limit(len(shapes) * len(overrides))

    problems: list[Problem | RefusedProblem] = [*_multiplied_out(shapes, overrides)]
    for path in files:
        for problem in read_problems(path, overrides, tokens):
            problems.append(problem)
            parsing.require_within_limit(len(problems))
    return problems


def list_runnable_problems(options: Options) -> list[Problem]:
    listed = list_problems(options)
    refused = [each for each in listed if isinstance(each, RefusedProblem)]
    if len(refused) == len(listed):
        raise UnavailableError(refused[0].reason)
    return [each for each in listed if isinstance(each, Problem)]


def _shapes(options: Options, wants_default: bool) -> list[dict[str, Any]]:
    """Problem's keywords for each shape. It is for those operations that take as many extents."""
    ops = {op: rules_of(op) for op in OPS if op in (parsing.names(options.op) or [DEFAULT_OP])}
    sizes = parsing.numbers("size", options.size)
    ranks = tuple(rank for rules in ops.values() for rank in rules.ranks)
    forms = "; or ".join(rules.shape_help for rules in ops.values())
    given = parsing.shapes(options.shape, ranks, forms)
    wants_default = wants_default and not (sizes or given)

    shapes = []
    for op, rules in ops.items():
        for size in [rules.default_size] if wants_default else sizes:
            shapes.append((op, rules.shape_of_size(size)))
    for shape in given:
        shapes += [(op, shape) for op, rules in ops.items() if len(shape) in rules.ranks]
    return [{"op": op, **ops[op].fields_of_shape(shape)} for op, shape in shapes]


def _paths(value: Any) -> list[str]:
    """One path or a list of them. Unlike a name, a path keeps its commas and its capitals."""
    if isinstance(value, list | tuple):
        return [path for item in value for path in _paths(item)]
    if value is not None and not isinstance(value, str | os.PathLike):
        raise InputError(f"--problems takes a file's path, not {value!r}")
    return [] if value is None else [os.fspath(value)]


def _overrides(options: Options) -> list[dict[str, Any]]:
    lists: dict[str, list[Any]] = {
        name: parsing.names(getattr(options, name)) for name in Problem.CHOICES
    }
    for name, values in lists.items():
        for value in values:
            if name != "weights" or value not in DTYPES:  # A's own type asks for a plain B
                Problem.require_known(name, value)
    lists["batch"] = parsing.numbers("batch", options.batch)
    lists["bias"] = [] if options.bias is None else [bool(options.bias)]
    lists["causal"] = [True] if options.causal else []
    for op in lists["op"]:
        if lists["batch"] and "batch" not in rules_of(op).options:
            form = rules_of(op).shape_forms[0]
            raise InputError(
                f"{is_for_other_ops('batch')}; {op}'s batch is the B of --shape {form}"
            )
    lists = {name: values for name, values in lists.items() if values}
    parsing.require_within_limit(math.prod(map(len, lists.values())))
    return [dict(zip(lists, each, strict=True)) for each in itertools.product(*lists.values())]


def _multiplied_out(shapes: list[dict[str, Any]], overrides: list[dict[str, Any]]) -> list[Problem]:
    problems, invalid = [], []
    for shape, fields in itertools.product(shapes, overrides):
        if fields.get("op", DEFAULT_OP) != shape["op"]:
            continue
        try:
            problems.append(Problem(**(shape | fields)))
        except InputError as error:
            # In a product of lists, such as int8,bf16 by gelu,none, some pairs mean nothing.
            invalid.append(error)
    if invalid and not problems:
        raise invalid[0]
    return problems
