"""GEMM's two data sets, and its flop and byte counts."""

import math

import numpy as np

from jmbench.contender import Array, Operands
from jmbench.problem import ELEMENT_BYTES, Problem
from jmbench.workloads.elements import rounded_to, sum_type

# No zero among them, so that no term of a sum can go missing unseen.
SMALL_INTEGERS = np.array([-3, -2, -1, 1, 2, 3])
TABLE_SIZE = 2**16
CHUNK = 2**20


def flops(problem: Problem) -> int:
    return 2 * problem.batch * problem.m * problem.n * problem.k


def operand_bytes(problem: Problem) -> dict[str, int]:
    size = ELEMENT_BYTES[problem.dtype]
    return {
        "a": problem.a_batch * problem.m * problem.k * size,
        "b": problem.b_batch * problem.k * problem.n * size,
        "bias": problem.n * 4 if problem.bias else 0,
        "c": problem.batch * problem.m * problem.n * ELEMENT_BYTES[problem.out_dtype],
    }


def bytes_moved(problem: Problem) -> int:
    """The least possible: each operand read once and the output written once."""
    return sum(operand_bytes(problem).values())


def exact_operands(problem: Problem, seed: int) -> Operands:
    """Small integers times a power of two: sums are exact in any order, and most within 3."""
    rng = np.random.default_rng([seed, 0])
    integers = np.resize(SMALL_INTEGERS, TABLE_SIZE)
    deviation = float(np.mean(SMALL_INTEGERS**2)) * math.sqrt(problem.k)
    scale = 1 if problem.dtype == "int8" else 2.0 ** round(math.log2(1.25 / deviation))
    bias_scale = 1 if problem.dtype == "int8" else 0.25
    return _draw(problem, rng, integers, integers * scale, integers * bias_scale)


def real_operands(problem: Problem, seed: int) -> Operands:
    """Normal values, scaled so that the sums have a deviation of 1. For int8, its whole range."""
    rng = np.random.default_rng([seed, 1])
    if problem.dtype == "int8":
        integers = np.resize(np.arange(-128, 128), TABLE_SIZE)
        return _draw(problem, rng, integers, integers, integers)
    a, b, bias = rng.standard_normal((3, TABLE_SIZE))
    return _draw(problem, rng, a, b / math.sqrt(problem.k), bias / 2)


def _draw(problem: Problem, rng: np.random.Generator, a: Array, b: Array, bias: Array) -> Operands:
    """Picks elements from a table for each operand: far quicker than drawing and rounding each."""

    def matrices(table: Array, batch: int, rows: int, columns: int, letter: str) -> Array:
        table = rounded_to(table, problem.dtype)
        flat = np.empty(batch * rows * columns, table.dtype)
        for start in range(0, flat.size, CHUNK):
            part = flat[start : start + CHUNK]
            table.take(
                rng.integers(TABLE_SIZE, size=part.size, dtype=np.uint16), out=part, mode="wrap"
            )
        if letter == "t":
            return flat.reshape(batch, columns, rows).swapaxes(1, 2)
        return flat.reshape(batch, rows, columns)

    return Operands(
        matrices(a, problem.a_batch, problem.m, problem.k, problem.layout[0]),
        matrices(b, problem.b_batch, problem.k, problem.n, problem.layout[1]),
        rng.choice(bias, problem.n).astype(sum_type(problem.dtype)) if problem.bias else None,
    )
