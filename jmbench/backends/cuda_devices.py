"""Describes the devices that NVIDIA's driver sees."""

from typing import Any

from jmbench.backends.cuda_driver import attribute, call
from jmbench.backends.device import Device
from jmbench.backends.recordings import recorded_device

OLDEST_ARCHITECTURE = 80
# NVML's bits for the reasons that mean a lowered clock.
THROTTLES = {0x04: "power", 0x08: "hardware", 0x20: "thermal", 0x40: "thermal", 0x80: "power"}


def list_devices() -> list[Device]:
    return [_describe(ordinal) for ordinal in range(call("cuDeviceGetCount"))]


def ordinal_of(device: Device) -> int:
    return int(device.id.removeprefix("cuda:"))


def _describe(ordinal: int) -> Device:
    handle, release = call("cuDeviceGet", ordinal), call("cuDriverGetVersion")
    major, minor = (attribute(ordinal, f"COMPUTE_CAPABILITY_{part}") for part in ("MAJOR", "MINOR"))
    memory = int(call("cuDeviceTotalMem", handle))
    runtime = f"CUDA {release // 1000}.{release % 1000 // 10}"
    # No SYCL runtime is here to be asked. Its list is the same from sm_80 on.
    combinations = recorded_device("sm_90").combinations
    return Device(
        id=f"cuda:{ordinal}",
        name=_text(call("cuDeviceGetName", 256, handle)),
        kind="gpu",
        architecture=f"nvidia_gpu_sm_{major}{minor}",
        combinations=combinations if 10 * major + minor >= OLDEST_ARCHITECTURE else (),
        driver=Monitor(ordinal).driver_version() or runtime,
        runtime=runtime,
        compute_units=attribute(ordinal, "MULTIPROCESSOR_COUNT"),
        max_group_size=attribute(ordinal, "MAX_THREADS_PER_BLOCK"),
        local_bytes=attribute(ordinal, "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
        memory_bytes=memory,
        max_allocation_bytes=memory,
        cache_bytes=attribute(ordinal, "L2_CACHE_SIZE"),
        sub_group_sizes=(attribute(ordinal, "WARP_SIZE"),),
    )


class Monitor:
    """Reads NVML. Where that is missing or refuses, as in some containers, the answers are None."""

    def __init__(self, ordinal: int) -> None:
        self._nvml: Any = None
        self._card: Any = None
        try:
            import pynvml
        except ImportError:
            return
        self._nvml = pynvml
        self._ask("nvmlInit")
        # NVML and the driver number the cards differently.
        bus = _text(call("cuDeviceGetPCIBusId", 32, call("cuDeviceGet", ordinal)))
        self._card = self._ask("nvmlDeviceGetHandleByPciBusId", bus)

    def driver_version(self) -> str | None:
        version: str | None = self._ask("nvmlSystemGetDriverVersion")
        return version

    def conditions(self) -> tuple[float | None, str | None]:
        if self._card is None:
            return None, None
        clock = self._ask("nvmlDeviceGetClockInfo", self._card, self._nvml.NVML_CLOCK_SM)
        bits = self._ask("nvmlDeviceGetCurrentClocksThrottleReasons", self._card) or 0
        reasons = sorted({reason for bit, reason in THROTTLES.items() if bits & bit})
        return float(clock) if clock else None, ", ".join(reasons) or None

    def _ask(self, function: str, *arguments: Any) -> Any:
        if self._nvml is None:
            return None
        try:
            return getattr(self._nvml, function)(*arguments)
        except self._nvml.NVMLError:
            return None


def _text(padded: bytes) -> str:
    return padded.partition(b"\0")[0].decode().strip()
