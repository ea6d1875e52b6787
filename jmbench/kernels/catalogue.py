"""The kernels that were built, as each described itself. Reading this needs no device."""

import contextlib
import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from jmbench.backends.device import Tile
from jmbench.backends.installed import catalogue_document, device_code_dir
from jmbench.errors import InputError, suggestion
from jmbench.kernels.families import FAMILIES
from jmbench.record import Engine

DESCRIPTION = "kernels.json"  # beside a library that was compiled on demand


class Role(StrEnum):
    """When a kernel runs without being named; see sycl_src/core/plan.hpp."""

    CANDIDATE = "candidate"
    PORTABLE = "portable"
    BASELINE = "baseline"


class Resizing(StrEnum):
    """Which extents of its sub-group block a kernel can be compiled for."""

    NONE = "none"
    M_AND_N = "m_and_n"
    ANY = "any"


@dataclass(frozen=True)
class Knob:
    preferred: int
    candidates: list[int]


@dataclass(frozen=True)
class Recipe:
    """A translation unit that is compiled on demand."""

    text: str
    users_file: Path | None = None  # which `text` includes by its name
    cuda_architecture: str | None = None  # if it becomes PTX, and not SPIR-V
    is_plain: bool = False  # the user's file has a function, and no kernel type
    emulates: str | None = None  # the family for which plain joint_matrix gets software tiles
    flags: tuple[str, ...] = ()
    title: str = ""  # what it is, if it is no user's file
    library: str = "kernel.so"


@dataclass(frozen=True)
class DeferredLibrary:
    """One of sycl_src/instances/libraries.toml that the build left for its first use."""

    name: str
    family: str
    code: str
    emulated: bool
    link: Path  # to its folder in the cache, once it is built


@dataclass(frozen=True)
class Kernel:
    """One instance: a name recurs for each family and type that it is built for."""

    name: str
    summary: str
    op: str
    family: str
    engine: str  # an Engine, unless a user's kernel says something else
    dtype: str
    multiplies_as: str  # the type of its tiles
    role: Role
    resizing: Resizing
    caveat: str
    fall_back_knob: str
    tile: Tile | None
    sub_group_block: Tile | None
    min_architecture: int
    max_architecture: int
    library: Path
    index: int
    entry: str
    code: Path | None  # the SPIR-V or PTX that holds `entry`
    knobs: dict[str, Knob] = field(compare=False)
    local_bytes: int = 0  # of a launch at the preferred blocking
    weights: tuple[str, ...] = ()  # the formats of B that it takes; if none, B has the type of A
    out_dtype: str | None = None  # if C can have only this type
    activations: str = ""  # the format to which it quantises A, if it does
    header: str = ""  # that defines a shipped kernel, as `type` in namespace jm
    type: str = ""
    recipe: Recipe | None = None  # if it was compiled on demand

    @property
    def is_plain(self) -> bool:
        return self.recipe is not None and self.recipe.is_plain

    @property
    def can_be_resized(self) -> bool:
        """Whether `--blocking sg=` can have it compiled again."""
        is_users = self.recipe is not None and self.recipe.users_file is not None
        return self.resizing != Resizing.NONE and not is_users

    @property
    def is_emulated(self) -> bool:
        return self.engine == Engine.EMULATED

    def takes(self, weights: str | None) -> bool:
        return (weights or self.dtype) in (self.weights or (self.dtype,))

    @property
    def code_files(self) -> list[Path]:
        """All of its library's device code, packing kernels included."""
        return sorted(self.library.with_suffix("").glob("*"))


@functools.cache
def all_kernels() -> list[Kernel]:
    """Those of a deferred library are among them once it has been built."""
    kernels = [parse_kernel(entry, device_code_dir()) for entry in catalogue_document()["kernels"]]
    for library in deferred_libraries():
        with contextlib.suppress(OSError, ValueError):
            kernels += described_in(library.link.resolve())
    return kernels


def deferred_libraries() -> list[DeferredLibrary]:
    rows = catalogue_document().get("deferred", [])
    return [DeferredLibrary(**row | {"link": Path(row["link"])}) for row in rows]


def not_built_note() -> str:
    """For a list of kernels that may seem complete. Empty if it is."""
    missing = {each.family for each in deferred_libraries() if not each.link.exists()}
    families = [family for family in FAMILIES if family in missing]
    note = f"kernels for {', '.join(families)} are built on their first use, or by `make build`"
    return note if families else ""


def no_kernel_named(name: str, names: Sequence[str]) -> InputError:
    parts = [f"no kernel is named {name!r}{suggestion(name, names)}"]
    parts += [not_built_note(), f"there are: {', '.join(names)}"]
    return InputError("; ".join(filter(None, parts)))


def described_in(folder: Path) -> list[Kernel]:
    return [parse_kernel(entry, folder) for entry in json.loads((folder / DESCRIPTION).read_text())]


def parse_kernel(entry: dict[str, Any], folder: Path) -> Kernel:
    converted = {
        "role": Role(entry["role"]),
        "resizing": Resizing(entry["resizing"]),
        "tile": _shape(entry["tile"]),
        "sub_group_block": _shape(entry["sub_group_block"]),
        "weights": tuple(entry.get("weights", ())),
        "library": folder / entry["library"],
        "code": folder / entry["code"] if entry["code"] else None,
        "knobs": {name: Knob(**knob) for name, knob in entry["knobs"].items()},
    }
    fields: dict[str, Any] = entry | converted
    return Kernel(**fields)


def shape_text(shape: Tile | None) -> str | None:
    return "x".join(map(str, shape)) if shape else None


def _shape(sizes: list[int]) -> Tile | None:
    m, n, k = sizes
    return (m, n, k) if m else None
