"""What a GEMM should give, and how far from it a right answer may be."""

import math
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from jmbench.contender import Array, Operands
from jmbench.dtypes import FORMATS
from jmbench.problem import Problem
from jmbench.workloads.gemm import q8_1
from jmbench.workloads.gemm.activations import activate
from jmbench.workloads.reference import SMALLEST_TILE, Block, take

# A tenth of the 4.7e-4 by which the two forms of GELU differ.
ACTIVATION_BOUND = 5e-5
FP32_EPSILON = 2.0**-23
# Low-bit kernels may round each decoded weight to bf16, or sum FP8 products in fewer bits.
LOW_BIT_NMSE = 2e-5
# Of a sum's expected size: seven deviations of an error that just meets LOW_BIT_NMSE.
LOW_BIT_SLACK = 2.0**-5
WHOLE_UP_TO = 4096**3
BLOCK_SIDE = 1024
BLOCK_ELEMENTS = BLOCK_SIDE**2  # the most of A, B or C that is worked on at once
ROUNDING_MARGIN = 8  # times the typical error of a sum in fp32
MOST_THIN_ROWS, LEAST_SHARED_ELEMENTS, MOST_THREADS = 16, 32 * BLOCK_ELEMENTS, 8

Indices = range | Array  # ascending
Place = tuple[Array, Array, Array]  # matrices, rows and columns


def reference_blocks(problem: Problem, operands: Operands, exact: bool) -> Iterator[Block]:
    def block(piece: tuple[Place, int]) -> Block:
        return _block(problem, operands, exact, *piece)

    if problem.m > MOST_THIN_ROWS or problem.n * problem.k <= LEAST_SHARED_ELEMENTS:
        yield from map(block, _pieces(problem))
        return
    from threadpoolctl import threadpool_limits

    # With few rows the time goes into widening B, and BLAS's own threads only take cores from that.
    threads = min(len(os.sched_getaffinity(0)), MOST_THREADS)
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        blocks = list(pool.map(block, _pieces(problem)))
    yield from blocks


def _pieces(problem: Problem) -> Iterator[tuple[Place, int]]:
    """Each block's place, and how much of K it takes at a time."""
    least_depth = min(problem.k, BLOCK_SIDE)
    for rows, columns in _compared_rows_and_columns(problem):
        width = min(len(columns), BLOCK_ELEMENTS // max(min(len(rows), BLOCK_SIDE), least_depth))
        height = min(len(rows), BLOCK_ELEMENTS // max(width, least_depth))
        depth = min(problem.k, BLOCK_ELEMENTS // max(height, width))
        count = BLOCK_ELEMENTS // max(height * width, max(height, width) * depth)
        for matrices in _parts(range(problem.batch), count):
            for some_columns in _parts(columns, width):
                for some_rows in _parts(rows, height):
                    yield (matrices, some_rows, some_columns), depth


def _block(problem: Problem, operands: Operands, exact: bool, place: Place, depth: int) -> Block:
    matrices, rows, columns = place
    # Sums of the exact data are exact in float32 too, and that is twice as quick.
    precision = "float32" if exact and not problem.activations else "float64"
    scale = 1.0 if operands.scales is None else float(operands.scales.prod(dtype=np.float64))
    may_round = problem.is_low_bit and not exact
    sums = np.zeros((len(matrices), len(rows), len(columns)))
    a_squares = b_squares = np.zeros(())
    unit = FORMATS[problem.b_format].block
    step = max(depth // unit, 1)
    for first in range(0, problem.k // unit, step):
        a = take(operands.a[..., first * unit : (first + step) * unit], matrices, rows, None)
        a = q8_1.rounded(a) if problem.activations else a.astype(precision)
        b = take(operands.b[:, first : first + step], matrices, None, columns)
        b = operands.decoded(b).astype(precision, copy=False)
        sums += a @ b
        if may_round:
            a_squares = a_squares + np.einsum("bmk,bmk->bm", a, a)[..., None]
            b_squares = b_squares + np.einsum("bkn,bkn->bn", b, b)[:, None]
    sums *= scale
    if operands.bias is not None:
        sums += operands.bias[columns]
    expected = activate(problem.activation, sums)
    if not may_round:
        return Block(*place, expected)
    slack = LOW_BIT_SLACK * abs(scale) * np.sqrt(a_squares * b_squares / problem.k)
    return Block(*place, expected, slack, LOW_BIT_NMSE)


def error_bound(
    problem: Problem, expected: Array, exact: bool, activation_bound: float | None = None
) -> Array | float:
    bound: Array | float = 0.0
    if problem.dtype == "int8":
        return bound
    if not problem.activation.is_exact:
        bound = ACTIVATION_BOUND if activation_bound is None else activation_bound
    if not exact or problem.activations:  # whose exact data has too many bits for a long K
        # Rounding errors add up like a random walk, each in proportion to the running sum.
        bound = bound + ROUNDING_MARGIN * FP32_EPSILON * math.sqrt(problem.k) * (
            1 + np.abs(expected)
        )
    return bound


def reference_bytes(problem: Problem) -> int:
    """The number of each block of weights, and the floats from which q8_1's exact data is made."""
    unit = FORMATS[problem.b_format].block
    numbers = 2 * problem.b_batch * problem.n * problem.k // unit if unit > 1 else 0
    return numbers + (8 * problem.a_batch * problem.m * problem.k if problem.activations else 0)


def _compared_rows_and_columns(problem: Problem) -> list[tuple[Indices, Indices]]:
    """Everything; or for a large problem the edges, and a lattice with a point in every tile."""
    rows, columns = range(problem.m), range(problem.n)
    if problem.batch * problem.m * problem.n * problem.k <= WHOLE_UP_TO:
        return [(rows, columns)]
    return [
        (_one_per_tile(rows), _one_per_tile(columns)),
        (_ends(rows), columns),
        (rows, _ends(columns)),
    ]


def _one_per_tile(indices: range) -> Indices:
    if len(indices) <= 2 * SMALLEST_TILE:
        return indices
    firsts = np.arange(0, len(indices), SMALLEST_TILE)
    offsets = np.random.default_rng(len(indices)).integers(SMALLEST_TILE, size=len(firsts))
    picked: Array = np.minimum(firsts + offsets, indices[-1])
    return picked


def _ends(indices: range) -> Array:
    return np.unique([indices[0], indices[-1]])


def _parts(indices: Indices, size: int) -> Iterator[Array]:
    for start in range(0, len(indices), size):
        part = indices[start : start + size]
        yield np.arange(part.start, part.stop) if isinstance(part, range) else part
