"""`C = epilogue(A @ B[expert])`, where the rows of A are sorted by their expert.

Each of m tokens goes to `top_k` of the `experts`, so A has m * top_k rows. `group_sizes`, such as
3+0+5, says how many go to each; without it, routing.py chooses.
"""

import dataclasses
import re
from typing import Any

from jmbench.errors import InputError
from jmbench.problem import MAX_EXTENT, Problem
from jmbench.workloads.gemm import problems as gemm

MOST_EXPERTS = 4096


def settle(problem: Problem) -> dict[str, Any]:
    experts, top_k = problem.experts, problem.top_k or 1
    if experts is None:
        raise InputError("a grouped GEMM needs --experts")
    if experts > MOST_EXPERTS:
        raise InputError(f"experts is {experts}; it must be from 1 to {MOST_EXPERTS}")
    if top_k > experts:
        raise InputError(f"--top-k {top_k} is more than --experts {experts}")
    if problem.batch != 1:
        raise InputError("a grouped GEMM has no batch")
    if problem.a_rows > MAX_EXTENT // 2:
        raise InputError(f"m times top-k is {problem.a_rows}; the most is {MAX_EXTENT // 2}")
    if (sizes := problem.group_sizes) is not None and not (
        re.fullmatch(r"[0-9]{1,10}(\+[0-9]{1,10})*", sizes)
        and sizes.count("+") + 1 == experts
        and sum(map(int, sizes.split("+"))) == problem.a_rows
    ):
        raise InputError(f"the group sizes are not {experts} that add up to {problem.a_rows}")
    return {**gemm.settle(problem), "epilogue": problem.epilogue or "none", "top_k": top_k}


def as_gemm(problem: Problem, rows: int, batch: int = 1) -> Problem:
    """So many rows by so many of the experts' matrices."""
    terms = ("dtype", "out_dtype", "layout", "epilogue", "weights")
    shared = {term: getattr(problem, term) for term in terms}
    return Problem(rows, problem.n, problem.k, batch, broadcast="a", **shared)


RULES = dataclasses.replace(
    gemm.RULES,
    options=("out_dtype", "layout", "epilogue", "weights", "experts", "top_k", "group_sizes"),
    settle=settle,
)
