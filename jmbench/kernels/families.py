"""Which family a device belongs to, and the recorded devices that emulation stands in for."""

import functools
import json
from pathlib import Path

from jmbench.backends.device import Combination, Device

RECORDED = Path(__file__).with_name("recorded")
EMULATED_AS = {
    "amx": "gnr",
    "pvc": "pvc",
    "dg2": "dg2",
    "bmg": "bmg",
    "nvidia": "sm_90",
    "cdna": "gfx90a",
}
FAMILIES = tuple(EMULATED_AS)
BMG_ARCHITECTURES = ("intel_gpu_bmg", "intel_gpu_lnl", "intel_gpu_ptl")


def family_of(device: Device) -> str | None:
    """None without matrix hardware. Tile shapes alone would take NVIDIA and AMD for PVC."""
    if not device.combinations:
        return None
    if device.kind == "cpu":
        return "amx"
    if device.architecture.startswith("nvidia"):
        return "nvidia"
    if device.architecture.startswith("amd"):
        return "cdna"
    if device.architecture.startswith(BMG_ARCHITECTURES):
        return "bmg"
    return "dg2" if any(row.nsize == 8 for row in device.combinations) else "pvc"


@functools.cache
def recorded_device(name: str) -> Device:
    fields = json.loads((RECORDED / f"{name}.json").read_text())
    fields["combinations"] = tuple(Combination(**row) for row in fields["combinations"])
    fields["sub_group_sizes"] = tuple(fields["sub_group_sizes"])
    return Device(id=f"recorded:{name}", **fields)
