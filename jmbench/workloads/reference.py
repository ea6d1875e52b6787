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
    for axis, pick in enumerate(picks):
        if pick is None:
            continue
        is_consecutive = pick[-1] - pick[0] + 1 == len(pick)
        index = slice(pick[0], pick[-1] + 1) if is_consecutive else pick  # a slice copies nothing
        earlier_axes = (slice(None),) * axis
        array = array[(*earlier_axes, index)]
    return array
