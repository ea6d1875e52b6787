"""The parts of a grouped GEMM, as the runner takes them. Each is GEMM's, group by group."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from jmbench.contender import Array, Operands
from jmbench.problem import Problem
from jmbench.workloads import Workload
from jmbench.workloads.gemm.workload import WORKLOAD as GEMM
from jmbench.workloads.grouped_gemm import routing
from jmbench.workloads.grouped_gemm.problems import as_gemm
from jmbench.workloads.reference import Block


def _all_experts(problem: Problem) -> Problem:
    """It has the same A and B."""
    return as_gemm(problem, problem.a_rows, problem.b_batch)


def operand_bytes(problem: Problem) -> dict[str, int]:
    sizes = GEMM.operand_bytes(_all_experts(problem))
    return sizes | {"c": sizes["c"] // problem.b_batch, "ends": 4 * problem.b_batch}


def unread_bytes(problem: Problem) -> int:
    idle = int((routing.group_sizes(problem) == 0).sum())
    return idle * operand_bytes(problem)["b"] // problem.b_batch


def stored(problem: Problem, operands: Operands) -> dict[str, Array]:
    assert operands.ends is not None
    return GEMM.stored(problem, operands) | {"ends": operands.ends}


def exact_operands(problem: Problem, seed: int) -> Operands:
    """Its groups are not those that are timed, so a kernel must find them when it runs."""
    ends = routing.with_empty_groups(routing.ends_of(routing.group_sizes(problem)))
    return dataclasses.replace(GEMM.exact_operands(_all_experts(problem), seed), ends=ends)


def real_operands(problem: Problem, seed: int) -> Operands:
    ends = routing.ends_of(routing.group_sizes(problem))
    return dataclasses.replace(GEMM.real_operands(_all_experts(problem), seed), ends=ends)


def reference_blocks(problem: Problem, operands: Operands, exact: bool) -> Iterator[Block]:
    assert operands.ends is not None
    sizes = np.diff(operands.ends, prepend=0)
    for expert in np.flatnonzero(sizes):
        end = int(operands.ends[expert])
        top = end - int(sizes[expert])
        own = dataclasses.replace(operands, a=operands.a[:, top:end], b=operands.b[expert, None])
        for block in GEMM.reference_blocks(as_gemm(problem, end - top), own, exact):
            yield dataclasses.replace(block, rows=block.rows + top)


def size_class(problem: Problem) -> str:
    return "skinny" if problem.a_rows <= 4 * problem.b_batch else "tall"


WORKLOAD = Workload(
    flops=lambda problem: GEMM.flops(as_gemm(problem, problem.a_rows)),
    operand_bytes=operand_bytes,
    unread_bytes=unread_bytes,
    output_shape=lambda problem: (1, problem.a_rows, problem.n),
    stored=stored,
    exact_operands=exact_operands,
    real_operands=real_operands,
    reference_blocks=reference_blocks,
    error_bound=GEMM.error_bound,
    reference_bytes=lambda problem: GEMM.reference_bytes(_all_experts(problem)),
    size_class=size_class,
    shape_class=lambda problem: f"grouped/{problem.b_format}/{size_class(problem)}",
    defaults_folder=lambda problem: "grouped",
)
