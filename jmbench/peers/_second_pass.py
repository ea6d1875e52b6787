"""The bias and the epilogue for a CPU library that fuses neither.

NumPy applies them in place, in cache-sized parts, on all threads.
"""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import assert_never

import numpy as np

from jmbench.backends import host
from jmbench.contender import Array
from jmbench.errors import UnsupportedError
from jmbench.problem import Epilogue, Problem

PART_ELEMENTS = 2**16
GELU_CUBIC = 0.044715


class SecondPass:
    def __init__(self, problem: Problem, c: Array) -> None:
        self._activate = _in_place(problem.activation)
        self.notes = ["the epilogue is a second pass"] if self._activate else []
        rows = c.reshape(-1, problem.n)
        step = max(PART_ELEMENTS // problem.n, 1)
        parts = [rows[start : start + step] for start in range(0, len(rows), step)]
        threads = min(host.threads(), len(parts))
        self._shares = [parts[thread::threads] for thread in range(threads)]
        # A thread starts at the first call, when OpenMP's caller may be bound to a single core.
        self._pool = ThreadPoolExecutor(
            threads, initializer=os.sched_setaffinity, initargs=(0, os.sched_getaffinity(0))
        )

    def run(self, bias: Array | None) -> None:
        if self._activate or bias is not None:
            spread = map if len(self._shares) == 1 else self._pool.map
            list(spread(lambda parts: self._finish(parts, bias), self._shares))

    def close(self) -> None:
        self._pool.shutdown()

    def _finish(self, parts: list[Array], bias: Array | None) -> None:
        for x in parts:
            if bias is not None:
                x += bias
            if self._activate:
                self._activate(x)


def _in_place(epilogue: Epilogue) -> Callable[[Array], None] | None:
    match epilogue:
        case Epilogue.NONE:
            return None
        case Epilogue.RELU:
            return _relu
        case Epilogue.GELU:
            return _gelu
        case Epilogue.SILU:
            return _silu
        case Epilogue.GELU_ERF:
            raise UnsupportedError("its epilogue is NumPy's, and NumPy has no erf")
        case _:
            assert_never(epilogue)


def _relu(x: Array) -> None:
    np.maximum(x, 0, out=x)


def _gelu(x: Array) -> None:
    """In the form of a sigmoid, as NumPy's exp is quicker than its tanh."""
    scale = -2 * math.sqrt(2 / math.pi)
    exponent = x * x
    exponent *= GELU_CUBIC * scale
    exponent += scale
    exponent *= x
    _divide_by_one_plus_exp(x, exponent)


def _silu(x: Array) -> None:
    _divide_by_one_plus_exp(x, -x)


def _divide_by_one_plus_exp(x: Array, exponent: Array) -> None:
    with np.errstate(over="ignore"):
        np.exp(exponent, out=exponent)
    exponent += 1
    x /= exponent
