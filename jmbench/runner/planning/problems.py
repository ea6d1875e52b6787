"""Multiplies the options out, and the files that they name, into problems."""

import itertools
import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jmbench.errors import InputError, UnavailableError
from jmbench.problem import (
    DEFAULT_OP,
    OPS,
    Problem,
    RefusedProblem,
    is_for_other_ops,
    rules_of,
    shape_help,
)
from jmbench.problem_files import gguf_model, model, read_problems, suite_path
from jmbench.problem_files.request import to_problem, with_defaults
from jmbench.problem_files.source import Source
from jmbench.runner import parsing
from jmbench.runner.options import Options

MODEL_OPTIONS = ("dtype", "weights", "activations", "out_dtype", "layout")


def list_problems(
    options: Options, defaults: Mapping[str, Any] | None = None
) -> list[Problem | RefusedProblem]:
    """`defaults` are for the fields that neither an option nor a file sets."""
    if options.model:
        return _of_model(Path(options.model), options)
    if options.context:
        raise InputError("--context is for jmbench model")
    paths = [*map(Path, options.problems), *map(suite_path, options.suite)]
    frames = [Source.of(Path("the DataFrame"), text.encode()) for text in options.problem_tables]
    files: list[Path | Source] = [*paths, *frames]
    if options.tokens and not any(map(gguf_model.recognises, paths)):
        raise InputError("--tokens is for a GGUF file, given with --problems")
    overrides = _overrides(options)
    shapes = _shapes(options, wants_default=not files)
    parsing.require_within_limit(len(shapes) * len(overrides))

    problems: list[Problem | RefusedProblem] = [*_multiplied_out(shapes, overrides, defaults or {})]
    for file in files:
        for problem in read_problems(file, overrides, options.tokens, defaults):
            problems.append(problem)
            parsing.require_within_limit(len(problems))
    return problems


def _of_model(path: Path, options: Options) -> list[Problem | RefusedProblem]:
    """An option applies to those of the model's operations that take it."""
    overrides, *others = _overrides(options)
    sources = ("size", "shape", "problems", "problem_tables", "suite")
    for name in (*overrides, *filter(lambda source: getattr(options, source), sources)):
        if name not in MODEL_OPTIONS:
            raise InputError(f"--{name.replace('_', '-')} is the model's to say")
    if others:
        raise InputError("a model runs in one set of types at a time; run each, and compare them")
    problems = []
    for request in model.read(path, options.tokens, options.context):
        taken = ("dtype", *rules_of(request.fields["op"]).options)
        problems.append(to_problem(request, {x: overrides[x] for x in overrides if x in taken}))
        parsing.require_within_limit(len(problems))
    return problems


def list_runnable_problems(
    options: Options, defaults: Mapping[str, Any] | None = None
) -> list[Problem]:
    listed = list_problems(options, defaults)
    refused = [each for each in listed if isinstance(each, RefusedProblem)]
    if len(refused) == len(listed):
        raise UnavailableError(refused[0].reason)
    return [each for each in listed if isinstance(each, Problem)]


def _shapes(options: Options, wants_default: bool) -> list[dict[str, Any]]:
    """Problem's keywords for each shape. It is for those operations that take as many extents."""
    ops = {op: rules_of(op) for op in OPS if op in (options.op or [DEFAULT_OP])}
    wants_default = wants_default and not (options.size or options.shape)
    shapes = []
    for op, rules in ops.items():
        for size in [rules.default_size] if wants_default else options.size:
            shapes.append((op, rules.shape_of_size(size)))
    for shape in options.shape:
        takers = [op for op, rules in ops.items() if len(shape) in rules.ranks]
        if not takers:
            forms = shape_help(list(ops))
            raise InputError(f"--shape takes {forms}, not {'x'.join(map(str, shape))!r}")
        shapes += [(op, shape) for op in takers]
    return [{"op": op, **ops[op].fields_of_shape(shape)} for op, shape in shapes]


def _overrides(options: Options) -> list[dict[str, Any]]:
    """Every combination of the options that set a field of Problem."""
    for op in options.op:
        if options.batch and (form := rules_of(op).shape_forms[0]).startswith("B"):
            raise InputError(
                f"{is_for_other_ops('batch')}; {op}'s batch is the B of --shape {form}"
            )
    lists: dict[str, Sequence[object]] = {name: getattr(options, name) for name in Problem.CHOICES}
    for name in ("batch", "kv_heads", "window", "experts", "top_k"):
        lists[name] = getattr(options, name)
    lists["scale"] = [] if options.scale is None else [options.scale]
    lists["bias"] = [] if options.bias is None else [options.bias]
    if options.causal or options.causal_end:
        lists |= {"causal": [True], "causal_end": [options.causal_end]}
    lists = {name: values for name, values in lists.items() if values}
    parsing.require_within_limit(math.prod(map(len, lists.values())))
    return [dict(zip(lists, each, strict=True)) for each in itertools.product(*lists.values())]


def _multiplied_out(
    shapes: list[dict[str, Any]], overrides: list[dict[str, Any]], defaults: Mapping[str, Any]
) -> list[Problem]:
    problems, invalid = [], []
    for shape, fields in itertools.product(shapes, overrides):
        if fields.get("op", DEFAULT_OP) != shape["op"]:
            continue
        try:
            problems.append(Problem(**with_defaults(shape | fields, defaults)))
        except InputError as error:
            # In a product of lists, such as int8,bf16 by gelu,none, some pairs mean nothing.
            invalid.append(error)
    if invalid and not problems:
        raise invalid[0]
    for problem in problems:
        if problem.causal and not problem.causal_end and problem.m < problem.n:
            warnings.warn(
                f"with --causal, no query of {problem.shape} sees a key after key {problem.m - 1}; "
                "for decode, use --causal-end",
                stacklevel=1,
            )
            break
    return problems
