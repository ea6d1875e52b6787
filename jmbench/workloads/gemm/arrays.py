"""Turns the arguments of `jmbench.gemm` into a problem and its operands."""

import contextlib
import math

import numpy as np

from jmbench.contender import Array, Operands
from jmbench.dtypes import DTYPES, FORMATS, FP8_TYPES, WEIGHT_BLOCKS
from jmbench.errors import InputError
from jmbench.problem import Problem
from jmbench.workloads.arrays import ARRAY_TYPES, ArrayCall, rounded

INT32 = np.iinfo(np.int32)


def gemm_call(
    a: Array,
    b: Array,
    bias: Array | None,
    *,
    epilogue: str | None,
    dtype: str | None,
    weights: str | None,
    out_dtype: str | None,
    scales: tuple[float, float] | None,
    activations: str | None = None,
) -> ArrayCall:
    # An empty epilogue is the type's default, which is GELU for every type that can have it.
    epilogue = "" if epilogue == "gelu" else epilogue or "none"
    dtype, b_format = _operand_types(a, b, dtype, weights)
    is_packed = b_format in WEIGHT_BLOCKS
    b_shape = _decoded_shape(a, b, b_format) if is_packed else b.shape
    batch_shape = _batch_shape(a.shape, b_shape)
    (m, k), n, batch = a.shape[-2:], b_shape[-1], math.prod(batch_shape)
    if bias is not None and bias.shape != (n,):
        raise InputError(f"bias has shape {bias.shape}; it needs one value per column, ({n},)")
    if bias is not None and dtype == "int8" and bias.dtype.kind not in "iu":
        raise InputError(f"an int8 product takes an integer bias, not {bias.dtype}")
    if k == 0:  # a sum of zeros is the same, and a kernel can add the bias and activate it
        k, block_bytes = FORMATS[b_format].block, FORMATS[b_format].bytes
        a = np.zeros((*a.shape[:-1], k), a.dtype)
        b = np.zeros((*b.shape[:-2], *((n, block_bytes) if is_packed else (k, n))), b.dtype)

    problem = Problem(
        max(m, 1),
        max(n, 1),
        k,
        max(batch, 1),
        dtype=dtype,
        weights=b_format,
        layout="".join("t" if _is_transposed(x) else "n" for x in (a, b)),
        bias=bias is not None,
        broadcast=_shared_operand(a, b),
        out_dtype=out_dtype or "",
        epilogue=epilogue,
        activations=activations,
    )
    tensor_scales = _tensor_scales(problem, scales)

    def stacked(x: Array, count: int) -> Array:
        x = np.broadcast_to(x, batch_shape + x.shape[-2:]) if count > 1 else x
        return x.reshape(count, *x.shape[-2:])

    def operands() -> Operands:
        given_b = stacked(b if is_packed else rounded(b, b_format), problem.b_batch)
        made = Operands(
            stacked(rounded(a, dtype), problem.a_batch),
            given_b,  # a kernel does not look at this if there are packed bytes
            None if bias is None else rounded(bias, FORMATS[dtype].accumulator),
            packed=given_b if is_packed else None,
            scales=tensor_scales,
        )
        if dtype == "int8":
            _require_sums_within_int32(made)
        return made

    return ArrayCall(problem, operands, (*batch_shape, m, n))


def _require_sums_within_int32(operands: Operands) -> None:
    """A kernel's sums would wrap. Only a very long K or a huge bias needs the product to tell."""
    bias = np.zeros(1) if operands.bias is None else operands.bias.astype(np.float64)
    if operands.a.shape[-1] * 128 * 128 + np.abs(bias).max() > INT32.max:
        sums = operands.a.astype(np.float64) @ operands.b.astype(np.float64) + bias
        for extreme in (sums.min(), sums.max()):
            if not INT32.min <= extreme <= INT32.max:
                raise InputError(f"a sum of this int8 product is {extreme:.0f}, beyond int32")


def _operand_types(a: Array, b: Array, dtype: str | None, weights: str | None) -> tuple[str, str]:
    """A's type and B's format: what was asked for, or else what the arrays hold."""
    for field, value in (("dtype", dtype), ("weights", weights)):
        if value and value not in DTYPES:  # as weights, A's own type asks for a plain B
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


def _decoded_shape(a: Array, packed: Array, weights: str) -> tuple[int, ...]:
    """(..., K, N), for bytes that have a row for each column of the result."""
    block = WEIGHT_BLOCKS[weights]
    if packed.dtype != np.uint8 or min(a.ndim, packed.ndim) < 2:
        raise InputError(
            f"{weights} takes a of shape (..., M, K) and ggml's bytes as uint8, (..., N, bytes); "
            f"a is {a.shape} and b is {packed.dtype}, {packed.shape}"
        )
    k, (*batch_shape, n, row_bytes) = a.shape[-1], packed.shape
    Problem(1, 1, k or block.weights, weights=weights)  # which refuses a K that is not whole blocks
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


def _shared_operand(a: Array, b: Array) -> str:
    for name, operand in (("b", b), ("a", a)):
        if math.prod(operand.shape[:-2]) == 1:
            return name
    return "none"


def _is_transposed(x: Array) -> bool:
    return x.swapaxes(-1, -2).flags.c_contiguous and not x.flags.c_contiguous
