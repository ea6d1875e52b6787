"""Measures the ceilings that a case is set against."""

import functools
import statistics
from collections.abc import Iterable

from jmbench.dtypes import FP8_TYPES
from jmbench.kernels.catalogue import Kernel
from jmbench.kernels.peaks import PeakProbe, peak_kernel
from jmbench.kernels.target import Target
from jmbench.record import Engine
from jmbench.runner.case import Case
from jmbench.runner.measuring.timer import Stopwatch, wait_for_idle_threads

BANDWIDTH_SAMPLES = 7


class ComputeCeilings:
    """The arithmetic peaks. They take part in the cases' own rounds, and so share their drift."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self._probes: dict[tuple[Kernel, Target], tuple[PeakProbe, Stopwatch]] = {}
        for case in cases:
            kernel = ceiling_kernel(case)
            if kernel is None or (kernel, case.target) in self._probes:
                continue
            if probe := _open(kernel, case.target):
                pool = "sycl" if case.target.device.kind == "cpu" else None
                stopwatch = Stopwatch(probe.sample, pool, is_reference=True)
                self._probes[kernel, case.target] = (probe, stopwatch)

    @property
    def stopwatches(self) -> list[Stopwatch]:
        return [stopwatch for _, stopwatch in self._probes.values()]

    def tflops(self, case: Case) -> float | None:
        kernel = ceiling_kernel(case)
        if kernel is None or (kernel, case.target) not in self._probes:
            return None
        probe, stopwatch = self._probes[kernel, case.target]
        return probe.flops / statistics.median(stopwatch.samples_ms) / 1e9


@functools.cache
def bandwidth_gbps(target: Target) -> float | None:
    """Measured once in a process, on its own: it would empty the caches under the cases."""
    kernel = peak_kernel(target, "peak_memory")
    if kernel is None or (probe := _open(kernel, target)) is None:
        return None
    wait_for_idle_threads()
    return probe.bytes / min(probe.sample(1).ms for _ in range(BANDWIDTH_SAMPLES)) / 1e6


def _open(kernel: Kernel, target: Target) -> PeakProbe | None:
    """A ceiling that a driver cannot build or find room for is left out; no case is to blame."""
    try:
        return PeakProbe(kernel, target)
    except (MemoryError, RuntimeError):
        return None


def ceiling_kernel(case: Case) -> Kernel | None:
    if case.target.emulate:
        return None
    dtype = case.problem.dtype
    if case.choice:
        matrix = peak_kernel(case.target, "peak_matrix", case.choice.kernel.multiplies_as)
    else:
        matrix = peak_kernel(case.target, "peak_matrix", dtype)
        if not matrix and dtype in FP8_TYPES:
            matrix = peak_kernel(case.target, "peak_matrix", "bf16")  # what a peer decodes it to
    vector = None if dtype == "int8" else peak_kernel(case.target, "peak_vector", "fp32")
    dot_product = peak_kernel(case.target, "peak_vector", "bf16") if dtype == "bf16" else None
    if case.choice is None:
        return matrix or dot_product or vector
    if dot_product and dot_product.family == case.choice.kernel.family:
        return dot_product
    return vector if case.engine == Engine.SIMD else matrix
