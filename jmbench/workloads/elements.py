"""NumPy's types for ours."""

from typing import Any

import numpy as np

from jmbench.contender import Array

LATE_TYPES = {"bf16": "bfloat16", "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}


class _NumpyTypes(dict[str, np.dtype[Any]]):
    def __missing__(self, name: str) -> np.dtype[Any]:
        late_name = LATE_TYPES[name]
        import ml_dtypes  # late: it can take most of a second, which a refusal should not wait for

        self[name] = np.dtype(getattr(ml_dtypes, late_name))
        return self[name]


NUMPY_TYPES = _NumpyTypes(
    fp16=np.dtype(np.float16),
    fp32=np.dtype(np.float32),
    tf32=np.dtype(np.float32),
    int8=np.dtype(np.int8),
    int32=np.dtype(np.int32),
)


def sum_type(dtype: str) -> np.dtype[Any]:
    return NUMPY_TYPES["int32" if dtype == "int8" else "fp32"]


def rounded_to(values: Array, dtype: str) -> Array:
    rounded = values.astype(NUMPY_TYPES[dtype], copy=dtype == "tf32")
    if dtype == "tf32":
        # Hardware ignores the low 13 bits; clearing them makes the reference see what it sees.
        bits = rounded.view(np.uint32)
        bits &= np.uint32(0xFFFFE000)
    return rounded
