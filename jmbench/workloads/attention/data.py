"""Attention's two data sets."""

import numpy as np

from jmbench.contender import Array, Operands
from jmbench.dtypes import rounded_to
from jmbench.problem import Problem
from jmbench.workloads.sources import SMALL_INTEGERS, TABLE_BITS, Source

SCORE_DEVIATION = 2
# In the exact data, Q's first two columns are drawn from these, and K's are LEVEL and a staircase
# from 0 to STAIRS - 1. All are whole numbers that e4m3 holds.
OFFSETS, SLOPES = (-128, 0, 128), (16, 0, 4, -4, 128)
LEVEL, STAIRS = 16, 16


def exact_operands(problem: Problem, seed: int) -> Operands:
    """Small integers, so that the scores are exact, with an offset and a slope for each query.

    At a head size of 64 the offset moves all of a query's scores by -256, 0 or 256. Above, a naive
    softmax overflows. Below, it gives 0/0, and a padded key's score of 0 outweighs every real one.
    The slope makes the scores climb by up to 240 along the keys, so that the running maximum keeps
    moving and what was summed before has to be rescaled. The first query has both traps.
    """
    rng = np.random.default_rng([seed, 0])
    operands = _draw(problem, rng, np.array([1, 2]), SMALL_INTEGERS, SMALL_INTEGERS)
    of_queries = [rng.choice(values, (problem.batch, problem.m)) for values in (OFFSETS, SLOPES)]
    of_queries[0][:, 0], of_queries[1][:, 0] = OFFSETS[0], SLOPES[0]
    of_keys = [np.array([LEVEL]), np.linspace(0, STAIRS - 1, problem.n).round()]
    for column in range(min(problem.k, 2)):
        operands.a[..., column] = rounded_to(of_queries[column], problem.dtype)
        operands.b[..., column] = rounded_to(of_keys[column], problem.dtype)
    return operands


def real_operands(problem: Problem, seed: int) -> Operands:
    """Normal values. The scores have a deviation of 2, so a few keys take most of the weight."""
    rng = np.random.default_rng([seed, 1])
    q, k, v = rng.standard_normal((3, 2**TABLE_BITS // 2))
    return _draw(problem, rng, q * SCORE_DEVIATION, k, v)


def _draw(problem: Problem, rng: np.random.Generator, *values: Array) -> Operands:
    """Q, K and V, each from its own values and their negatives."""

    def matrices(magnitudes: Array, count: int, length: int) -> Array:
        half = np.resize(magnitudes, 2**TABLE_BITS // 2)
        table = rounded_to(np.concatenate([half, -half]), problem.dtype)
        flat = Source(table, int(rng.integers(2**32))).draw(count * length * problem.k)
        return flat.reshape(count, length, problem.k)

    counts = (problem.batch, problem.b_batch, problem.b_batch)
    q, k, v = map(matrices, values, counts, (problem.m, problem.n, problem.n))
    return Operands(q, k, v=v)
