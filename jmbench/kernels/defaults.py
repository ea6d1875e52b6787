"""The shipped choices of kernel and blocking: one table for each family, in defaults/.

A table is a list of rows, and the first that fits is used. A row may be limited to some `dtypes`
and `shapes` (classes, as below). Its `kernels` map each name to a blocking, the fastest first.
"""

import functools
import json
import math
from pathlib import Path
from typing import Any

from jmbench.problem import Problem

TABLES = Path(__file__).with_name("defaults")

Blocking = dict[str, int]


def shape_class(problem: Problem) -> str:
    """Problems of one class share a tuning. The names are kept in users' tuning files."""
    if problem.m <= 16:
        return "skinny"
    if problem.batch * problem.m * problem.n <= 512 * 512 and problem.k >= 4096:
        return "deep"
    if problem.batch > 1:
        return "batched"
    side = 2 ** round(math.log2(problem.m * problem.n * problem.k) / 3)
    return str(min(max(side, 512), 8192))


def shipped_choices(family: str, problem: Problem) -> dict[str, Blocking]:
    shape = shape_class(problem)
    for row in _table(family):
        if problem.dtype in row.get("dtypes", [problem.dtype]) and shape in row.get(
            "shapes", [shape]
        ):
            return dict(row["kernels"])
    return {}


@functools.cache
def _table(family: str) -> list[dict[str, Any]]:
    path = TABLES / f"{family}.json"
    return list(json.loads(path.read_text())) if path.exists() else []
