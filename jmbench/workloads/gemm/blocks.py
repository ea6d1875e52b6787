"""Random blocks of quantised weights, and their values as an outside decoder gives them."""

import math
from typing import NamedTuple

import numpy as np

from jmbench.contender import Array
from jmbench.dtypes import WEIGHT_BLOCKS, numpy_type

SMALLEST_FP16 = 2.0**-24
E8M0_ONE = 127
E4M3_ONE = 0x38
E4M3_LARGEST = 448


class _ScalePlace(NamedTuple):
    """Where a ggml block keeps its fp16 scale. Where it has a minimum, that comes next."""

    at: int
    minimum: int = 0  # in scales, for codes that are centred on zero


_SCALE_PLACES = {
    "q4_0": _ScalePlace(0),
    "q4_1": _ScalePlace(0, -8),
    "q5_0": _ScalePlace(0),
    "q5_1": _ScalePlace(0, -16),
    "q8_0": _ScalePlace(0),
    "q2_k": _ScalePlace(80, 2),
    "q3_k": _ScalePlace(108),
    "q4_k": _ScalePlace(0, 8),
    "q5_k": _ScalePlace(0, 16),
    "q6_k": _ScalePlace(208),
}


def decode(packed: Array, weights: str) -> Array:
    """From rows of whole blocks to rows of float32. No kernel shares any code with this."""
    if weights == "mxfp8":  # ggml has no such type
        import ml_dtypes

        blocks = packed.reshape(-1, WEIGHT_BLOCKS[weights].bytes)
        scales = blocks[:, :1].view(ml_dtypes.float8_e8m0fnu).astype(np.float32)
        values: Array = scales * blocks[:, 1:].view(numpy_type("e4m3")).astype(np.float32)
        return values.reshape(*packed.shape[:-1], -1)
    import gguf

    return gguf.dequantize(packed, gguf.GGMLQuantizationType[weights.upper()])


def random_blocks(
    weights: str, count: int, deviation: float, exact: bool, rng: np.random.Generator
) -> tuple[Array, float]:
    """Blocks, and the tensor's scale, whose weights have about that deviation.

    Codes take their whole range. If `exact`, every scale is a power of two and every weight a bf16.
    """
    blocks = rng.integers(256, size=(count, WEIGHT_BLOCKS[weights].bytes), dtype=np.uint8)
    if weights == "mxfp8":
        shape = blocks[:, 1:].shape
        elements = rng.integers(-15, 16, shape) / 2 if exact else 64 * rng.standard_normal(shape)
        blocks[:, 1:] = (
            elements.clip(-E4M3_LARGEST, E4M3_LARGEST).astype(numpy_type("e4m3")).view(np.uint8)
        )
    elif weights == "nvfp4":
        octaves = rng.integers(3, size=(count, 4))
        blocks[:, :4] = E4M3_ONE + 8 * octaves + (0 if exact else blocks[:, :4] % 8)
    elif exact and weights.endswith("_k"):
        _set_multipliers(blocks, weights, rng)

    shape = (count, 2)
    variety = 2.0 ** rng.integers(2, size=shape) if exact else rng.uniform(1, 2, shape)
    variety *= rng.choice([-1, 1], (count, 1))
    _set_scales(blocks, weights, variety)
    scale = deviation / math.sqrt(np.mean(np.square(decode(blocks, weights))))
    if exact:
        scale = 2.0 ** round(math.log2(scale))
    if weights == "nvfp4":
        return blocks, scale
    _set_scales(blocks, weights, variety * max(scale, SMALLEST_FP16))
    return blocks, 1.0


def _set_scales(blocks: Array, weights: str, scales: Array) -> None:
    """`scales` has two columns; the second is for the minimum."""
    if weights.startswith("mx"):
        blocks[:, 0] = E8M0_ONE + np.round(np.log2(np.abs(scales[:, 0])))
    elif weights in _SCALE_PLACES:
        at, minimum = _SCALE_PLACES[weights]
        halves = scales * [1, minimum] if minimum else scales[:, :1]
        blocks[:, at : at + 2 * halves.shape[1]] = halves.astype("<f2").view(np.uint8)


def _set_multipliers(blocks: Array, weights: str, rng: np.random.Generator) -> None:
    """Makes the small integer scales of a block of 256 powers of two, with every bit in use."""

    def powers(groups: int, bits: int) -> tuple[Array, Array]:
        """A minimum stays near its scale, or their difference would not fit a bf16."""
        exponents = rng.integers(bits, size=(len(blocks), groups))
        near = exponents + rng.integers(-1, 2, exponents.shape)
        return 1 << exponents, 1 << near.clip(0, bits - 1)

    signs = rng.choice([-1, 1], (len(blocks), 16))
    if weights == "q2_k":
        scales, minima = powers(16, 4)
        blocks[:, :16] = scales | minima << 4
    elif weights == "q3_k":
        scales = signs * powers(16, 5)[0] + 32
        blocks[:, 96:104] = scales[:, :8] & 15 | (scales[:, 8:] & 15) << 4
        blocks[:, 104:108] = sum(scales[:, 4 * i : 4 * i + 4] >> 4 << 2 * i for i in range(4))
    elif weights == "q6_k":
        blocks[:, 192:208] = signs * powers(16, 7)[0] % 256
    else:
        scales, minima = powers(8, 6)
        blocks[:, 4:8] = scales[:, :4] | scales[:, 4:] >> 4 << 6
        blocks[:, 8:12] = minima[:, :4] | minima[:, 4:] >> 4 << 6
        blocks[:, 12:16] = scales[:, 4:] & 15 | (minima[:, 4:] & 15) << 4
