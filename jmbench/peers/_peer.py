"""How a peer describes itself. Importing a peer's module must not import its library."""

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass

from jmbench.backends.device import Device
from jmbench.contender import Contender
from jmbench.problem import Problem
from jmbench.toolchain.downloads import Download


@dataclass(frozen=True)
class Peer:
    name: str  # the `kernel` of its rows
    summary: str
    how_to_get: str
    runs_on: Callable[[Device], bool]
    is_installed: Callable[[], bool]
    open: Callable[[Problem, Device], Contender]
    ops: tuple[str, ...] = ("gemm",)
    has_fp8: bool = False  # if not, it is given FP8 as it is given the block formats: as bf16
    downloads: tuple[Download, ...] = ()  # what `jmbench peers install` fetches
    # Lines on what is installed. It may load the library.
    details: Callable[[], list[str]] = list


def is_importable(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def is_cpu(device: Device) -> bool:
    return device.kind == "cpu"


def is_cpu_or_intel_gpu(device: Device) -> bool:
    return is_cpu(device) or device.is_intel_gpu


def terms_note(problem: Problem, dtype: str, out_dtype: str, *remarks: str) -> str | None:
    """A row's note: where the types that a peer runs differ from those asked for, then the rest."""
    notes = []
    if dtype != problem.dtype:
        notes.append(f"{dtype} inputs")
    if out_dtype != problem.out_dtype:
        notes.append(f"{out_dtype} output")
    return "; ".join([*notes, *remarks]) or None
