"""The shipped choices of kernel and blocking: one table for each family, in defaults/.

Attention, grouped, low-bit and q8_1 GEMM have tables of their own, in folders there.
A table is a list of rows, and the first that fits is used. A row may be limited to some `dtypes`,
`weights` and `shapes` (the workload's size classes), and to an M of `most_rows`.
Its `kernels` map names to blockings, the fastest first.
"""

import functools
import json
from pathlib import Path
from typing import Any

from jmbench.problem import Problem
from jmbench.workloads import workload_of

TABLES = Path(__file__).with_name("defaults")

Blocking = dict[str, int]


def shipped_choices(family: str, problem: Problem) -> dict[str, Blocking]:
    workload = workload_of(problem)
    traits = {
        "dtypes": problem.dtype,
        "weights": problem.b_format,
        "shapes": workload.size_class(problem),
    }
    for row in _table(TABLES / workload.defaults_folder(problem) / f"{family}.json"):
        fits = problem.m <= row.get("most_rows", problem.m)
        if fits and all(value in row.get(name, [value]) for name, value in traits.items()):
            return dict(row["kernels"])
    return {}


@functools.cache
def _table(path: Path) -> list[dict[str, Any]]:
    return list(json.loads(path.read_text())) if path.exists() else []
