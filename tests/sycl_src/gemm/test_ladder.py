"""The portable rungs, on software tiles. DG2 stands for the families that take B as VNNI."""

import pytest
from hypothesis import given, settings
from support import assert_kernel_passes, ragged_problems, target_of

from jmbench.problem import Problem

PORTABLE = [
    "ladder1_scalar",
    "ladder2_tile",
    "ladder3_registers",
    "ladder4_local",
    "ladder5_double_buffer",
]
INSTANCES = [*((name, "nvidia") for name in PORTABLE), ("ladder5_double_buffer", "dg2")]


@pytest.mark.parametrize(("name", "family"), INSTANCES)
@settings(max_examples=12)
@given(problem=ragged_problems(most=140))
def test_any_problem(name, family, problem):
    assert_kernel_passes(name, problem, target_of("cpu", family))


@pytest.mark.parametrize(
    "problem",
    [
        Problem(128, 128, 192),  # whole blocks, so A is read where it lies
        Problem(2049, 130, 5),  # more than one band of blocks
        Problem(3, 5, 1001, batch=2),  # rows that take several stretches to realign
    ],
    ids=lambda problem: problem.shape,
)
def test_shapes_with_a_path_of_their_own(problem):
    assert_kernel_passes("ladder5_double_buffer", problem, target_of("cpu", "nvidia"))
