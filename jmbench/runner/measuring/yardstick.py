"""Fixed work that shows how fast the CPU is at the moment, which a virtual machine may not tell.

It is NumPy's code, which the SYCL compiler and runtime under test have no part in.
"""

import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from jmbench.contender import Sample
from jmbench.runner.measuring.timer import Stopwatch

# BLAS leaves products this small to the calling thread, so none of its own spin on afterwards.
SIDE = 64
# More than L2 holds or leaves free, as with a kernel: neighbours compete for the caches too.
MATRICES = 32
PASSES = 8
LEAST_RUNS = 5


class _Core:
    def __init__(self, core: int) -> None:
        self.thread = ThreadPoolExecutor(1, initializer=os.sched_setaffinity, initargs=(0, {core}))
        shape = (3, MATRICES, SIDE, SIDE)
        # All passes are one call, or the threads would be timing their waits for the GIL.
        self._a, self._b, self._c = (
            np.lib.stride_tricks.as_strided(stack, (PASSES, *stack.shape), (0, *stack.strides))
            for stack in np.random.default_rng(0).random(shape, np.float32)
        )

    def seconds(self) -> float:
        start = time.perf_counter()
        np.matmul(self._a, self._b, out=self._c)
        return time.perf_counter() - start


class Yardstick:
    """Takes part in the cases' rounds."""

    def __init__(self) -> None:
        self._cores = [_Core(core) for core in sorted(os.sched_getaffinity(0))]
        self.name = f"NumPy {np.__version__} on {len(self._cores)} threads"
        self.stopwatch = Stopwatch(self._sample, "yardstick", is_reference=True)

    def gflops(self) -> float:
        flops = 2 * SIDE**3 * MATRICES * PASSES * len(self._cores)
        return float(f"{flops / statistics.median(self.stopwatch.samples_ms) / 1e6:.6g}")

    def close(self) -> None:
        for core in self._cores:
            core.thread.shutdown()

    def _sample(self, iterations: int) -> Sample:
        ms = statistics.median(self._run() for _ in range(max(iterations, LEAST_RUNS)))
        return Sample(ms, ms)

    def _run(self) -> float:
        """The time if the cores had shared the work by their speeds, as a kernel's threads do."""
        runs = [core.thread.submit(core.seconds) for core in self._cores]
        return 1e3 * statistics.harmonic_mean([run.result() for run in runs])
