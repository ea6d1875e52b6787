"""The epilogues in float64, from their definitions."""

import functools
import math
from typing import assert_never

import numpy as np

from jmbench.contender import Array
from jmbench.problem import Epilogue


def activate(epilogue: Epilogue, x: Array) -> Array:
    match epilogue:
        case Epilogue.NONE:
            return x
        case Epilogue.RELU:
            y: Array = np.maximum(x, 0)
            return y
        case Epilogue.GELU:
            return gelu_tanh(x)
        case Epilogue.GELU_ERF:
            return gelu_erf(x)
        case Epilogue.SILU:
            return silu(x)
        case _:
            assert_never(epilogue)


def gelu_tanh(x: Array) -> Array:
    y: Array = 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return y


def gelu_erf(x: Array) -> Array:
    y: Array = x * np.interp(x, *_normal_distribution(), left=0, right=1)
    return y


def silu(x: Array) -> Array:
    y: Array = 0.5 * x * (1 + np.tanh(0.5 * x))  # x / (1 + exp(-x)), which cannot overflow
    return y


@functools.cache
def _normal_distribution() -> tuple[Array, Array]:
    """NumPy has no erf. Between these points a straight line is within 2e-9."""
    points = np.linspace(-8, 8, 2**16 + 1)
    return points, np.array([0.5 * math.erfc(-point / math.sqrt(2)) for point in points])
