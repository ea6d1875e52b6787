"""What each operation computes: its data sets, its reference, and its flop and byte counts."""

import importlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol, cast

from jmbench.contender import Array, Operands
from jmbench.problem import Problem

if TYPE_CHECKING:
    from jmbench.workloads.reference import Block


class Workload(Protocol):
    """A module of this package that is named after its operation."""

    def flops(self, problem: Problem) -> int: ...

    def operand_bytes(self, problem: Problem) -> dict[str, int]:
        """By the name of the kernel's buffer; `c` is the output."""

    def output_shape(self, problem: Problem) -> tuple[int, int, int]: ...

    def exact_operands(self, problem: Problem, seed: int) -> Operands:
        """The data set that is made to show faults."""

    def real_operands(self, problem: Problem, seed: int) -> Operands:
        """The data set that is timed."""

    def stored(self, problem: Problem, operands: Operands) -> dict[str, Array]:
        """The contiguous arrays that a kernel reads, by the name of their buffer."""

    def reference_blocks(
        self, problem: Problem, operands: Operands, exact: bool
    ) -> Iterator["Block"]: ...

    def error_bound(
        self, problem: Problem, expected: Array, exact: bool, activation_bound: float | None = None
    ) -> Array | float:
        """How far a right element may be from `expected`, besides its block's slack."""


def workload_of(problem: Problem) -> Workload:
    return cast(Workload, importlib.import_module(f"{__name__}.{problem.op}"))


def bytes_moved(problem: Problem) -> int:
    """The least possible: each operand read once and the output written once."""
    return sum(workload_of(problem).operand_bytes(problem).values())
