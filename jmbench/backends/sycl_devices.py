"""Describes the devices that dpctl sees."""

import contextlib
import os
import warnings
from typing import Any

from jmbench.backends import bf16_trial, host, native, runtime
from jmbench.backends.device import Combination, Device
from jmbench.backends.recordings import recorded_device

# Architectures that the runtime may name and yet have no tiles for, and whose list stands in.
TILES_LIKE = {"intel_gpu_bmg_g31": "bmg"}


def list_devices() -> list[Device]:
    dpctl, devices = runtime.dpctl(), []
    for device in dpctl.get_devices():
        try:
            if device.is_cpu or device.is_gpu:
                devices.append(_describe(device))
        except (dpctl.SyclContextCreationError, dpctl.SyclQueueCreationError):
            name = f"{device.filter_string} ({device.name.strip()})"
            warnings.warn(f"{name} is left out: its driver cannot open it", stacklevel=1)
    return devices


def _describe(device: Any) -> Device:
    queue = runtime.open_queue(device)
    architecture = native.architecture(queue._get_capsule())
    combinations = tuple(
        Combination(**row) for row in native.matrix_combinations(queue._get_capsule())
    )
    launches_directly = not combinations and architecture in TILES_LIKE
    if launches_directly:
        combinations = recorded_device(TILES_LIKE[architecture]).combinations
    cache_bytes = host.last_level_cache_bytes() if device.is_cpu else device.global_mem_cache_size
    return Device(
        id=device.filter_string,
        name=device.name.strip(),
        kind="cpu" if device.is_cpu else "gpu",
        architecture=architecture,
        combinations=combinations,
        driver=device.driver_version,
        runtime=f"{device.sycl_platform.name} {device.sycl_platform.version}".strip(),
        compute_units=device.max_compute_units,
        max_group_size=device.max_work_group_size,
        local_bytes=device.local_mem_size,
        memory_bytes=device.global_mem_size,
        max_allocation_bytes=device.max_mem_alloc_size,
        cache_bytes=cache_bytes,
        sub_group_sizes=tuple(device.sub_group_sizes),
        vector_units=_vector_units(device, has_amx=bool(combinations)) if device.is_cpu else (),
        launches_directly=launches_directly,
        details={} if device.is_cpu else _gpu_details(device, queue),
    )


def _vector_units(device: Any, has_amx: bool) -> tuple[str, ...]:
    units = host.vector_units()
    # A driver that compiles for AMX has the dot product too.
    if "avx512_bf16" in units and not has_amx and bf16_trial.driver_refuses(device):
        return tuple(unit for unit in units if unit != "avx512_bf16")
    return units


def _gpu_details(device: Any, queue: Any) -> dict[str, Any]:
    """How much of a card this device is: a two-stack PVC may show as one device or as two."""
    dpctl = runtime.dpctl()
    stacks = 1
    with contextlib.suppress(dpctl.SyclSubDeviceCreationError):
        stacks = len(device.create_sub_devices(partition="next_partitionable"))
    return {
        # Level Zero has no query for the mode, and its default depends on the driver and the card.
        "hierarchy": os.environ.get("ZE_FLAT_DEVICE_HIERARCHY") or "default",
        "affinity_mask": os.environ.get("ZE_AFFINITY_MASK") or None,
        "stacks": stacks,
        **native.intel_gpu_facts(queue._get_capsule()),
    }
