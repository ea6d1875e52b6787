"""Memory and timing for peers that are called on the host."""

import contextlib
import ctypes
import math
import mmap
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from jmbench.backends import host
from jmbench.backends.sycl import HUGE_PAGE
from jmbench.contender import GUARD_BYTES, POISON, Array, Output, Sample, between_guards
from jmbench.peers import _openmp

# Without one of these flags, a CPU runs the type more slowly than fp32.
FLAGS_OF_16_BIT_TYPES = {"bf16": {"avx512_bf16", "amx_bf16"}, "fp16": {"amx_fp16"}}


def fastest_input_type(dtype: str) -> str:
    """The type itself if this CPU multiplies it, and else fp32, which holds the same values."""
    return dtype if FLAGS_OF_16_BIT_TYPES.get(dtype, set()) & host.cpu_flags() else "fp32"


def time_runs(
    run: Callable[[int], object],
    iterations: int,
    cold: bool,
    empty_caches: Callable[[], object],
    openmp: ctypes.CDLL | None = None,
) -> Sample:
    """By the host's clock. `run` does the work so many times, and returns when it is done."""
    seconds = 0.0
    for count in [1] * iterations if cold else [iterations]:
        if cold:
            empty_caches()
        with _openmp.on_primary_core(openmp):
            start = time.perf_counter()
            run(count)
            seconds += time.perf_counter() - start
    ms = seconds * 1e3 / iterations
    return Sample(ms, ms)


def time_calls(
    call: Callable[[], object], iterations: int, cold: bool, openmp: ctypes.CDLL | None = None
) -> Sample:
    def run(count: int) -> None:
        for _ in range(count):
            call()

    return time_runs(run, iterations, cold, host.empty_caches, openmp)


class HostBuffer:
    """A backend's Buffer in plain memory, on huge pages from the same size up as our kernels'."""

    def __init__(self, size: int) -> None:
        alignment = HUGE_PAGE if size >= HUGE_PAGE else mmap.PAGESIZE
        try:
            pages = mmap.mmap(-1, size + 2 * alignment, mmap.MAP_PRIVATE)
        except OSError as error:
            raise MemoryError(f"the system refused {size} bytes") from error
        if size >= HUGE_PAGE:
            with contextlib.suppress(OSError):  # a kernel may be built without them
                pages.madvise(mmap.MADV_HUGEPAGE)
        spare = np.frombuffer(pages, np.uint8)
        start = -spare.ctypes.data % alignment
        self.bytes = spare[start : start + size]
        self.address = int(self.bytes.ctypes.data)

    def write(self, data: Array, offset: int = 0) -> None:
        self.bytes[offset : offset + data.size] = data

    def read(self, offset: int = 0, size: int | None = None) -> Array:
        return self.bytes[offset:][:size].copy()

    def fill(self, byte: int) -> None:
        self.bytes.fill(byte)


class GuardedArray:
    """A preallocated output between guard bands."""

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        size = math.prod(shape) * np.dtype(dtype).itemsize + 2 * GUARD_BYTES
        self._bytes = HostBuffer(size).bytes
        self.poison()
        self.values = between_guards(self._bytes, dtype, shape).values

    def poison(self) -> None:
        self._bytes.fill(POISON)

    def output(self) -> Output:
        return between_guards(self._bytes, self.values.dtype, self.values.shape)
