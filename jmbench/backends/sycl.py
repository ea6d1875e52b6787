"""Executes plans under the SYCL runtime. dpctl owns the queue and the memory."""

import contextlib
import ctypes
import mmap
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jmbench.backends import cpu_threads, host, intel_sysfs, native, runtime
from jmbench.backends.device import Device
from jmbench.contender import Array, Sample
from jmbench.errors import UnsupportedError

ALIGNMENT = 256
HUGE_PAGE = 2 << 20

Launches = Sequence["native.Launch | native.DirectLaunch"]


class SyclBuffer:
    def __init__(self, queue: Any, size: int, usm: str) -> None:
        memory = runtime.dpctl().memory
        kind = memory.MemoryUSMShared if usm == "shared" else memory.MemoryUSMDevice
        wants_huge_pages = queue.sycl_device.is_cpu and size >= HUGE_PAGE
        try:
            self._memory = kind(
                size, alignment=HUGE_PAGE if wants_huge_pages else ALIGNMENT, queue=queue
            )
        except memory.USMAllocationError as error:
            raise MemoryError(f"the device refused {size} bytes") from error
        self._queue = queue
        self.address = int(self._memory._pointer)
        if wants_huge_pages:
            # As NumPy does for its arrays. It is only advice, so the answer does not matter.
            ctypes.CDLL(None).madvise(
                ctypes.c_void_p(self.address), ctypes.c_size_t(size), mmap.MADV_HUGEPAGE
            )

    def write(self, data: Array, offset: int = 0) -> None:
        native.copy(
            self._queue._get_capsule(), self.address + offset, data.ctypes.data, data.nbytes
        )

    def read(self, offset: int = 0, size: int | None = None) -> Array:
        data = np.empty(self._memory.nbytes - offset if size is None else size, np.uint8)
        native.copy(
            self._queue._get_capsule(), data.ctypes.data, self.address + offset, data.nbytes
        )
        return data

    def fill(self, byte: int) -> None:
        self._memory.memset(byte)


class SyclProgram:
    def __init__(self, backend: "SyclBackend", setup: Launches, launches: Launches) -> None:
        self._backend, self._setup, self._launches = backend, setup, launches

    def set_up(self) -> float:
        return self._time(self._setup, 1).ms

    def sample(self, iterations: int, cold: bool) -> Sample:
        if not cold:
            return self._time(self._launches, iterations)
        samples = []
        for _ in range(iterations):
            self._backend.empty_caches()
            samples.append(self._time(self._launches, 1))
        return Sample(
            statistics.fmean(sample.ms for sample in samples),
            statistics.fmean(sample.wall_ms for sample in samples),
        )

    def _time(self, launches: Launches, iterations: int) -> Sample:
        queue = self._backend.queue._get_capsule()
        with cpu_threads.leading() if self._backend.is_cpu else contextlib.nullcontext():
            ms, wall_ms = native.time_launches(queue, launches, iterations)
        return Sample(ms / iterations, wall_ms / iterations)


class SyclBackend:
    def __init__(self, device: Device, usm: str = "device") -> None:
        self._device, self._usm = device, usm
        self.is_cpu = device.kind == "cpu"
        self._flush_buffer: SyclBuffer | None = None
        self._throttle_events = host.throttle_events()
        sycl_device = runtime.dpctl().SyclDevice(device.id)
        self.queue = runtime.open_queue(sycl_device, "in_order", "enable_profiling")

    def allocate(self, size: int) -> SyclBuffer:
        return SyclBuffer(self.queue, size, self._usm)

    def load(self, plan: "native.Plan", code_files: Sequence[Path]) -> SyclProgram:
        setup, launches = (
            [self._compiled(launch, code_files) for launch in each]
            for each in (plan.setup, plan.launches)
        )
        return SyclProgram(self, setup, launches)

    def conditions(self) -> tuple[float | None, str | None]:
        if not self.is_cpu:
            address = self._device.details.get("pci_address")
            return intel_sysfs.conditions(address) if address else (None, None)
        before, self._throttle_events = self._throttle_events, host.throttle_events()
        return host.clock_mhz(), "thermal" if self._throttle_events > before else None

    def empty_caches(self) -> None:
        if self.is_cpu:
            host.empty_caches()
            return
        if self._flush_buffer is None:
            self._flush_buffer = SyclBuffer(self.queue, self._device.cache_flush_bytes, "device")
        self._flush_buffer.fill(1)

    def _compiled(
        self, launch: "native.Launch", code_files: Sequence[Path]
    ) -> "native.Launch | native.DirectLaunch":
        if self._device.launches_directly:
            return native.DirectLaunch(
                self.queue._get_capsule(), launch, _spirv_of(launch, code_files)
            )
        native.compile(self.queue._get_capsule(), launch)
        return launch


def _spirv_of(launch: "native.Launch", code_files: Sequence[Path]) -> bytes:
    codes = (path.read_bytes() for path in code_files if launch.entry)
    spirv = next((code for code in codes if launch.entry.encode() + b"\0" in code), None)
    # A plain function submits for itself, and only the runtime can link its device libraries.
    if spirv is None or b"__devicelib_" in spirv:
        raise UnsupportedError(
            "only the SYCL runtime can launch it, and that is older than the card"
        )
    return spirv
