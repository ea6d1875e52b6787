"""Every element type and weight format, in one table.

NumPy and ml_dtypes are imported late: they can take most of a second, which `--help` or a refusal
should not wait for.
"""

import functools
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

TF32_MASK = 0xFFFFE000  # hardware ignores the low 13 bits of a float


@dataclass(frozen=True)
class Format:
    """How values are stored: one by one, or in blocks that share their scales."""

    bytes: int  # of one element or block
    numpy_name: str | None = None  # in NumPy or ml_dtypes; a block format has none
    block: int = 1  # the weights in a block
    outputs: tuple[str, ...] = ()  # what C may be when A has this type; the first is the default
    accumulator: str = "fp32"
    is_fp8: bool = False
    has_tensor_scales: bool = False  # one scale for all of A and one for all of B


FORMATS = {
    "bf16": Format(2, "bfloat16", outputs=("fp32", "bf16")),
    "fp16": Format(2, "float16", outputs=("fp32", "fp16")),
    "tf32": Format(4, "float32", outputs=("fp32",)),
    "fp32": Format(4, "float32", outputs=("fp32",)),
    "int8": Format(1, "int8", outputs=("int32",), accumulator="int32"),
    "int32": Format(4, "int32"),
    "e4m3": Format(
        1, "float8_e4m3fn", outputs=("fp32", "bf16"), is_fp8=True, has_tensor_scales=True
    ),
    "e5m2": Format(1, "float8_e5m2", outputs=("fp32", "bf16"), is_fp8=True, has_tensor_scales=True),
    "q4_0": Format(18, block=32),
    "q4_1": Format(20, block=32),
    "q5_0": Format(22, block=32),
    "q5_1": Format(24, block=32),
    "q8_0": Format(34, block=32),
    "q2_k": Format(84, block=256),
    "q3_k": Format(110, block=256),
    "q4_k": Format(144, block=256),
    "q5_k": Format(176, block=256),
    "q6_k": Format(210, block=256),
    "mxfp8": Format(33, block=32),
    "mxfp4": Format(17, block=32),
    "nvfp4": Format(36, block=64, has_tensor_scales=True),  # ggml keeps four blocks of 16 together
}


# What oneDNN, CUTLASS, the BLAS libraries and the array libraries call them, besides `numpy_name`.
OTHER_NAMES = {
    "bf16": "bf16_r cuda_r_16bf",
    "fp16": "f16 half f16_r cuda_r_16f",
    "tf32": "xf32 xf32_r",
    "fp32": "f32 float float32 f32_r cuda_r_32f",
    "int8": "s8 i8 i8_r cuda_r_8i",
    "int32": "s32 i32 i32_r cuda_r_32i",
    "e4m3": "f8_e4m3 fp8_e4m3 fe4m3 cuda_r_8f_e4m3",
    "e5m2": "f8_e5m2 fp8_e5m2 fe5m2 cuda_r_8f_e5m2",
}
_OUR_NAMES = {row.numpy_name: ours for ours, row in FORMATS.items()} | {
    name: ours for ours, names in OTHER_NAMES.items() for name in names.split()
}


class WeightBlock(NamedTuple):
    weights: int
    bytes: int


# Views of the table.
DTYPES = tuple(name for name, row in FORMATS.items() if row.outputs)
OUT_DTYPES = tuple(dict.fromkeys(name for row in FORMATS.values() for name in row.outputs))
FP8_TYPES = tuple(name for name, row in FORMATS.items() if row.is_fp8)
ELEMENT_BYTES = {name: row.bytes for name, row in FORMATS.items() if row.block == 1}
WEIGHT_BLOCKS = {
    name: WeightBlock(row.block, row.bytes) for name, row in FORMATS.items() if row.block > 1
}
WEIGHTS = (*WEIGHT_BLOCKS, *FP8_TYPES)
ACTIVATIONS = ("q8_1",)  # formats to which a kernel may quantise A, inside the timing


def our_type(given: object) -> str:
    """For a name, or for a type of NumPy, PyTorch or gguf. A name that is not known is kept."""
    text = given.name if isinstance(given, IntEnum) else str(getattr(given, "__name__", given))
    name = text.strip().lower().rpartition(".")[2]  # as in torch.bfloat16
    return _OUR_NAMES.get(name, name or text)


def out_dtypes_of(dtype: str) -> tuple[str, ...]:
    return FORMATS[dtype].outputs


@functools.cache
def numpy_type(dtype: str) -> "np.dtype[Any]":
    import numpy as np

    name = FORMATS[dtype].numpy_name
    assert name is not None, f"{dtype} is a block format"
    if not hasattr(np, name):
        import ml_dtypes  # noqa: F401 (it teaches NumPy its names)
    return np.dtype(name)


def accumulator_type(dtype: str) -> "np.dtype[Any]":
    return numpy_type(FORMATS[dtype].accumulator)


def rounded_to(values: "NDArray[Any]", dtype: str) -> "NDArray[Any]":
    rounded = values.astype(numpy_type(dtype), copy=dtype == "tf32")
    if dtype == "tf32":
        bits = rounded.view("uint32")
        bits &= TF32_MASK  # so that the reference sees what the hardware sees
    return rounded
