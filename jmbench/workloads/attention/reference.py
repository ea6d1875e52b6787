"""What attention should give, and how far from it a right answer may be.

A kernel rounds each weight p = exp(score - largest score) to the operands' type before the second
product. That moves it by at most e = max(u p, min(p, t)), where u is the type's unit roundoff and t
half its smallest number. With L the sum of a query's weights, an output o = sum(p v) / L then moves

- through the numerator by at most sum(e |v|) / L. The roundings are as good as independent, so many
  of them also stay within SPREAD sqrt(sum(e^2 v^2)) / L, which is far less;
- through the denominator, if that sums the rounded weights, by at most |o| sum(e) / L.
"""

import math
from collections.abc import Iterator

import numpy as np

from jmbench.contender import Array, Operands
from jmbench.dtypes import numpy_type
from jmbench.problem import Problem
from jmbench.workloads.attention.mask import keys_seen
from jmbench.workloads.reference import SMALLEST_TILE, Block

SPREAD = 5  # a rounding's deviation is under e / sqrt(3), so this is over 8.6 deviations
# Added to u, for scores in fp32 and a fast exponential.
EXPONENTIAL_BOUND = 2.0**-12
NEGLIGIBLE_WEIGHT = 1e-12  # its square is still a normal float32; denormals would be slow
# In scores: up to the first every query is compared, and up to the second one in every tile.
WHOLE_UP_TO, EVERY_TILE_UP_TO = 2**25, 2**29
SMALLEST_WORK_GROUP = 64
BLOCK_SCORES = 3 << 20  # few, large products: on a busy machine each one waits for its threads
BLOCK_OUTPUTS = 1 << 20
LEAST_BLOCK_ROWS = 32


def reference_blocks(problem: Problem, operands: Operands, exact: bool) -> Iterator[Block]:
    assert operands.v is not None
    columns = np.arange(problem.k)
    rows_at_once = max(min(BLOCK_SCORES // problem.n, BLOCK_OUTPUTS // problem.k), LEAST_BLOCK_ROWS)
    sharing = problem.batch // problem.b_batch
    for matrix in range(problem.batch):
        if matrix % sharing == 0:
            k, v = (x[matrix // sharing].astype(np.float64) for x in (operands.b, operands.v))
            magnitudes = np.abs(v).astype(np.float32)
        sampled = _sampled_queries(problem, matrix)
        for start in range(0, len(sampled), rows_at_once):
            rows = sampled[start : start + rows_at_once]
            weights, seen = _weights(problem, operands.a[matrix, rows], k, rows)
            total = weights.sum(axis=1, keepdims=True)
            expected = weights @ v[seen] / total
            slack = _rounding_bound(problem.dtype, weights, magnitudes[seen], expected) / total
            yield Block(np.array([matrix]), rows, columns, expected[None], slack[None])


def error_bound(
    problem: Problem, expected: Array, exact: bool, activation_bound: float | None = None
) -> float:
    """All of the bound depends on the weights, and so is in each block's slack."""
    return 0.0


def reference_bytes(problem: Problem) -> int:
    """One head's keys and values, the fewest rows of scores, and the exact data's two columns."""
    per_key = 32 * problem.k + 16 * min(problem.m, LEAST_BLOCK_ROWS)
    return per_key * problem.n + 24 * problem.batch * problem.m


def _weights(problem: Problem, q: Array, k: Array, rows: Array) -> tuple[Array, slice]:
    """Each query's largest is 1. `rows` ascends, and keys that none of them sees are left out."""
    first, end = keys_seen(problem, rows)
    seen, keys = slice(first[0], end[-1]), np.arange(first[0], end[-1])
    scale = problem.scale or 1 / math.sqrt(problem.k)
    scores: Array = (q.astype(np.float64) * scale) @ k[seen].T
    early, late = slice(first[-1] - first[0]), slice(end[0] - first[0], None)
    scores[:, early][keys[early] < first[:, None]] = -np.inf
    scores[:, late][keys[late] >= end[:, None]] = -np.inf
    scores -= scores.max(axis=1, keepdims=True)
    return np.exp(scores, out=scores), seen


def _rounding_bound(dtype: str, weights: Array, magnitudes: Array, expected: Array) -> Array:
    """The module's bound, times L."""
    import ml_dtypes

    limits = ml_dtypes.finfo(numpy_type("fp16" if dtype == "tf32" else dtype))
    roundoff, underflow = float(limits.eps) / 2, float(limits.smallest_subnormal) / 2
    p = np.maximum(weights, NEGLIGIBLE_WEIGHT, dtype=np.float32)
    errors = p * (roundoff + EXPONENTIAL_BOUND)
    if underflow > NEGLIGIBLE_WEIGHT:
        np.maximum(errors, np.minimum(p, underflow, out=p), out=errors)
    at_worst = errors @ magnitudes
    in_denominator = np.abs(expected) * errors.sum(axis=1, keepdims=True)
    at_random = SPREAD * np.sqrt(np.square(errors, out=errors) @ np.square(magnitudes))
    bound: Array = np.minimum(at_worst, at_random) + in_denominator
    return bound


def _sampled_queries(problem: Problem, matrix: int) -> Array:
    """All; or for a large problem the first, the last, and one at random from each short run."""
    scores = problem.batch * problem.m * problem.n
    if scores <= WHOLE_UP_TO:
        return np.arange(problem.m)
    run = SMALLEST_TILE if scores <= EVERY_TILE_UP_TO else SMALLEST_WORK_GROUP
    firsts = np.arange(0, problem.m, run)
    picked = firsts + np.random.default_rng(matrix).integers(run, size=len(firsts))
    return np.unique([0, *np.minimum(picked, problem.m - 1), problem.m - 1])
