"""Describes the devices that dpctl sees."""

from typing import Any

from jmbench.backends import host, runtime
from jmbench.backends.device import Combination, Device


def list_devices() -> list[Device]:
    return [
        _describe(device)
        for device in runtime.dpctl().get_devices()
        if device.is_cpu or device.is_gpu
    ]


def _describe(device: Any) -> Device:
    queue = runtime.dpctl().SyclQueue(device)
    rows = runtime.native().matrix_combinations(queue._get_capsule())
    return Device(
        id=device.filter_string,
        name=device.name.strip(),
        kind="cpu" if device.is_cpu else "gpu",
        architecture=runtime.native().architecture(queue._get_capsule()),
        combinations=tuple(Combination(**row) for row in rows),
        driver=device.driver_version,
        runtime=f"{device.sycl_platform.name} {device.sycl_platform.version}".strip(),
        compute_units=device.max_compute_units,
        max_group_size=device.max_work_group_size,
        local_bytes=device.local_mem_size,
        memory_bytes=device.global_mem_size,
        max_allocation_bytes=device.max_mem_alloc_size,
        cache_bytes=host.last_level_cache_bytes()
        if device.is_cpu
        else device.global_mem_cache_size,
        sub_group_sizes=tuple(device.sub_group_sizes),
        vector_units=host.vector_units() if device.is_cpu else (),
    )
