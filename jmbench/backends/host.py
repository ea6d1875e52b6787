"""The CPU that this process runs on."""

import contextlib
import ctypes
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jmbench.backends import native
from jmbench.contender import Array

CPU0 = Path("/sys/devices/system/cpu/cpu0")
ASSUMED_CACHE_BYTES = 32 << 20  # where sysfs does not say
PRIVATE_CACHE_BYTES = 4 << 20  # at most, for each thread
OWN_CGROUPS, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# The files of a limit and of what is in use, in version 2 and in version 1's memory controller.
CGROUP_FILES = {
    "": ("memory.max", "memory.current"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes"),
}


def cpu_name() -> str:
    return (_cpuinfo("model name") or ["unknown"])[0]


def threads() -> int:
    return len(os.sched_getaffinity(0))


@functools.cache
def cpu_flags() -> frozenset[str]:
    return frozenset((_cpuinfo("flags") or [""])[0].split())


def vector_units() -> tuple[str, ...]:
    flags = {"avx512_bf16": "avx512_bf16", "avx512": "avx512f"}
    # The driver compiles the AVX2 kernel's vectors for whatever a CPU has.
    return (*(unit for unit, flag in flags.items() if flag in cpu_flags()), "avx2")


def clock_mhz() -> float | None:
    return max(map(float, _cpuinfo("cpu MHz")), default=None)


def throttle_events() -> int:
    counters = CPU0.parent.glob("cpu[0-9]*/thermal_throttle/*_throttle_count")
    return sum(int(counter.read_text()) for counter in counters)


@functools.cache
def last_level_cache_bytes() -> int:
    texts = (size.read_text().strip() for size in CPU0.glob("cache/index*/size"))
    sizes = [int(text[:-1]) << 10 for text in texts if text.endswith("K")]
    return max(sizes, default=ASSUMED_CACHE_BYTES)


def available_memory() -> int:
    import psutil

    return min([int(psutil.virtual_memory().available), *_room_in_cgroups()])


def _room_in_cgroups() -> Iterator[int]:
    """In this process's group and in each above it. Slurm and systemd set limits on the way."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controller, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents) if controller in CGROUP_FILES else ():
            folder = CGROUP_ROOT / controller / group
            with contextlib.suppress(OSError, ValueError):  # it has no limit
                limit, used = (int((folder / f).read_text()) for f in CGROUP_FILES[controller])
                with contextlib.suppress(OSError):  # cached files give way
                    pattern = rf"^{'total_' if controller else ''}(?:in)?active_file (\d+)"
                    cached = re.findall(pattern, (folder / "memory.stat").read_text(), re.M)
                    used -= sum(map(int, cached))
                yield max(limit - used, 1)


def keep_freed_memory() -> None:
    """Stops glibc unmapping large blocks, which would cost a peer page faults at every call."""
    trim_threshold, mmap_max = -1, -4  # M_TRIM_THRESHOLD and M_MMAP_MAX of malloc.h
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)


def empty_caches() -> None:
    """The same for our kernels and for every peer on the CPU."""
    flush_buffer = _flush_buffer()
    native.sweep_host_caches(flush_buffer.ctypes.data, flush_buffer.nbytes, threads())


@functools.cache
def _flush_buffer() -> Array:
    # Ones, because untouched pages would all map to one page of zeros.
    return np.ones(2 * last_level_cache_bytes() + threads() * PRIVATE_CACHE_BYTES, np.uint8)


def _cpuinfo(field: str) -> list[str]:
    return re.findall(rf"^{field}\s*:\s*(.*)$", Path("/proc/cpuinfo").read_text(), re.M)
