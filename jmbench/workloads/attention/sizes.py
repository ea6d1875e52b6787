"""How much work attention is, and the buffers that it takes."""

import numpy as np

from jmbench.contender import Array, Operands
from jmbench.dtypes import ELEMENT_BYTES
from jmbench.problem import Problem
from jmbench.workloads.attention.mask import keys_seen, scores_seen


def flops(problem: Problem) -> int:
    """Of the two products, and only for the scores that the mask leaves."""
    return 4 * problem.batch * scores_seen(problem) * problem.k


def operand_bytes(problem: Problem) -> dict[str, int]:
    queries, keys = problem.batch * problem.m * problem.k, problem.b_batch * problem.n * problem.k
    size, out_size = ELEMENT_BYTES[problem.dtype], ELEMENT_BYTES[problem.out_dtype]
    return {"a": queries * size, "b": keys * size, "v": keys * size, "c": queries * out_size}


def unread_bytes(problem: Problem) -> int:
    """Of the keys and values that no query sees."""
    first, end = keys_seen(problem, np.array([0, problem.m - 1]))
    unseen = problem.n - int(end[1] - first[0])
    return 2 * problem.b_batch * unseen * problem.k * ELEMENT_BYTES[problem.dtype]


def output_shape(problem: Problem) -> tuple[int, int, int]:
    return (problem.batch, problem.m, problem.k)


def stored(problem: Problem, operands: Operands) -> dict[str, Array]:
    arrays = {"a": operands.a, "b": operands.b, "v": operands.v}
    return {name: np.ascontiguousarray(array) for name, array in arrays.items()}
