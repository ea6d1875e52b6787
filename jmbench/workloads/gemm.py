"""GEMM's two data sets, and its flop and byte counts."""

import math
from dataclasses import dataclass

import numpy as np

from jmbench.contender import Array, Operands, as_stored
from jmbench.problem import ELEMENT_BYTES, Problem
from jmbench.workloads.elements import rounded_to, sum_type
from jmbench.workloads.reference import error_bound as error_bound
from jmbench.workloads.reference import reference_blocks as reference_blocks

# No zero among them, so that no term of a sum can go missing unseen.
SMALL_INTEGERS = np.array([-3, -2, -1, 1, 2, 3])
TABLE_BITS = 10
CHUNK = 2**16


@dataclass(frozen=True)
class Source:
    """Element i is picked from the table by a hash of i and the key.

    That is quicker than drawing and rounding each one, and a reproducer can repeat it in C++.
    """

    table: Array
    key: int

    def draw(self, count: int) -> Array:
        values = np.empty(count, self.table.dtype)
        offsets = np.arange(min(count, CHUNK), dtype=np.uint32)
        for start in range(0, count, CHUNK):
            part = values[start : start + CHUNK]
            bits = offsets[: part.size] + np.uint32(start % 2**32)
            for multiplier in (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35):
                bits ^= np.uint32(self.key) ^ (bits >> 15)
                bits *= np.uint32(multiplier)
            self.table.take(bits >> (32 - TABLE_BITS), out=part, mode="wrap")
        return values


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


def output_shape(problem: Problem) -> tuple[int, int, int]:
    return (problem.batch, problem.m, problem.n)


def stored(problem: Problem, operands: Operands) -> dict[str, Array]:
    arrays = {
        "a": as_stored(operands.a, problem.layout[0]),
        "b": as_stored(operands.b, problem.layout[1]),
    }
    if operands.bias is not None:
        arrays["bias"] = np.ascontiguousarray(operands.bias)
    return arrays


def exact_operands(problem: Problem, seed: int) -> Operands:
    return _draw(problem, exact_sources(problem, seed))


def real_operands(problem: Problem, seed: int) -> Operands:
    return _draw(problem, real_sources(problem, seed))


def exact_sources(problem: Problem, seed: int) -> list[Source]:
    """Small integers times a power of two: sums are exact in any order, and most within 3."""
    rng = np.random.default_rng([seed, 0])
    integers = np.resize(SMALL_INTEGERS, 2**TABLE_BITS // 2)
    deviation = float(np.mean(SMALL_INTEGERS**2)) * math.sqrt(problem.k)
    scale = 1 if problem.dtype == "int8" else 2.0 ** round(math.log2(1.25 / deviation))
    bias_scale = 1 if problem.dtype == "int8" else 0.25
    return _sources(problem, rng, integers, integers * scale, integers * bias_scale)


def real_sources(problem: Problem, seed: int) -> list[Source]:
    """Normal values, scaled so that the sums have a deviation of 1. For int8, its whole range."""
    rng = np.random.default_rng([seed, 1])
    if problem.dtype == "int8":
        integers = np.resize(np.arange(1, 129), 2**TABLE_BITS // 2)  # 128 wraps to -128
        return _sources(problem, rng, integers, integers, integers)
    a, b, bias = rng.standard_normal((3, 2**TABLE_BITS // 2))
    return _sources(problem, rng, a, b / math.sqrt(problem.k), bias / 2)


def _sources(problem: Problem, rng: np.random.Generator, *halves: Array) -> list[Source]:
    """Of A, B and the bias. A table holds both signs of each value, or long sums would drift."""
    a, b, bias = (np.concatenate([half, -half]) for half in halves)
    tables = [rounded_to(a, problem.dtype), rounded_to(b, problem.dtype)]
    tables.append(bias.astype(sum_type(problem.dtype)))
    return [Source(table, int(rng.integers(2**32))) for table in tables]


def _draw(problem: Problem, sources: list[Source]) -> Operands:
    def matrices(source: Source, batch: int, rows: int, columns: int, letter: str) -> Array:
        flat = source.draw(batch * rows * columns)
        if letter == "t":
            return flat.reshape(batch, columns, rows).swapaxes(1, 2)
        return flat.reshape(batch, rows, columns)

    a, b, bias = sources
    return Operands(
        matrices(a, problem.a_batch, problem.m, problem.k, problem.layout[0]),
        matrices(b, problem.b_batch, problem.k, problem.n, problem.layout[1]),
        bias.draw(problem.n) if problem.bias else None,
    )
