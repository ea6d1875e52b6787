"""What the Hopper kernels' host side decides. It needs no device."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ragged_problems

from jmbench.kernels.catalogue import all_kernels
from jmbench.kernels.families import recorded_device
from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.target import Target
from jmbench.problem import Problem

H100 = Target(recorded_device("sm_90"))
BUILT = {(kernel.name, kernel.dtype): kernel for kernel in all_kernels()}

pytestmark = pytest.mark.skipif(("hopper", "bf16") not in BUILT, reason="NVIDIA is not built")


def plan_of(problem, name="hopper", **fixed):
    return plan(Choice(BUILT[name, problem.dtype], fixed=fixed), problem, H100)


@pytest.mark.parametrize(("size", "block"), [(2048, (128, 256)), (2049, (192, 176))])
def test_the_block_is_chosen_to_fit_one_wave(size, block):
    blocking = plan_of(Problem(size, size, size)).blocking
    assert (blocking["wg_m"], blocking["wg_n"]) == block


@pytest.mark.parametrize(
    ("problem", "launches"),
    [(Problem(99, 99, 72), 1), (Problem(99, 99, 71), 2), (Problem(64, 64, 64, layout="tn"), 2)],
)
def test_a_is_copied_only_if_the_copy_engine_cannot_read_it(problem, launches):
    assert len(plan_of(problem).launches) == launches


@pytest.mark.parametrize(
    ("problem", "fixed", "launches"),
    [
        (Problem(2047, 2047, 2047), {}, 1),
        (Problem(2049, 2049, 2049), {}, 1),
        (Problem(2049, 2049, 2049), {"ragged": 0}, 2),
        (Problem(4095, 4095, 4095), {}, 2),  # work-groups would wait for blocks that come later
        (Problem(16384, 255, 2047), {}, 2),  # too few would share the copying
        (Problem(2047, 2047, 2047, layout="tn"), {}, 2),
    ],
)
def test_one_wide_wave_copies_a_in_its_own_launch(problem, fixed, launches):
    assert len(plan_of(problem, **fixed).launches) == launches


@pytest.mark.parametrize(("shape", "groups"), [((128, 128, 65536), 128), ((8, 4096, 4096), 128)])
def test_k_is_shared_only_where_blocks_are_few(shape, groups):
    assert plan_of(Problem(*shape), "hopper_stream_k").launches[-1].groups == groups


def test_a_block_that_is_not_built_is_refused_with_those_that_are():
    assert "128 by 256" in plan_of(Problem(512, 512, 512), wg_m=192, wg_n=256).refusal


@given(
    problem=st.sampled_from(["bf16", "tf32", "int8", "e5m2"]).flatmap(
        lambda t: ragged_problems(t, 20000)
    ),
    name=st.sampled_from(["hopper", "hopper_stream_k"]),
)
def test_every_plan_keeps_to_the_hardware_limits(problem, name):
    made = plan_of(problem, name)
    launch, (tensor,) = made.launches[-1], made.tensor_maps
    assert 1 <= launch.groups <= H100.device.compute_units and launch.groups % launch.cluster == 0
    assert launch.local_bytes <= H100.device.local_bytes
    assert tensor.box[0] * tensor.element_bytes == 128 and max(tensor.box) <= 256
    assert all(stride % 16 == 0 for stride in (tensor.source, *tensor.stride_bytes))
