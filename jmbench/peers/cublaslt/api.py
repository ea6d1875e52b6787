"""The few functions of libcublasLt that a matmul needs, through ctypes. It is column-major."""

import ctypes
import functools
import weakref
from ctypes import byref, c_int, c_int64, c_size_t, c_void_p
from typing import Any, assert_never

from jmbench.errors import JmbenchError, UnsupportedError
from jmbench.problem import Epilogue

# These numbers are those of cublasLt.h and library_types.h.
TYPES = {
    "fp32": 0,
    "tf32": 0,
    "fp16": 2,
    "int8": 3,
    "int32": 10,
    "bf16": 14,
    "e4m3": 28,
    "e5m2": 29,
}
COMPUTE_32F, COMPUTE_32I, COMPUTE_32F_FAST_TF32 = 68, 72, 77
EPILOGUE_DEFAULT, EPILOGUE_RELU, EPILOGUE_BIAS, EPILOGUE_GELU = 1, 2, 4, 32
TRANSPOSE_FIRST, TRANSPOSE_SECOND, EPILOGUE, BIAS_POINTER, BIAS_TYPE = 3, 4, 7, 8, 26
SCALE_OF_FIRST, SCALE_OF_SECOND, FAST_ACCUM = 17, 18, 25
BATCH_COUNT, BATCH_STRIDE = 5, 6
MOST_WORKSPACE, REDUCTIONS, REDUCE_IN_COMPUTE_TYPE = 1, 3, 2
INVALID_VALUE, NOT_SUPPORTED = 7, 15


class Heuristic(ctypes.Structure):
    _fields_ = (
        ("algorithm", ctypes.c_uint64 * 8),
        ("workspace_bytes", c_size_t),
        ("state", c_int),
        ("waves", ctypes.c_float),
        ("reserved", c_int * 4),
    )


@functools.cache
def library() -> Any:
    """From the nvidia-cublas wheel, a conda environment or the system; None if there is none."""
    try:
        from cuda.pathfinder import load_nvidia_dynamic_lib

        return ctypes.CDLL(load_nvidia_dynamic_lib("cublasLt").abs_path)
    except (ImportError, RuntimeError):
        return None


def call(function: str, *arguments: Any) -> None:
    status = getattr(library(), f"cublasLt{function}")(*arguments)
    if status in (INVALID_VALUE, NOT_SUPPORTED):
        raise UnsupportedError("cuBLASLt has no algorithm for this problem")
    if status:
        raise JmbenchError(f"cublasLt{function} failed with status {status}")


def version() -> str:
    major, rest = divmod(library().cublasLtGetVersion(), 10000)
    return f"{major}.{rest // 100}.{rest % 100}"


def compute_type(dtype: str) -> int:
    return {"tf32": COMPUTE_32F_FAST_TF32, "int8": COMPUTE_32I}.get(dtype, COMPUTE_32F)


def epilogue_flags(epilogue: Epilogue, has_bias: bool) -> int:
    bias = EPILOGUE_BIAS if has_bias else 0
    match epilogue:
        case Epilogue.NONE:
            return bias or EPILOGUE_DEFAULT
        case Epilogue.RELU:
            return bias | EPILOGUE_RELU
        case Epilogue.GELU:
            return bias | EPILOGUE_GELU
        case Epilogue.GELU_ERF | Epilogue.SILU:
            raise UnsupportedError(f"cuBLASLt has no fused {epilogue}")
        case _:
            assert_never(epilogue)


class Descriptor:
    """Any of the library's objects. `kind` is what its functions' names begin with."""

    def __init__(self, kind: str, *arguments: Any) -> None:
        self._kind, self._as_parameter_ = kind, c_void_p()
        call(f"{kind}Create", byref(self._as_parameter_), *arguments)
        weakref.finalize(self, getattr(library(), f"cublasLt{kind}Destroy"), self._as_parameter_)

    def set(self, attribute: int, value: Any) -> None:
        size = c_size_t(ctypes.sizeof(value))
        call(f"{self._kind}SetAttribute", self, attribute, byref(value), size)


def layout(dtype: str, shape: tuple[int, int, int], pitch: int, batch: int) -> Descriptor:
    """For row-major matrices of that shape, which the library sees as their transposes."""
    matrices, rows, columns = shape
    made = Descriptor("MatrixLayout", TYPES[dtype], *map(c_int64, (columns, rows, pitch)))
    made.set(BATCH_COUNT, c_int(batch))
    made.set(BATCH_STRIDE, c_int64(rows * pitch if matrices > 1 else 0))
    return made
