"""How much work attention is, and the buffers that it takes."""

import numpy as np

from jmbench.contender import Array, Operands
from jmbench.dtypes import ELEMENT_BYTES
from jmbench.problem import Problem


def flops(problem: Problem) -> int:
    """Of the two products, and only for the scores that the mask leaves."""
    m, n = problem.m, problem.n
    corner = min(m, n)
    scores = corner * (corner + 1) // 2 + (m - corner) * n if problem.causal else m * n
    return 4 * problem.batch * scores * problem.k


def operand_bytes(problem: Problem) -> dict[str, int]:
    queries, keys = (problem.batch * length * problem.k for length in (problem.m, problem.n))
    size, out_size = ELEMENT_BYTES[problem.dtype], ELEMENT_BYTES[problem.out_dtype]
    return {"a": queries * size, "b": keys * size, "v": keys * size, "c": queries * out_size}


def output_shape(problem: Problem) -> tuple[int, int, int]:
    return (problem.batch, problem.m, problem.k)


def stored(problem: Problem, operands: Operands) -> dict[str, Array]:
    arrays = {"a": operands.a, "b": operands.b, "v": operands.v}
    return {name: np.ascontiguousarray(array) for name, array in arrays.items()}
