"""A cell is one small kernel: an operation, its tiles, and where those lie in memory."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from jmbench.backends.device import Tile
from jmbench.contender import Array
from jmbench.dtypes import FORMATS, numpy_type

# SYCL's matrix_type, as `jmbench devices` spells it, and each one's name in C++.
CPP_TYPES = {
    "bf16": "bfloat16",
    "fp16": "half",
    "tf32": "precision::tf32",
    "fp32": "float",
    "fp64": "double",
    **{f"{kind}{bits}": f"{kind}{bits}_t" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
}
ACCUMULATOR = "accumulator"
LINE_BYTES = 64  # every family takes addresses and strides that are multiples of this
WORD_BYTES = 4  # a packed B has this much of a column together
PADDING = 99  # in memory wherever no element of a tile is


class Extent(NamedTuple):
    """Memory is in lines of contiguous elements."""

    lines: int
    places: int


@dataclass(frozen=True)
class Operand:
    """A tile and its buffer, which holds `count` images of it."""

    name: str  # a, b and c are read, and d is written; e is an operation's second input
    type: str
    use: str
    rows: int
    columns: int
    layout: str = "row"  # or col, or packed
    count: int = 1
    is_padded: bool = True  # so that a stride which is ignored shows
    overhangs: bool = False  # a matrix's last row and column, for the checked calls

    def but(self, **changes: Any) -> "Operand":
        return dataclasses.replace(self, **changes)

    @property
    def dtype(self) -> "np.dtype[Any]":
        return element_type(self.type)

    @property
    def bytes(self) -> int:
        return self.rows * self.columns * self.dtype.itemsize

    @property
    def extent(self) -> Extent:
        return Extent(*self._as_in_memory(np.empty((self.rows, self.columns))).shape)

    @property
    def origin(self) -> Extent:
        """Of the tile, in its image."""
        return Extent(2, self._line) if self.overhangs else Extent(0, 0)

    @property
    def matrix(self) -> Extent:
        """What a checked call is told that there is. It ends within the tile, on a whole word."""
        word = packing_of(self.type)
        lines, places = self.extent
        kept = Extent(max(lines - 1, 1), max(places // 2 // word, 1) * word)
        return Extent(self.origin.lines + kept.lines, self.origin.places + kept.places)

    @property
    def stride(self) -> int:
        whole_lines = -(-(self.origin.places + self.extent.places) // self._line)
        return (whole_lines + self.is_padded) * self._line

    @property
    def size(self) -> int:
        """The elements of one image."""
        return (self.origin.lines + self.extent.lines) * self.stride

    @property
    def offsets(self) -> Array:
        """For each row and column of the tile, where in an image that element lies."""
        numbers = np.arange(self.rows * self.columns)
        lines, places = np.indices(self.extent)
        offsets = np.empty_like(numbers)
        offsets[self._as_in_memory(numbers.reshape(self.rows, self.columns))] = (
            (self.origin.lines + lines) * self.stride + self.origin.places + places
        )
        return offsets.reshape(self.rows, self.columns)

    @property
    def inside(self) -> Array:
        """Which of the tile's elements are within the matrix."""
        lines, places = np.divmod(self.offsets, self.stride)
        is_inside: Array = (lines < self.matrix.lines) & (places < self.matrix.places)
        return is_inside

    def images(self, tiles: Array) -> Array:
        """One row for each tile. An element that is NaN is left as padding."""
        memory = np.full((len(tiles), self.size), float(PADDING))
        memory[:, self.offsets] = np.nan_to_num(tiles, nan=PADDING)
        return memory

    @property
    def _line(self) -> int:
        return LINE_BYTES // self.dtype.itemsize

    def _as_in_memory(self, tile: Array) -> Array:
        if self.layout == "packed":
            words = tile.reshape(-1, packing_of(self.type), self.columns)
            return words.swapaxes(1, 2).reshape(len(words), -1)
        return tile.T if self.layout == "col" else tile


@dataclass(frozen=True, kw_only=True)
class Cell:
    name: str
    template: str  # in sycl_src/conform
    feature: str  # its column in the grid
    combinations: tuple[str, ...]  # its rows there
    shape: Tile
    lanes: int
    operands: Mapping[str, Operand]
    subject: str = ""  # the operand that it works on, unless it only multiplies
    variation: str = ""
    between: Operand | None = None  # a loop's D, if a second mad must lead from it back to C's type
    sub_groups: int = 1  # in a work-group
    large_registers: bool = False
    numbers: Mapping[str, int] = field(default_factory=dict)  # arguments that are not constants
    is_inner_size: bool = False  # of a range, which only --all-sizes tries
    skip_reason: str | None = None

    @property
    def operation(self) -> str:
        return self.name.partition("/")[0]

    @property
    def multiplies(self) -> bool:
        return "a" in self.operands and "b" in self.operands

    @property
    def is_timed(self) -> bool:
        return "steps" in self.numbers

    @property
    def local_bytes(self) -> int:
        sizes = (operand.size * operand.dtype.itemsize for operand in self.operands.values())
        return sum(sizes) if self.variation == "local" else 0


def element_type(name: str) -> "np.dtype[Any]":
    return numpy_type(name) if name in FORMATS else np.dtype(name.replace("fp", "float"))


def packing_of(name: str) -> int:
    """The elements in a word."""
    return max(WORD_BYTES // element_type(name).itemsize, 1)
