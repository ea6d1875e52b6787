"""GEMM's two data sets."""

import dataclasses
import math

import numpy as np

from jmbench.contender import Array, Operands
from jmbench.dtypes import FP8_TYPES, WEIGHT_BLOCKS, accumulator_type, rounded_to
from jmbench.problem import Problem
from jmbench.workloads.gemm import blocks, q8_1
from jmbench.workloads.sources import SMALL_INTEGERS, TABLE_BITS, Source

FP8_DEVIATION = 50  # of the real data before its scales; e4m3 ends at 448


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
    tables.append(bias.astype(accumulator_type(problem.dtype)))
    return [Source(table, int(rng.integers(2**32))) for table in tables]


def _draw(problem: Problem, sources: list[Source], seed: int, exact: bool) -> Operands:
    def matrices(source: Source, batch: int, rows: int, columns: int, letter: str) -> Array:
        flat = source.draw(batch * rows * columns)
        if letter == "t":
            return flat.reshape(batch, columns, rows).swapaxes(1, 2)
        return flat.reshape(batch, rows, columns)

    a = matrices(sources[0], problem.a_batch, problem.m, problem.k, problem.layout[0])
    bias = sources[2].draw(problem.n) if problem.bias else None
    if problem.activations and exact:
        a = q8_1.with_exact_scales(a, np.random.default_rng([seed, 3]))
    if problem.b_format in WEIGHT_BLOCKS:
        return dataclasses.replace(_with_blocks(a, problem, sources[1], seed, exact), bias=bias)
    b = matrices(sources[1], problem.b_batch, problem.k, problem.n, problem.layout[1])
    return Operands(a, b, bias, scales=_fp8_scales(problem, exact))


def _fp8_scales(problem: Problem, exact: bool) -> Array | None:
    if problem.dtype not in FP8_TYPES:
        return None
    if exact:
        return np.array([4, _exact_scale(problem) / 4], np.float32)
    return np.array([1, 1 / math.sqrt(problem.k)], np.float32) / FP8_DEVIATION


def _with_blocks(a: Array, problem: Problem, plain: Source, seed: int, exact: bool) -> Operands:
    """The weights are as large as those of `plain`.

    Whole blocks are picked from a table, so that only the table has to be decoded.
    """
    weights, rng = problem.b_format, np.random.default_rng([seed, 2, exact])
    deviation = float(plain.table.astype(np.float64).std())
    table, scale = blocks.random_blocks(weights, 2**TABLE_BITS, deviation, exact, rng)
    count = problem.b_batch * problem.n * problem.k // WEIGHT_BLOCKS[weights].weights
    numbers = dataclasses.replace(plain, table=np.arange(len(table), dtype=np.uint16))
    picks = numbers.draw(count).reshape(problem.b_batch, problem.n, -1)
    return Operands(
        a,
        picks.swapaxes(1, 2),
        packed=table[picks].reshape(problem.b_batch, problem.n, -1),
        scales=np.array([2, scale / 2], np.float32) if problem.has_tensor_scales else None,
        blocks=blocks.decode(table, weights),
    )
