"""Runs a kernel once, in this process, on a user's arrays."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jmbench.contender import Array, Operands
from jmbench.dtypes import (
    FORMATS,
    FP8_TYPES,
    WEIGHT_BLOCKS,
    accumulator_type,
    numpy_type,
    rounded_to,
)
from jmbench.errors import InputError, JmbenchError
from jmbench.kernels.contender import KernelContender
from jmbench.kernels.planning import plan
from jmbench.kernels.selection import choose
from jmbench.kernels.tuning import Tuning
from jmbench.problem import Problem
from jmbench.runner import parsing
from jmbench.runner.options import Options
from jmbench.runner.planning import memory
from jmbench.runner.planning.sweep import find_targets

ARRAY_TYPES = {"float16": "fp16", "float32": "fp32", "int8": "int8"}
ARRAY_TYPES |= {str(FORMATS[name].numpy_name): name for name in ("bf16", *FP8_TYPES)}


def multiply(
    a: Array,
    b: Array,
    bias: Array | None,
    terms: dict[str, Any],
    options: Options,
    scales: tuple[float, float] | None = None,
) -> Array:
    """`terms` holds a Problem's dtype and weights, which may be None, out_dtype and epilogue."""
    dtype, b_format = _operand_types(a, b, terms.pop("dtype"), terms.pop("weights"))
    is_packed = b_format in WEIGHT_BLOCKS
    b_shape = _decoded_shape(a, b, b_format) if is_packed else b.shape
    batch_shape = _batch_shape(a.shape, b_shape)
    (m, k), n, batch = a.shape[-2:], b_shape[-1], math.prod(batch_shape)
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
        weights=b_format,
        layout="".join("t" if _is_transposed(x) else "n" for x in (a, b)),
        bias=bias is not None,
        broadcast=next(iter(shared), "none"),
        **terms,
    )
    tensor_scales = _tensor_scales(problem, scales)

    def stacked(x: Array, count: int) -> Array:
        x = np.broadcast_to(x, batch_shape + x.shape[-2:]) if count > 1 else x
        return x.reshape(count, *x.shape[-2:])

    def operands() -> Operands:
        given_b = stacked(b if is_packed else rounded(b, b_format), problem.b_batch)
        return Operands(
            stacked(rounded(a, dtype), problem.a_batch),
            given_b,  # a kernel does not look at this if there are packed bytes
            None if bias is None else bias.astype(accumulator_type(dtype)),
            packed=given_b if is_packed else None,
            scales=tensor_scales,
        )

    return run_once(problem, options, operands).reshape(*batch_shape, m, n)


def run_once(problem: Problem, options: Options, make_operands: Callable[[], Operands]) -> Array:
    """The operands are made only once it is known that there is room and a kernel for them."""
    target = find_targets(options)[0]
    memory.require_room_for_operands(problem, target.device)
    choices = choose(problem, target, parsing.names(options.kernel), Tuning())
    choice = next((c for c in choices if not plan(c, problem, target).refusal), choices[0])
    with contextlib.closing(KernelContender(choice, problem, target)) as contender:
        contender.prepare(make_operands())
        contender.sample(1)
        output = contender.output()
    if not output.guards_intact:
        raise JmbenchError(f"{choice.kernel.name} wrote outside its output")
    return output.values


def _operand_types(a: Array, b: Array, dtype: str | None, weights: str | None) -> tuple[str, str]:
    """A's type and B's format: what was asked for, or else what the arrays hold."""
    for field, value in (("dtype", dtype), ("weights", weights)):
        if value:
            Problem.require_known(field, value)
    a_type, b_type = (ARRAY_TYPES.get(x.dtype.name) for x in (a, b))
    if weights in WEIGHT_BLOCKS:
        if (dtype or a_type) != "bf16":
            raise InputError(
                f"{weights} weights need bfloat16 activations, not {dtype or a.dtype}; "
                "dtype='bf16' has them rounded"
            )
        return "bf16", weights
    if dtype:
        keeps_b = dtype in FP8_TYPES and b_type in FP8_TYPES
        return dtype, weights or (b_type if keeps_b and b_type else dtype)
    if a_type in FP8_TYPES and (b_format := weights or b_type) in FP8_TYPES:
        return a_type, b_format
    if a_type is None or a_type != b_type:
        raise InputError(
            f"a is {a.dtype} and b is {b.dtype}; give both one of {', '.join(ARRAY_TYPES)}, "
            "or pass dtype= to have them rounded"
        )
    return a_type, weights or a_type


def rounded(x: Array, dtype: str) -> Array:
    if dtype in FP8_TYPES and x.dtype == np.uint8:
        raise InputError(
            f"to pass bytes of {dtype}, view them as ml_dtypes.{FORMATS[dtype].numpy_name}"
        )
    if x.dtype.kind in "biuf" or x.dtype.name in ARRAY_TYPES:
        # ml_dtypes cannot cast between all of its own types.
        converts_fp8 = x.dtype != numpy_type(dtype) and (dtype in FP8_TYPES or x.itemsize == 1)
        source = x.astype(np.float32) if converts_fp8 else x
        result = rounded_to(source, dtype)
        if dtype == "int8":
            fits = np.array_equal(source, result)
        else:  # an overflow would be NaN in e4m3
            fits = not converts_fp8 or np.array_equal(np.isfinite(source), np.isfinite(result))
        if fits:
            return result
    raise InputError(f"an array of {x.dtype} has values that {dtype} cannot hold")


def _decoded_shape(a: Array, packed: Array, weights: str) -> tuple[int, ...]:
    """(..., K, N), for bytes that have a row for each column of the result."""
    block = WEIGHT_BLOCKS[weights]
    if packed.dtype != np.uint8 or min(a.ndim, packed.ndim) < 2:
        raise InputError(
            f"{weights} takes a of shape (..., M, K) and ggml's bytes as uint8, (..., N, bytes); "
            f"a is {a.shape} and b is {packed.dtype}, {packed.shape}"
        )
    k, (*batch_shape, n, row_bytes) = a.shape[-1], packed.shape
    Problem(1, 1, k, weights=weights)  # which refuses a K that is not whole blocks
    if row_bytes != (needed := k // block.weights * block.bytes):
        raise InputError(
            f"a row of b has {row_bytes} bytes; {k} weights of {weights} take {needed}, "
            f"in blocks of {block.weights} weights and {block.bytes} bytes"
        )
    return (*batch_shape, k, n)


def _tensor_scales(problem: Problem, scales: tuple[float, float] | None) -> Array | None:
    if not problem.has_tensor_scales:
        if scales is not None:
            raise InputError(f"scales= is for e4m3, e5m2 and nvfp4, not {problem.b_format}")
        return None
    with contextlib.suppress(TypeError, ValueError):
        if (both := np.array((1, 1) if scales is None else scales, np.float32)).shape == (2,):
            return both
    raise InputError(f"scales= takes two numbers, A's and B's, not {scales!r}")


def _batch_shape(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
    with contextlib.suppress(ValueError):
        if min(len(a), len(b)) >= 2 and a[-1] == b[-2]:
            return np.broadcast_shapes(a[:-2], b[:-2])
    raise InputError(f"cannot multiply {a} by {b}; give (..., M, K) and (..., K, N)")


def _is_transposed(x: Array) -> bool:
    return x.swapaxes(-1, -2).flags.c_contiguous and not x.flags.c_contiguous
