"""What a GEMM should give, and how far from it a right answer may be."""

import math
from collections.abc import Iterator

import numpy as np

from jmbench.contender import Array, Operands
from jmbench.problem import Problem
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
BLOCK_ELEMENTS = 2**20
LEAST_BLOCK_ROWS = 128
ROUNDING_MARGIN = 8  # times the typical error of a sum in fp32


def reference_blocks(problem: Problem, operands: Operands, exact: bool) -> Iterator[Block]:
    # Sums of the exact data are exact in float32 too, and that is twice as quick.
    precision = "float32" if exact else "float64"
    scale = 1.0 if operands.scales is None else float(operands.scales.prod(dtype=np.float64))
    may_round = problem.is_low_bit and not exact
    for rows, columns in _compared_rows_and_columns(problem):
        rows_at_once = max(BLOCK_ELEMENTS // max(len(columns), problem.k), LEAST_BLOCK_ROWS)
        largest = max(len(rows) * len(columns), max(len(rows), len(columns)) * problem.k)
        for matrices in _parts(np.arange(problem.batch), max(BLOCK_ELEMENTS // largest, 1)):
            b = take(operands.b, matrices, None, columns).astype(precision)
            bias = 0 if operands.bias is None else operands.bias[columns]
            if may_round:
                mean_squares = np.einsum("bkn,bkn->bn", b, b)[:, None] / problem.k
                column_slack = LOW_BIT_SLACK * abs(scale) * np.sqrt(mean_squares)
            for part in _parts(rows, rows_at_once):
                a = take(operands.a, matrices, part, None).astype(precision)
                sums = np.multiply(a @ b, scale, dtype=np.float64)
                expected = activate(problem.activation, sums + bias)
                if may_round:
                    slack = np.linalg.norm(a, axis=2, keepdims=True) * column_slack
                    yield Block(matrices, part, columns, expected, slack, LOW_BIT_NMSE)
                else:
                    yield Block(matrices, part, columns, expected)


def error_bound(
    problem: Problem, expected: Array, exact: bool, activation_bound: float | None = None
) -> Array | float:
    bound: Array | float = 0.0
    if problem.dtype == "int8":
        return bound
    if not problem.activation.is_exact:
        bound = ACTIVATION_BOUND if activation_bound is None else activation_bound
    if not exact:
        # Rounding errors add up like a random walk, each in proportion to the running sum.
        bound = bound + ROUNDING_MARGIN * FP32_EPSILON * math.sqrt(problem.k) * (
            1 + np.abs(expected)
        )
    return bound


def reference_bytes(problem: Problem) -> int:
    """One B in float64, and low-bit weights decoded to float32."""
    decoded = 4 * problem.b_batch if problem.is_low_bit else 0
    return (8 + decoded) * problem.k * problem.n


def _compared_rows_and_columns(problem: Problem) -> list[tuple[Array, Array]]:
    """Everything; or for a large problem the edges, and a lattice with a point in every tile."""
    rows, columns = np.arange(problem.m), np.arange(problem.n)
    if problem.batch * problem.m * problem.n * problem.k <= WHOLE_UP_TO:
        return [(rows, columns)]
    return [
        (_one_per_tile(rows), _one_per_tile(columns)),
        (_ends(rows), columns),
        (rows, _ends(columns)),
    ]


def _one_per_tile(indices: Array) -> Array:
    if len(indices) <= 2 * SMALLEST_TILE:
        return indices
    firsts = indices[::SMALLEST_TILE]
    offsets = np.random.default_rng(len(indices)).integers(SMALLEST_TILE, size=len(firsts))
    picked: Array = np.minimum(firsts + offsets, indices[-1])
    return picked


def _ends(indices: Array) -> Array:
    return np.unique(indices[[0, -1]])


def _parts(indices: Array, size: int) -> list[Array]:
    return [indices[start : start + size] for start in range(0, len(indices), size)]
