"""GEMM's two data sets, and its flop and byte counts."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from jmbench.contender import Array, Operands, as_stored
from jmbench.problem import ELEMENT_BYTES, FP8_TYPES, WEIGHT_BLOCKS, Problem
from jmbench.workloads import blocks
from jmbench.workloads.elements import rounded_to, sum_type
from jmbench.workloads.reference import error_bound as error_bound
from jmbench.workloads.reference import reference_blocks as reference_blocks

# No zero among them, so that no term of a sum can go missing unseen.
SMALL_INTEGERS = np.array([-3, -2, -1, 1, 2, 3])
TABLE_BITS = 10
CHUNK = 2**16
FP8_DEVIATION = 50  # of the real data before its scales; e4m3 ends at 448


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
    weights, block_bytes = WEIGHT_BLOCKS.get(problem.b_format, (1, size))
    return {
        "a": problem.a_batch * problem.m * problem.k * size,
        "b": problem.b_batch * problem.k // weights * problem.n * block_bytes,
        "scales": 8 if problem.has_tensor_scales else 0,
        "bias": problem.n * 4 if problem.bias else 0,
        "c": problem.batch * problem.m * problem.n * ELEMENT_BYTES[problem.out_dtype],
    }


def output_shape(problem: Problem) -> tuple[int, int, int]:
    return (problem.batch, problem.m, problem.n)


def stored(problem: Problem, operands: Operands) -> dict[str, Array]:
    arrays = {
        "a": as_stored(operands.a, problem.layout[0]),
        "b": as_stored(operands.b, problem.layout[1])
        if operands.packed is None
        else operands.packed,
        "bias": operands.bias,
        "scales": operands.scales,
    }
    return {name: np.ascontiguousarray(x) for name, x in arrays.items() if x is not None}


def exact_operands(problem: Problem, seed: int) -> Operands:
    return _draw(problem, exact_sources(problem, seed), seed, exact=True)


def real_operands(problem: Problem, seed: int) -> Operands:
    return _draw(problem, real_sources(problem, seed), seed, exact=False)


def exact_sources(problem: Problem, seed: int) -> list[Source]:
    """Small integers times a power of two: sums are exact in any order, and most within 3."""
    rng = np.random.default_rng([seed, 0])
    integers = np.resize(SMALL_INTEGERS, 2**TABLE_BITS // 2)
    scale = 1 if problem.dtype in ("int8", *FP8_TYPES) else _exact_scale(problem)
    bias_scale = 1 if problem.dtype == "int8" else 0.25
    return _sources(problem, rng, integers, integers * scale, integers * bias_scale)


def real_sources(problem: Problem, seed: int) -> list[Source]:
    """Normal values, scaled so that the sums have a deviation of 1. For int8, its whole range."""
    rng = np.random.default_rng([seed, 1])
    if problem.dtype == "int8":
        integers = np.resize(np.arange(1, 129), 2**TABLE_BITS // 2)  # 128 wraps to -128
        return _sources(problem, rng, integers, integers, integers)
    a, b, bias = rng.standard_normal((3, 2**TABLE_BITS // 2))
    if problem.dtype in FP8_TYPES:
        return _sources(problem, rng, a * FP8_DEVIATION, b * FP8_DEVIATION, bias / 2)
    return _sources(problem, rng, a, b / math.sqrt(problem.k), bias / 2)


def _exact_scale(problem: Problem) -> float:
    """The power of two that brings sums of products of the small integers near 1.25."""
    deviation = float(np.mean(SMALL_INTEGERS**2)) * math.sqrt(problem.k)
    return 2.0 ** round(math.log2(1.25 / deviation))


def _sources(problem: Problem, rng: np.random.Generator, *halves: Array) -> list[Source]:
    """Of A, B and the bias. A table holds both signs of each value, or long sums would drift."""
    a, b, bias = (np.concatenate([half, -half]) for half in halves)
    b_type = problem.b_format if problem.b_format in FP8_TYPES else problem.dtype
    tables = [rounded_to(a, problem.dtype), rounded_to(b, b_type)]
    tables.append(bias.astype(sum_type(problem.dtype)))
    return [Source(table, int(rng.integers(2**32))) for table in tables]


def _draw(problem: Problem, sources: list[Source], seed: int, exact: bool) -> Operands:
    def matrices(source: Source, batch: int, rows: int, columns: int, letter: str) -> Array:
        flat = source.draw(batch * rows * columns)
        if letter == "t":
            return flat.reshape(batch, columns, rows).swapaxes(1, 2)
        return flat.reshape(batch, rows, columns)

    a = matrices(sources[0], problem.a_batch, problem.m, problem.k, problem.layout[0])
    bias = sources[2].draw(problem.n) if problem.bias else None
    if problem.b_format in WEIGHT_BLOCKS:
        b, packed, scales = _draw_blocks(problem, sources[1], seed, exact)
        return Operands(a, b, bias, packed=packed, scales=scales)
    b = matrices(sources[1], problem.b_batch, problem.k, problem.n, problem.layout[1])
    return Operands(a, b, bias, scales=_fp8_scales(problem, exact))


def _fp8_scales(problem: Problem, exact: bool) -> Array | None:
    if problem.dtype not in FP8_TYPES:
        return None
    if exact:
        return np.array([4, _exact_scale(problem) / 4], np.float32)
    return np.array([1, 1 / math.sqrt(problem.k)], np.float32) / FP8_DEVIATION


def _draw_blocks(
    problem: Problem, plain: Source, seed: int, exact: bool
) -> tuple[Array, Array, Array | None]:
    """B decoded, B packed and the tensors' scales, for weights as large as those of `plain`.

    Whole blocks are picked from a table, so that only the table has to be decoded.
    """
    weights, rng = problem.b_format, np.random.default_rng([seed, 2, exact])
    deviation = float(plain.table.astype(np.float64).std())
    table, scale = blocks.random_blocks(weights, 2**TABLE_BITS, deviation, exact, rng)
    count = problem.b_batch * problem.n * problem.k // WEIGHT_BLOCKS[weights].weights
    picks = dataclasses.replace(plain, table=np.arange(len(table))).draw(count)
    decoded, packed = (
        each.take(picks, axis=0).reshape(problem.b_batch, problem.n, -1)
        for each in (blocks.decode(table, weights), table)
    )
    scales = np.array([2, scale / 2], np.float32) if problem.has_tensor_scales else None
    return decoded.swapaxes(1, 2), packed, scales
