"""The grouped GEMM kernels, on the vector unit, on software tiles and on hardware."""

import dataclasses

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    GPU_FAMILIES,
    assert_kernel_passes,
    assert_passes,
    extents,
    ragged_problems,
    rows_of,
    target_of,
    twins,
)

from jmbench.dtypes import WEIGHT_BLOCKS
from jmbench.kernels.planning import plan
from jmbench.kernels.selection import choose
from jmbench.peers import all_peers
from jmbench.problem import Problem

KERNELS = [
    *((f"grouped_{unit}", "cpu", None) for unit in target_of().device.vector_units),
    *((k.name, "cpu", k.family) for k in twins("grouped_gemm", ("amx", *GPU_FAMILIES), True)),
    pytest.param("grouped_amx", "cpu", None, marks=pytest.mark.hardware("amx")),
    pytest.param("grouped", "cuda:0", None, marks=pytest.mark.hardware("nvidia")),
]


@pytest.mark.parametrize(
    ("name", "device", "emulate"),
    [*KERNELS, pytest.param("grouped_ptx", "cuda:0", None, marks=pytest.mark.hardware("nvidia"))],
)
@settings(max_examples=15)
@given(data=st.data())
def test_any_groups_at_any_blocking(name, device, emulate, data):
    sizes = data.draw(st.lists(st.just(0) | extents(110), min_size=1, max_size=6).filter(sum))
    problem = dataclasses.replace(
        data.draw(ragged_problems(most=140)),
        m=sum(sizes),
        batch=1,
        bias=False,
        experts=len(sizes),
        group_sizes="+".join(map(str, sizes)),
    )
    target = target_of(device, emulate)
    kernel = choose(problem, target, [name])[0].kernel
    m, n, _ = kernel.sub_group_block
    units = {"sub_groups": 1, "wg_m": m, "wg_n": n, "wg_k": 32}
    knobs = {k: st.integers(1, 3).map(units[k].__mul__) for k in units if k in kernel.knobs}
    fixed = data.draw(st.just({}) | st.fixed_dictionaries(knobs))
    assert_kernel_passes(name, problem, target, fixed)


@pytest.mark.parametrize(("name", "device", "emulate"), KERNELS)
def test_every_block_format(name, device, emulate):
    for weights, block in WEIGHT_BLOCKS.items():
        problem = Problem(5, 37, 256 + block.weights, weights=weights, experts=4, top_k=2)
        assert_kernel_passes(name, problem, target_of(device, emulate))


@pytest.mark.parametrize("family", ["amx", "pvc", "bmg", "dg2", "nvidia"])
@pytest.mark.parametrize("weights", [None, "q4_k"])
def test_the_default_is_one_launch_that_fits(family, weights):
    problem = Problem(512, 768, 2048, weights=weights, experts=128, top_k=8)
    target = target_of(emulate=family)
    (launch,) = plan(choose(problem, target)[0], problem, target).launches
    assert launch.local_bytes <= target.model.local_bytes


@pytest.mark.parametrize("family", ["amx", "nvidia", "pvc", "dg2"])
def test_everything_stays_in_registers(family):
    rows = rows_of(family, "grouped*")
    assert rows
    for row in rows:
        assert (row["status"], row["spill_bytes"]) == ("passed", 0), row
        assert not row["private_bytes"] and not row["calls"] and row["eu_fusion"] is not False, row


@pytest.mark.hardware("nvidia")
def test_pytorchs_grouped_product_on_a_card():
    peer, card = all_peers()["torch_cuda"], target_of("cuda:0").device
    if not (peer.is_installed() and card.architecture.endswith("sm_90")):
        pytest.skip("needs PyTorch and Hopper")
    problem = Problem(33, 72, 136, epilogue="none", experts=9, top_k=2)
    assert_passes(peer.open(problem, card), problem)
