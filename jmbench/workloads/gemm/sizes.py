"""How much work GEMM is, and the buffers that it takes."""

import numpy as np

from jmbench.contender import Array, Operands, as_stored
from jmbench.dtypes import FORMATS
from jmbench.problem import Problem


def flops(problem: Problem) -> int:
    return 2 * problem.batch * problem.m * problem.n * problem.k


def operand_bytes(problem: Problem) -> dict[str, int]:
    a, b, c = (FORMATS[name] for name in (problem.dtype, problem.b_format, problem.out_dtype))
    return {
        "a": problem.a_batch * problem.m * problem.k * a.bytes,
        "b": problem.b_batch * problem.n * (problem.k // b.block) * b.bytes,
        "scales": 2 * FORMATS["fp32"].bytes if problem.has_tensor_scales else 0,
        "bias": problem.n * FORMATS[a.accumulator].bytes if problem.bias else 0,
        "c": problem.batch * problem.m * problem.n * c.bytes,
    }


def output_shape(problem: Problem) -> tuple[int, int, int]:
    return (problem.batch, problem.m, problem.n)


def stored(problem: Problem, operands: Operands) -> dict[str, Array]:
    a = as_stored(operands.a, problem.layout[0])
    b = as_stored(operands.b, problem.layout[1]) if operands.packed is None else operands.packed
    arrays = {"a": a, "b": b, "bias": operands.bias, "scales": operands.scales}
    return {name: np.ascontiguousarray(x) for name, x in arrays.items() if x is not None}
