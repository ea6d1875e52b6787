"""How a peer describes itself. Importing a peer's module must not import its library."""

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass

from jmbench.backends.device import Device
from jmbench.contender import Contender
from jmbench.problem import Problem


@dataclass(frozen=True)
class Peer:
    name: str  # the `kernel` of its rows
    summary: str
    how_to_get: str
    runs_on: Callable[[Device], bool]
    is_installed: Callable[[], bool]
    open: Callable[[Problem, Device], Contender]


def is_importable(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def is_cpu(device: Device) -> bool:
    return device.kind == "cpu"
