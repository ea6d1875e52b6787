"""How much work GEMM is, and the buffers that it takes."""

import numpy as np

from jmbench.contender import Array, Operands, as_stored
from jmbench.dtypes import ELEMENT_BYTES, WEIGHT_BLOCKS
from jmbench.problem import Problem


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
