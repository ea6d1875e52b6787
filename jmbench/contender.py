"""What our kernels and the peers have in common, so that one check and one timer serve all."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

TRANSPOSED_SIDE = 256
GUARD_BYTES = 4096
POISON = 0xFF  # bytes of it make a NaN in every floating-point type


@dataclass(frozen=True)
class Operands:
    """A is (a_batch, m, k) and B is (b_batch, k, n), whatever the layout.

    A transposed operand is a transposed view of a contiguous array; `as_stored` undoes that.
    For attention, A is Q, (batch, m, k), and B is K, which like V is (b_batch, n, k).
    """

    a: Array
    b: Array
    bias: Array | None = None
    v: Array | None = None
    packed: Array | None = None  # B in a block format, (b_batch, n, bytes)
    scales: Array | None = None  # two float32, A's and B's, that multiply the sums
    # Decoded blocks. If there are any, `b` is (b_batch, blocks along K, n), and has their numbers.
    blocks: Array | None = None
    ends: Array | None = None  # of a grouped GEMM: the row of A before which each group ends

    def decoded(self, part_of_b: Array) -> Array:
        """As (matrices, k, n). All of a large B would take far more memory than its bytes."""
        if self.blocks is None:
            return part_of_b
        columns = self.blocks.take(part_of_b.swapaxes(1, 2), axis=0)
        return columns.reshape(*columns.shape[:2], -1).swapaxes(1, 2)


@dataclass(frozen=True)
class Output:
    values: Array  # (batch, m, n)
    trespass: str | None = None  # what it wrote that it should have left alone


@dataclass(frozen=True)
class Sample:
    """Milliseconds per iteration, by the device's clock where it has one, and by the host's."""

    ms: float
    wall_ms: float


@dataclass(frozen=True)
class Terms:
    """What a contender did to get ready, and how it differs from the problem as asked."""

    pack_ms: float | None = None
    jit_ms: float | None = None
    workspace_bytes: int | None = None
    blocking: str | None = None
    note: str | None = None
    activation_bound: float | None = None  # only a peer may state one


class Contender(Protocol):
    """Made for one problem and device. Raises UnsupportedError if it cannot run them."""

    def prepare(self, operands: Operands) -> Terms:
        """Takes a data set, and packs B. It is called once for each data set."""

    def poison_output(self) -> None:
        """Fills the output with POISON, so that an element left unwritten is seen."""

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        """Runs the work. If `cold`, caches are emptied before each iteration, outside the time."""

    def output(self) -> Output:
        """What the last iteration wrote."""

    def close(self) -> None: ...


def as_stored(operand: Array, layout_letter: str) -> Array:
    """The contiguous array behind an operand."""
    view = operand.swapaxes(-1, -2) if layout_letter == "t" else operand
    if view.flags.c_contiguous or view.size < TRANSPOSED_SIDE**2 * 16:
        return np.ascontiguousarray(view)
    # NumPy transposes a large matrix ten times as fast in squares that fit the cache.
    source = view.view(f"u{view.itemsize}")
    copy = np.empty(view.shape, source.dtype)

    def copy_rows(top: int) -> None:
        for left in range(0, view.shape[-1], TRANSPOSED_SIDE):
            square = np.s_[..., top : top + TRANSPOSED_SIDE, left : left + TRANSPOSED_SIDE]
            copy[square] = source[square]

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(copy_rows, range(0, view.shape[-2], TRANSPOSED_SIDE)))
    return copy.view(view.dtype)


def between_guards(guarded: Array, dtype: Any, shape: tuple[int, ...]) -> Output:
    """Reads an output from bytes that hold a guard band on each side of it."""
    bands = (guarded[:GUARD_BYTES], guarded[-GUARD_BYTES:])
    values = guarded[GUARD_BYTES:-GUARD_BYTES].view(dtype).reshape(shape)
    is_intact = all((band == POISON).all() for band in bands)
    return Output(values, None if is_intact else "wrote outside the output")
