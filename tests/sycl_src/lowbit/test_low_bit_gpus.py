"""The low-bit kernels of the GPUs: on software tiles, through the back ends, and on a real card."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_passes, extents, ragged_problems, rows_of, target_of, twins

import jmbench
from jmbench.dtypes import FP8_TYPES, WEIGHT_BLOCKS, numpy_type
from jmbench.errors import UnsupportedError
from jmbench.kernels.contender import KernelContender
from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.selection import choose
from jmbench.peers import all_peers
from jmbench.problem import Problem
from jmbench.workloads.gemm.sizes import operand_bytes

on_card = pytest.mark.hardware("nvidia")

FAMILIES = ("nvidia", "pvc", "bmg", "dg2")
PORTABLE = ("lowbit_blocked", "lowbit_skinny")
TWINS = sorted({(kernel.name, kernel.family) for kernel in twins(low_bit=True)})
BLOCK_PAIRINGS = [("bf16", weights) for weights in WEIGHT_BLOCKS]
FP8_PAIRINGS = [(a, b) for a in FP8_TYPES for b in FP8_TYPES]
PAIRINGS = BLOCK_PAIRINGS + FP8_PAIRINGS
CARD_KERNELS = {
    **dict.fromkeys((*PORTABLE, "lowbit_skinny_ptx", "lowbit_expanded_ptx"), PAIRINGS),
    "hopper_lowbit": BLOCK_PAIRINGS,
    "hopper": FP8_PAIRINGS,
    "hopper_stream_k": FP8_PAIRINGS,
}


def choice_of(name, problem, target, **fixed):
    if name.startswith("hopper") and "sm_90" not in target.model.architecture:
        pytest.skip("needs a Hopper card")
    (choice,) = choose(problem, target, [name])
    return dataclasses.replace(choice, fixed=fixed)


def assert_runs(name, problem, target, **fixed):
    choice = choice_of(name, problem, target, **fixed)
    assert_passes(KernelContender(choice, problem, target), problem)


@st.composite
def problems(draw, dtype, weights, most, most_k):
    block = WEIGHT_BLOCKS.get(weights, [1])[0]
    k = block * draw(extents(max(most_k // block, 2)))
    return dataclasses.replace(draw(ragged_problems(most=most)), k=k, dtype=dtype, weights=weights)


@pytest.mark.parametrize(("name", "family"), TWINS)
def test_every_format_in_emulation(name, family):
    for dtype, weights in PAIRINGS:
        k = 2 * WEIGHT_BLOCKS[weights].weights + 256 if weights in WEIGHT_BLOCKS else 77
        problem = Problem(19, 53, k, dtype=dtype, weights=weights, bias=True)
        assert_runs(name, problem, target_of(emulate=family))


@pytest.mark.parametrize("family", ["nvidia", "pvc", "dg2"])
@pytest.mark.parametrize("name", PORTABLE)
@settings(max_examples=6)
@given(data=st.data())
def test_any_problem_at_any_blocking_in_emulation(name, family, data):
    problem = data.draw(problems(*data.draw(st.sampled_from(PAIRINGS)), most=140, most_k=200))
    target = target_of(emulate=family)
    m, n, _ = choice_of(name, problem, target).kernel.sub_group_block
    units = {"wg_m": m, "wg_n": n} if name == "lowbit_blocked" else {"sub_groups": 1}
    fixed = {knob: unit * data.draw(st.integers(1, 3)) for knob, unit in units.items()}
    assert_runs(name, problem, target, **fixed)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("m", "name"), [(16, "lowbit_skinny"), (512, "lowbit_blocked")])
def test_the_default_takes_its_blocking_from_the_table_and_keeps_weights_packed(family, m, name):
    target = target_of(emulate=family)
    for dtype, weights in BLOCK_PAIRINGS:
        problem = Problem(m, 4096, 2816, dtype=dtype, weights=weights)
        (choice,) = choose(problem, target)
        made = plan(choice, problem, target)
        assert (choice.kernel.name, made.blocking) == (name, choice.preferred)
        assert made.weights_bytes < 1.1 * operand_bytes(problem)["b"]
        assert made.launches[-1].local_bytes <= target.model.local_bytes


@pytest.mark.parametrize(
    ("name", "fixed", "valid"),
    [
        ("lowbit_skinny", {"sub_groups": 33}, "from 1 to 32"),
        ("lowbit_blocked", {"wg_m": 256, "wg_n": 128}, "at most 16 sub-groups"),
    ],
)
def test_a_blocking_beyond_local_memory_is_refused(name, fixed, valid):
    problem, target = Problem(512, 512, 512, weights="q4_0"), target_of(emulate="dg2")
    kernel = choice_of(name, problem, target).kernel
    assert valid in plan(Choice(kernel, fixed=fixed), problem, target).refusal


@pytest.mark.parametrize("family", ["nvidia", "pvc", "dg2"])
def test_everything_stays_in_registers(family):
    rows = rows_of(family, "*lowbit*")
    assert {row["kernel"] for row in rows} >= set(PORTABLE)
    for row in rows:
        assert row["status"] == "passed", row
        assert (row["spill_bytes"], row["private_bytes"], row["calls"]) == (0, 0, 0), row
        assert row["eu_fusion"] is not False, row


@on_card
@pytest.mark.parametrize("name", CARD_KERNELS)
def test_every_format_on_the_card(name):
    for dtype, weights in CARD_KERNELS[name]:
        for m, n, k in ((7, 333, 2304), (259, 131, 768)):
            problem = Problem(m, n, k, dtype=dtype, weights=weights, bias=True)
            assert_runs(name, problem, target_of("cuda:0"))


@on_card
@pytest.mark.parametrize("name", CARD_KERNELS)
@settings(max_examples=25)
@given(data=st.data())
def test_any_problem_on_the_card(name, data):
    pairing = data.draw(st.sampled_from(CARD_KERNELS[name]))
    assert_runs(name, data.draw(problems(*pairing, most=300, most_k=1000)), target_of("cuda:0"))


@on_card
@pytest.mark.parametrize("k", [32, 160, 448])
def test_hopper_decodes_over_several_waves(k):
    card = target_of("cuda:0")
    problem = Problem(129, 128 * card.device.compute_units + 33, k, weights="q5_1")
    assert_runs("hopper_lowbit", problem, card)


@on_card
@pytest.mark.parametrize(
    ("name", "shape", "fixed"),
    [
        ("hopper", (130, 260, 50_000), {"wg_n": 256}),
        ("hopper", (128 * 67, 257, 4096 + 128), {"wg_n": 256}),
        ("hopper_stream_k", (64, 64, 50_000), {"stream_k": 0}),
    ],
)
def test_fp8_sums_stay_accurate_over_a_long_k(name, shape, fixed):
    assert_runs(name, Problem(*shape, dtype="e4m3"), target_of("cuda:0"), **fixed)


@on_card
@pytest.mark.parametrize("name", ["hopper", "lowbit_blocked", "lowbit_skinny_ptx"])
@pytest.mark.parametrize("dtype", FP8_TYPES)
def test_all_256_values_of_fp8_on_the_card(name, dtype):
    choice_of(name, Problem(1, 1, 1, dtype=dtype), target_of("cuda:0"))
    values = np.arange(256, dtype=np.uint8).view(numpy_type(dtype))
    first = np.eye(1, 5000).astype(values.dtype)
    rows = np.zeros((256, first.size), values.dtype)
    rows[:, 0] = values
    for a, b in ((rows, first.T), (first, rows.T)):
        got = jmbench.gemm(a, b, epilogue=None, device="cuda:0", kernel=name)
        np.testing.assert_array_equal(got.ravel(), values.astype(np.float32))


@on_card
@pytest.mark.parametrize(("dtype", "weights"), FP8_PAIRINGS)
def test_cublaslt_in_fp8(dtype, weights):
    peer, problem = all_peers()["cublaslt"], Problem(256, 128, 512, dtype=dtype, weights=weights)
    if not peer.is_installed():
        pytest.skip(peer.how_to_get)
    device = target_of("cuda:0").device
    if dtype == weights == "e5m2":
        with pytest.raises(UnsupportedError, match="e5m2 by e5m2"):
            peer.open(problem, device)
    else:
        assert_passes(peer.open(problem, device), problem)
