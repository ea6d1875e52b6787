"""Describes the devices that dpctl sees."""

import contextlib
import importlib
import os
import warnings
from typing import Any

from jmbench.backends import host, native, runtime
from jmbench.backends.device import Combination, Device


def list_devices() -> list[Device]:
    dpctl, devices = runtime.dpctl(), []
    for device in dpctl.get_devices():
        try:
            if device.is_cpu or device.is_gpu:
                devices.append(_describe(device))
        except dpctl.SyclQueueCreationError:
            name = f"{device.filter_string} ({device.name.strip()})"
            warnings.warn(f"{name} is left out: its driver cannot open it", stacklevel=1)
    return devices


def _describe(device: Any) -> Device:
    queue = runtime.open_queue(device)
    rows = native.matrix_combinations(queue._get_capsule())
    cache_bytes = host.last_level_cache_bytes() if device.is_cpu else device.global_mem_cache_size
    return Device(
        id=device.filter_string,
        name=device.name.strip(),
        kind="cpu" if device.is_cpu else "gpu",
        architecture=native.architecture(queue._get_capsule()),
        combinations=tuple(Combination(**row) for row in rows),
        driver=device.driver_version,
        runtime=f"{device.sycl_platform.name} {device.sycl_platform.version}".strip(),
        compute_units=device.max_compute_units,
        max_group_size=device.max_work_group_size,
        local_bytes=device.local_mem_size,
        memory_bytes=device.global_mem_size,
        max_allocation_bytes=device.max_mem_alloc_size,
        cache_bytes=cache_bytes,
        sub_group_sizes=tuple(device.sub_group_sizes),
        vector_units=host.vector_units() if device.is_cpu else (),
        details={} if device.is_cpu else gpu_details(device),
    )


def gpu_details(device: Any) -> dict[str, Any]:
    """How much of a card this device is: a two-stack PVC may show as one device or as two."""
    dpctl = runtime.dpctl()
    stacks = 1
    with contextlib.suppress(dpctl.SyclSubDeviceCreationError):
        stacks = len(device.create_sub_devices(partition="next_partitionable"))
    intel = importlib.import_module("dpctl.utils").intel_device_info(device)
    return {
        # Level Zero has no query for the mode, and its default depends on the driver and the card.
        "hierarchy": os.environ.get("ZE_FLAT_DEVICE_HIERARCHY") or "default",
        "affinity_mask": os.environ.get("ZE_AFFINITY_MASK") or None,
        "stacks": stacks,
        "eu_count": intel.get("gpu_eu_count"),
        "threads_per_eu": intel.get("gpu_hw_threads_per_eu"),
        "pci_device_id": intel.get("device_id"),
    }
