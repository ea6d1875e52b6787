"""Measures the ceilings that a case is set against."""

import contextlib
import statistics
from collections.abc import Callable, Iterable

from jmbench.contender import Sample
from jmbench.dtypes import FP8_TYPES
from jmbench.kernels.catalogue import Kernel
from jmbench.kernels.peaks import PeakProbe, peak_kernel
from jmbench.kernels.target import Target
from jmbench.record import Engine
from jmbench.runner.case import Case
from jmbench.runner.measuring.timer import Stopwatch, wait_for_idle_threads

SAMPLES = 7
LAUNCHES_PER_SAMPLE = 100

_bandwidths: dict[Target, float | None] = {}
_launch_times: dict[Target, float | None] = {}


class Probes:
    """Calls probes under their own names, so that no case is blamed for one that goes wrong."""

    def __init__(
        self,
        calling: Callable[[str, bool], contextlib.AbstractContextManager[None]],
        lost: frozenset[str],
    ) -> None:
        self._calling, self._lost = calling, lost

    def open(
        self, kernel: Kernel, target: Target
    ) -> tuple[PeakProbe, Callable[[int], Sample]] | None:
        """The probe and a way to sample it; None if a driver cannot build or find room for it."""
        name = f"{kernel.name} for {kernel.dtype} on {target.device.id}"
        if name in self._lost:
            return None
        try:
            with self._calling(name, True):
                probe = PeakProbe(kernel, target)
        except (MemoryError, RuntimeError):
            return None

        def sample(iterations: int) -> Sample:
            with self._calling(name, False):
                return probe.sample(iterations)

        return probe, sample

    def bandwidth_gbps(self, target: Target) -> float | None:
        """Measured once in a process, on its own: it would empty the caches under the cases."""
        kernel = None if target in _bandwidths else peak_kernel(target, "peak_memory")
        if kernel and (opened := self.open(kernel, target)):
            probe, sample = opened
            wait_for_idle_threads()
            _bandwidths[target] = probe.bytes / min(sample(1).ms for _ in range(SAMPLES)) / 1e6
        return _bandwidths.setdefault(target, None)

    def launch_ms(self, target: Target) -> float | None:
        """The time of a launch that does nothing. It too is measured once in a process."""
        kernel = None if target in _launch_times else peak_kernel(target, "peak_launch")
        if kernel and (opened := self.open(kernel, target)):
            _, sample = opened
            wait_for_idle_threads()
            times = [sample(LAUNCHES_PER_SAMPLE).ms for _ in range(SAMPLES)]
            _launch_times[target] = statistics.median(times)
        return _launch_times.setdefault(target, None)


class ComputeCeilings:
    """The arithmetic peaks. They take part in the cases' own rounds, and so share their drift."""

    def __init__(self, cases: Iterable[Case], probes: Probes) -> None:
        self._probes: dict[tuple[Kernel, Target], tuple[PeakProbe, Stopwatch]] = {}
        for case in cases:
            kernel = ceiling_kernel(case)
            if kernel is None or (kernel, case.target) in self._probes:
                continue
            if opened := probes.open(kernel, case.target):
                probe, sample = opened
                pool = "sycl" if case.target.device.kind == "cpu" else None
                stopwatch = Stopwatch(sample, pool, is_reference=True)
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
