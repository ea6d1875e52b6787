"""Which family a device belongs to, and the recorded devices that emulation stands in for."""

from jmbench.backends.device import Device
from jmbench.backends.recordings import recorded_device as recorded_device

EMULATED_AS = {
    "amx": "gnr",
    "pvc": "pvc",
    "dg2": "dg2",
    "bmg": "bmg",
    "nvidia": "sm_90",
    "cdna": "gfx90a",
}
FAMILIES = tuple(EMULATED_AS)
# How the names that SYCL has for a family's architectures begin.
ARCHITECTURES = {
    "amx": ("intel_cpu_spr", "intel_cpu_gnr", "intel_cpu_dmr"),
    "pvc": ("intel_gpu_pvc",),
    "bmg": ("intel_gpu_bmg", "intel_gpu_lnl", "intel_gpu_ptl", "intel_gpu_wcl"),
    "dg2": ("intel_gpu_acm", "intel_gpu_dg2", "intel_gpu_arl_h"),
    "nvidia": ("nvidia",),
    "cdna": ("amd",),
}


def family_of(device: Device) -> str | None:
    """None without matrix hardware. Tile shapes alone would take NVIDIA and AMD for PVC."""
    if not device.combinations:
        return None
    if known := known_family(device):
        return known
    if device.kind == "cpu":
        return "amx"
    # The family whose tiles it has: a sum is one lane to a column, so N is the sub-group size.
    return "dg2" if all(row.nsize != 16 for row in device.combinations) else "pvc"


def known_family(device: Device) -> str | None:
    """None for an architecture that is newer than jmbench: only its tiles can be relied on."""
    matches = (f for f, starts in ARCHITECTURES.items() if device.architecture.startswith(starts))
    return next(matches, None)
