"""The shipped choices of kernel and blocking: one table for each family, in defaults/.

Attention and low-bit GEMM have tables of their own, in folders there.
A table is a list of rows, and the first that fits is used. A row may be limited to some `dtypes`,
`weights` and `shapes` (classes, as below), and to an M of `most_rows`.
Its `kernels` map names to blockings, the fastest first.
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
    kind = problem.weights if problem.op == "gemm" else problem.op
    return f"{kind}/{_size_class(problem)}" if kind else _size_class(problem)


def _size_class(problem: Problem) -> str:
    if problem.op == "attention":
        return f"d{problem.k}"
    if problem.m <= 16:
        return "skinny"
    if problem.batch * problem.m * problem.n <= 512 * 512 and problem.k >= 4096:
        return "deep"
    if problem.batch > 1:
        return "batched"
    side = 2 ** round(math.log2(problem.m * problem.n * problem.k) / 3)
    return str(min(max(side, 512), 8192))


def shipped_choices(family: str, problem: Problem) -> dict[str, Blocking]:
    traits = {
        "dtypes": problem.dtype,
        "weights": problem.b_format,
        "shapes": _size_class(problem),
    }
    folder = problem.op if problem.op != "gemm" else "lowbit" if problem.is_low_bit else ""
    for row in _table(TABLES / folder / f"{family}.json"):
        fits = problem.m <= row.get("most_rows", problem.m)
        if fits and all(value in row.get(name, [value]) for name, value in traits.items()):
            return dict(row["kernels"])
    return {}


@functools.cache
def _table(path: Path) -> list[dict[str, Any]]:
    return list(json.loads(path.read_text())) if path.exists() else []
