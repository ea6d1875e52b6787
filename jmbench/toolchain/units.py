"""The text of a translation unit that builds kernels for one family, ours or a user's."""

from collections.abc import Iterable

# Each family's type in C++, which arch/FAMILY.hpp defines.
ARCHITECTURES = {
    "amx": "Amx",
    "pvc": "Pvc",
    "bmg": "Bmg",
    "dg2": "Dg2",
    "nvidia": "Nvidia",
    "cdna": "Cdna",
}


def target_tiles(family: str, emulated: bool, namespace: str = "jm") -> str:
    """Defines TargetTiles: joint_matrix for that family, or its emulation."""
    tiles = "emulated" if emulated else "native"
    alias = f"using TargetTiles = jm::{tiles.title()}Tiles<jm::{ARCHITECTURES[family]}>;"
    headers = includes([f"arch/{family}.hpp", f"tile/{tiles}.hpp"])
    return f"{headers}namespace {namespace} {{\n{alias}\n}}\n\n"


def includes(headers: Iterable[str]) -> str:
    return "".join(f'#include "{header}"\n' for header in dict.fromkeys(headers)) + "\n"
