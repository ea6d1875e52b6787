"""Turns the arguments of `jmbench.grouped_gemm` into a problem and its operands."""

import dataclasses

from jmbench.contender import Array
from jmbench.errors import InputError
from jmbench.workloads.arrays import ArrayCall
from jmbench.workloads.gemm.arrays import gemm_call
from jmbench.workloads.grouped_gemm.routing import ends_of


def grouped_call(
    a: Array,
    b: Array,
    sizes: Array,
    *,
    epilogue: str | None,
    dtype: str | None,
    weights: str | None,
    out_dtype: str | None,
    scales: tuple[float, float] | None,
) -> ArrayCall:
    if (a.ndim, b.ndim) != (2, 3) or not len(b):
        raise InputError(f"a is {a.shape} and b is {b.shape}; give (rows, K) and (experts, K, N)")
    if sizes.shape != (len(b),) or sizes.dtype.kind not in "iu":
        raise InputError(f"sizes needs a whole number for each of the {len(b)} experts")
    if sizes.min() < 0 or sum(sizes.tolist()) != len(a):
        raise InputError(f"sizes must be 0 or more, and add up to the {len(a)} rows of a")
    # A product with every expert has the same operands.
    call = gemm_call(
        a,
        b,
        None,
        epilogue=epilogue,
        dtype=dtype,
        weights=weights,
        out_dtype=out_dtype,
        scales=scales,
    )
    return ArrayCall(
        dataclasses.replace(call.problem, batch=1, experts=len(b)),
        lambda: dataclasses.replace(call.make_operands(), ends=ends_of(sizes)),
        call.result_shape[1:],
    )
