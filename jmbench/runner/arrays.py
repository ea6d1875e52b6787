"""Runs a kernel once, in this process, on a user's arrays."""

import contextlib
import math
from typing import Any

import numpy as np

from jmbench.contender import Array, Operands
from jmbench.errors import InputError, JmbenchError
from jmbench.kernels.contender import KernelContender
from jmbench.kernels.planning import plan
from jmbench.kernels.selection import choose
from jmbench.kernels.tuning import Tuning
from jmbench.problem import Problem
from jmbench.runner import memory, parsing
from jmbench.runner.options import Options
from jmbench.runner.sweep import find_targets
from jmbench.workloads.elements import NUMPY_TYPES, rounded_to, sum_type

ARRAY_TYPES = {"bfloat16": "bf16", "float16": "fp16", "float32": "fp32", "int8": "int8"}


def multiply(
    a: Array,
    b: Array,
    bias: Array | None,
    terms: dict[str, Any],
    options: Options,
    scales: tuple[float, float] | None = None,
) -> Array:
    """`terms` holds the dtype, out_dtype and epilogue of a Problem; the first may be None."""
    if terms["weights"] or scales:
        raise InputError("no kernel takes weights= or scales=")
    dtype = _operand_type(a, b, terms.pop("dtype"))
    batch_shape = _batch_shape(a, b)
    (m, k), n, batch = a.shape[-2:], b.shape[-1], math.prod(batch_shape)
    if bias is not None and bias.shape != (n,):
        raise InputError(f"bias has shape {bias.shape}; it needs one value per column, ({n},)")
    if bias is not None and dtype == "int8" and bias.dtype.kind not in "iu":
        raise InputError(f"an int8 product takes an integer bias, not {bias.dtype}")

    shared = [name for name, x in (("b", b), ("a", a)) if math.prod(x.shape[:-2]) == 1]
    problem = Problem(
        m,
        n,
        k,
        batch,
        dtype=dtype,
        layout="".join("t" if _is_transposed(x) else "n" for x in (a, b)),
        bias=bias is not None,
        broadcast=next(iter(shared), "none"),
        **terms,
    )
    target = find_targets(options)[0]
    memory.require_room_for_operands(problem, target.device)
    choices = choose(problem, target, parsing.names(options.kernel), Tuning())
    choice = next((c for c in choices if not plan(c, problem, target).refusal), choices[0])

    def stacked(x: Array, count: int) -> Array:
        x = np.broadcast_to(x, batch_shape + x.shape[-2:]) if count > 1 else x
        return rounded_to(x, dtype).reshape(count, *x.shape[-2:])

    bias = None if bias is None else bias.astype(sum_type(dtype))
    with contextlib.closing(KernelContender(choice, problem, target)) as contender:
        contender.prepare(Operands(stacked(a, problem.a_batch), stacked(b, problem.b_batch), bias))
        contender.sample(1)
        output = contender.output()
    if not output.guards_intact:
        raise JmbenchError(f"{choice.kernel.name} wrote outside its output")
    return output.values.reshape(*batch_shape, m, n)


def _operand_type(a: Array, b: Array, asked: str | None) -> str:
    if asked:
        Problem.require_known("dtype", asked)
        for x in (a, b):
            is_real = x.dtype.kind in "biuf" or x.dtype == NUMPY_TYPES["bf16"]
            if not is_real or (asked == "int8" and not np.array_equal(x, x.astype(np.int8))):
                raise InputError(f"an array of {x.dtype} has values that {asked} cannot hold")
        return asked
    if a.dtype.name != b.dtype.name or a.dtype.name not in ARRAY_TYPES:
        raise InputError(
            f"a is {a.dtype} and b is {b.dtype}; give both one of {', '.join(ARRAY_TYPES)}, "
            "or pass dtype= to have them rounded"
        )
    return ARRAY_TYPES[a.dtype.name]


def _batch_shape(a: Array, b: Array) -> tuple[int, ...]:
    with contextlib.suppress(ValueError):
        if min(a.ndim, b.ndim) >= 2 and a.shape[-1] == b.shape[-2]:
            return np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    raise InputError(f"cannot multiply {a.shape} by {b.shape}; give (..., M, K) and (..., K, N)")


def _is_transposed(x: Array) -> bool:
    return x.swapaxes(-1, -2).flags.c_contiguous and not x.flags.c_contiguous
