"""ggml's format for activations: each 32 along K are whole numbers up to 127, times one scale."""

import numpy as np

from jmbench.contender import Array

BLOCK, LARGEST = 32, 127


def rounded(a: Array) -> Array:
    """What A stands for once it is quantised, as float64. A tie rounds away from zero."""
    blocks = a.astype(np.float64).reshape(*a.shape[:-1], -1, BLOCK)
    largest = np.abs(blocks).max(axis=-1, keepdims=True)
    codes = np.floor(LARGEST * np.abs(blocks) / np.where(largest, largest, 1) + 0.5)
    values: Array = np.copysign(codes, blocks) * largest / LARGEST
    return values.reshape(a.shape)


def with_exact_scales(integers: Array, rng: np.random.Generator) -> Array:
    """From small integers, an A whose scales are powers of two, and that quantising changes."""
    blocks = integers.astype(np.float32).reshape(-1, BLOCK)
    blocks *= 1.25  # so that some round down, some up, and some are ties
    places = np.arange(len(blocks)), rng.integers(BLOCK, size=len(blocks))
    blocks[places] = np.copysign(LARGEST, blocks[places])
    blocks /= rng.choice([8, 16], (len(blocks), 1))
    return blocks.reshape(integers.shape).astype(integers.dtype)
