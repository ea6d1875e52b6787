"""A folder for each operation. To add one, write its folder and name it in `problem.OPS`.

problems.py   `RULES`: its shapes, the options that it takes, their defaults and checks
workload.py   `WORKLOAD`, gathered from sizes.py, data.py, reference.py and tuning.py
arrays.py     turns a user's arrays into an `ArrayCall`, for its function in `jmbench.api`
"""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jmbench.problem import Problem

if TYPE_CHECKING:  # these need NumPy, which spelling a shape should not wait for
    from jmbench.contender import Array, Operands
    from jmbench.workloads.reference import Block

MOST_KEPT_BYTES = 512 << 20


@dataclass(frozen=True, kw_only=True)
class Workload:
    """What it takes to run, check and tune an operation."""

    flops: Callable[[Problem], int]
    # By the name of the kernel's buffer; `c` is the output.
    operand_bytes: Callable[[Problem], dict[str, int]]
    # Those bytes of the operands that a kernel has no need to read.
    unread_bytes: Callable[[Problem], int] = lambda problem: 0
    output_shape: Callable[[Problem], tuple[int, int, int]]
    # The contiguous arrays that a kernel reads, by the name of their buffer.
    stored: Callable[[Problem, Operands], dict[str, Array]]

    # From a seed: the data set that is made to show faults, and the one that is timed.
    exact_operands: Callable[[Problem, int], Operands]
    real_operands: Callable[[Problem, int], Operands]

    # The flag of these two says whether the data is the exact set.
    reference_blocks: Callable[[Problem, Operands, bool], Iterator[Block]]
    # How far a right element may be from the expected values, besides its block's slack.
    # The last argument is a peer's own bound for its activation.
    error_bound: Callable[[Problem, Array, bool, float | None], Array | float]
    reference_bytes: Callable[[Problem], int]  # the host's memory, besides pieces of fixed size

    size_class: Callable[[Problem], str]  # what `shapes` selects by, in a table of defaults
    # Problems of one class share a tuning. Users' files keep these names, so they must not change.
    shape_class: Callable[[Problem], str]
    defaults_folder: Callable[[Problem], str]  # of its tables, within kernels/defaults/


def workload_of(problem: Problem) -> Workload:
    workload: Workload = importlib.import_module(f"{__name__}.{problem.op}.workload").WORKLOAD
    return workload


def kept_bytes(problem: Problem) -> int:
    """Of a reference that several cases share; 0 if it is too large, and made anew for each."""
    size = 8 * math.prod(workload_of(problem).output_shape(problem))
    return size if size <= MOST_KEPT_BYTES else 0


def bytes_moved(problem: Problem) -> int:
    """The least possible: each operand read once and the output written once."""
    workload = workload_of(problem)
    return sum(workload.operand_bytes(problem).values()) - workload.unread_bytes(problem)
