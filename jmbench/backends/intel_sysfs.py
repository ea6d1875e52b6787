"""What Linux's two drivers for Intel GPUs, xe and i915, say about a card."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

PCI_DEVICES = Path("/sys/bus/pci/devices")
INTEL = 0x8086
CLOCKS = ("tile*/gt*/freq0/act_freq", "drm/card*/gt/gt*/rps_act_freq_mhz")
REASONS = ("tile*/gt*/freq0/throttle/reason_*", "drm/card*/gt/gt*/throttle_reason_*")
THROTTLES = {
    "power": ("pl1", "pl2", "pl4", "vr_tdc"),
    "thermal": ("thermal", "prochot", "ratl", "vr_thermalert"),
}


def cards() -> list[str]:
    """The PCI addresses of those that can compute, whether or not SYCL has a driver for them."""
    vendors = _numbers(PCI_DEVICES, ["*/vendor"])
    intels = (file.parent for file, vendor in vendors if vendor == INTEL)
    return sorted(folder.name for folder in intels if any(folder.glob("drm/renderD*")))


def conditions(pci_address: str) -> tuple[float | None, str | None]:
    """The clock in MHz is that of its fastest part, as an idle stack or media engine reads 0."""
    card = PCI_DEVICES / pci_address
    clock = max((mhz for _, mhz in _numbers(card, CLOCKS)), default=0)
    raised = [file.name for file, is_set in _numbers(card, REASONS) if is_set]
    kinds = (kind for kind, ends in THROTTLES.items() if any(n.endswith(ends) for n in raised))
    return float(clock) or None, ", ".join(kinds) or None


def _numbers(folder: Path, patterns: Sequence[str]) -> Iterator[tuple[Path, int]]:
    for pattern in patterns:
        for file in folder.glob(pattern):
            with contextlib.suppress(OSError, ValueError):  # a container may forbid reading it
                yield file, int(file.read_text(), 0)
