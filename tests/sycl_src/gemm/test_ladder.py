"""What is particular to the ladder. test_gpu_kernels.py runs each rung on any problem."""

import pytest
from support import assert_kernel_passes, target_of

from jmbench.kernels.selection import choose
from jmbench.problem import Problem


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


@pytest.mark.parametrize("dtype", ["bf16", "int8"])
def test_emulating_nvidia_runs_the_highest_rung_that_it_can_and_says_so(dtype):
    (choice,) = choose(Problem(256, 256, 256, dtype=dtype), target_of(emulate="nvidia"))
    assert choice.kernel.name == "ladder5_double_buffer"
    assert choice.note == "the default on the hardware, hopper, cannot be emulated"


def test_a_default_that_is_the_hardwares_own_has_no_note():
    assert {c.note for c in choose(Problem(256, 256, 256), target_of(emulate="pvc"))} == {None}
