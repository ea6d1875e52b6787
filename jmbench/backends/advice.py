"""What a user should know about a device before relying on it, or on its absence."""

import os
import re
from collections.abc import Sequence

from jmbench.backends import intel_sysfs, runtime
from jmbench.backends.device import Device

LEAST_RELEASE, LEAST_BUILD = "25.13", 33276  # of Intel's compute runtime
RELEASES = "https://github.com/intel/compute-runtime/releases"
NEWER_RUNTIME = "the runtime of DPC++ 2026.2"  # it has tiles for all that 2025.3 lacks


def about(device: Device) -> list[str]:
    """Sentences that follow the device's name."""
    remarks = []
    if _has_old_driver(device):
        remarks.append(
            f"its driver, {device.driver}, may refuse the tile kernels or give wrong results; "
            f"install Intel's compute runtime {LEAST_RELEASE} or later from {RELEASES}"
        )
    if device.launches_directly:
        remarks.append(
            "this SYCL runtime has no tiles for it, so jmbench uses its own list and launches "
            f"the SPIR-V directly; {NEWER_RUNTIME} knows the card"
        )
    return remarks


def why_no_tiles(device: Device) -> str:
    if device.kind == "gpu" and device.architecture == "unknown":
        return f"it is newer than this SYCL runtime, which reports no tiles; try {NEWER_RUNTIME}"
    return "it reports no matrix hardware"


def selector_hint() -> str:
    """Ends a sentence about a missing device. People with an Intel GPU often hide their CPU."""
    selector = os.environ.get("ONEAPI_DEVICE_SELECTOR")
    return f" (SYCL lists only what ONEAPI_DEVICE_SELECTOR={selector} allows)" if selector else ""


def cards_without_driver() -> list[str]:
    """A sentence for each Intel GPU that Linux sees, if SYCL sees none."""
    cards = intel_sysfs.cards()
    if not cards or runtime.dpctl().get_devices(device_type="gpu"):
        return []
    return [
        f"the Intel GPU at {card} is passed over: SYCL does not see it; check that its compute "
        "runtime is installed, that you may open /dev/dri/renderD*, and ONEAPI_DEVICE_SELECTOR"
        for card in cards
    ]


def passed_over(gpus: Sequence[Device]) -> list[str]:
    """A sentence for each of these that the default choice ignores."""
    usable = {gpu.name for gpu in gpus if gpu.combinations}
    # Level Zero and OpenCL may both list a card.
    ignored = {gpu.name: gpu for gpu in reversed(gpus) if gpu.name not in usable}
    return [f"{gpu.label} is passed over: {why_no_tiles(gpu)}" for gpu in ignored.values()]


def _has_old_driver(device: Device) -> bool:
    """Level Zero says 1.6.33276 and OpenCL 25.13.33276, so only the build can be compared."""
    build = re.match(r"\d+\.\d+\.(\d+)", device.driver)
    return bool(device.is_intel_gpu and build and int(build[1]) < LEAST_BUILD)
