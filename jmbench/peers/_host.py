"""What peers on the CPU share."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from jmbench.backends import host
from jmbench.contender import GUARD_BYTES, POISON, Output, Sample, between_guards


def time_calls(call: Callable[[], object], iterations: int, cold: bool) -> Sample:
    seconds = 0.0
    for count in [1] * iterations if cold else [iterations]:
        if cold:
            host.empty_caches()
        start = time.perf_counter()
        for _ in range(count):
            call()
        seconds += time.perf_counter() - start
    ms = seconds * 1e3 / iterations
    return Sample(ms, ms)


class GuardedArray:
    """A preallocated output on a cache line's boundary, between guard bands."""

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        size = math.prod(shape) * np.dtype(dtype).itemsize + 2 * GUARD_BYTES
        spare = np.empty(size + 64, np.uint8)
        self._bytes = spare[-spare.ctypes.data % 64 :][:size]
        self.poison()
        self.values = between_guards(self._bytes, dtype, shape).values

    def poison(self) -> None:
        self._bytes.fill(POISON)

    def output(self) -> Output:
        return between_guards(self._bytes, self.values.dtype, self.values.shape)
