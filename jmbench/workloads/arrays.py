"""What the functions that take a user's arrays have in common."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jmbench.contender import Array, Operands
from jmbench.dtypes import DTYPES, FORMATS, FP8_TYPES, numpy_type, rounded_to
from jmbench.errors import InputError
from jmbench.problem import Problem

# Our type for each of NumPy's. An array of float32 is tf32 only if `dtype=` says so.
ARRAY_TYPES = {str(FORMATS[dtype].numpy_name): dtype for dtype in DTYPES if dtype != "tf32"}


@dataclass(frozen=True)
class ArrayCall:
    problem: Problem  # with 1 for any extent of 0
    # Called only once it is known that there is room and a kernel for them.
    make_operands: Callable[[], Operands]
    result_shape: tuple[int, ...]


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
        if dtype in ("int8", "int32"):
            fits = np.array_equal(source, result)
        else:  # an overflow would be NaN in e4m3
            fits = not converts_fp8 or np.array_equal(np.isfinite(source), np.isfinite(result))
        if fits:
            return result
    raise InputError(f"an array of {x.dtype} has values that {dtype} cannot hold")
