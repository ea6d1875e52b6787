"""What every workload's reference is made of."""

import math
from dataclasses import dataclass

import numpy as np

from jmbench.contender import Array
from jmbench.dtypes import ELEMENT_BYTES, numpy_type

SMALLEST_TILE = 8  # of any family, in rows or columns


@dataclass(frozen=True)
class Block:
    """The expected values at every (matrix, row, column) of three index arrays."""

    matrices: Array
    rows: Array
    columns: Array
    expected: Array
    slack: Array | float = 0.0  # a part of the error bound that depends on the operands
    nmse_limit: float = math.inf  # for the normalised mean squared error, pooled over all blocks


def last_place(values: Array, dtype: str) -> Array | float:
    """One unit in the last place of a 16-bit type, and nothing for the wider ones."""
    if ELEMENT_BYTES[dtype] != 2:
        return 0.0
    import ml_dtypes

    limits = ml_dtypes.finfo(numpy_type(dtype))
    exponents = np.frexp(np.maximum(np.abs(values), float(limits.smallest_normal)))[1]
    units: Array = np.ldexp(float(limits.eps), exponents - 1)
    return units


def take(array: Array, matrices: Array, rows: Array | None, columns: Array | None) -> Array:
    """Indexes three axes with ascending indices; None takes all, and so does a batch of one."""
    picks = (matrices if len(array) > 1 else None, rows, columns)
    # Slices come first: they copy nothing, and leave less for the scattered picks to copy.
    array = array[tuple(slice(None) if p is None else slice(p[0], p[-1] + 1) for p in picks)]
    for axis, pick in enumerate(picks):
        if pick is not None and len(pick) != array.shape[axis]:
            earlier_axes = (slice(None),) * axis
            array = array[(*earlier_axes, pick - pick[0])]
    return array
