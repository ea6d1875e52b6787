"""Attention's NVIDIA kernels and peers, on a real card."""

import contextlib
import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_passes, extents, masked_problems, target_of

from jmbench.contender import Operands
from jmbench.dtypes import rounded_to
from jmbench.errors import UnsupportedError
from jmbench.kernels.contender import KernelContender
from jmbench.kernels.planning import Choice
from jmbench.kernels.selection import usable_kernels
from jmbench.peers import all_peers
from jmbench.problem import Problem
from jmbench.runner.measuring.check import Checker
from jmbench.workloads.attention.data import real_operands

pytestmark = pytest.mark.hardware("nvidia")

REGISTERS = "attention_registers_ptx"
BACK_ENDS = ["torch_flash", "torch_efficient", "torch_cudnn", "torch_math"]
every_version = pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("attention_local", "bf16"),
        (REGISTERS, "bf16"),
        ("attention_hopper", "bf16"),
        ("attention_hopper", "e4m3"),
    ],
)
both_head_sizes = pytest.mark.parametrize("head_size", [64, 128])
masked_or_not = pytest.mark.parametrize("causal", [False, True])


def attention(*extents, **more):
    return Problem(*extents, op="attention", **more)


def kernel(name, problem, **blocking):
    card = target_of("cuda:0")
    if name == "attention_hopper" and not card.device.architecture.endswith("sm_90"):
        pytest.skip("needs Hopper")
    (named,) = [each for each in usable_kernels(problem, card) if each.name == name]
    return KernelContender(Choice(named, fixed=blocking), problem, card)


def peer(name, problem):
    if not all_peers()[name].is_installed():
        pytest.skip(all_peers()[name].how_to_get)
    return all_peers()[name].open(problem, target_of("cuda:0").device)


@every_version
@both_head_sizes
@masked_or_not
@pytest.mark.parametrize("length", [1, 77, 4097])
def test_lengths_that_fill_no_tile(name, dtype, head_size, causal, length):
    problem = attention(length, length, head_size, batch=3, dtype=dtype, causal=causal)
    assert_passes(kernel(name, problem), problem)


@every_version
@settings(max_examples=25)
@given(
    shape=st.tuples(extents(700), extents(700), st.sampled_from([64, 128])),
    batch=st.sampled_from([1, 2, 7, 50]),
    causal=st.booleans(),
)
def test_any_problem(name, dtype, shape, batch, causal):
    problem = attention(*shape, batch=batch, dtype=dtype, causal=causal)
    assert_passes(kernel(name, problem), problem)


@every_version
@settings(max_examples=25)
@given(data=st.data())
def test_shared_keys_under_a_mask_that_is_aligned_to_either_end(name, dtype, data):
    problem = data.draw(
        masked_problems(extents(400), extents(700), st.sampled_from([64, 128]), dtype)
    )
    problem = dataclasses.replace(problem, window=None)
    assert_passes(kernel(name, problem), problem)


@every_version
@both_head_sizes
@masked_or_not
def test_several_rounds_of_jobs_of_unequal_length(name, dtype, head_size, causal):
    heads = target_of("cuda:0").device.compute_units + 9
    problem = attention(400, 300, head_size, batch=heads, dtype=dtype, causal=causal)
    assert_passes(kernel(name, problem), problem)


@every_version
def test_more_keys_than_one_band_of_heads_holds(name, dtype):
    problem = attention(130, 40960, 128, batch=5, dtype=dtype)
    assert_passes(kernel(name, problem), problem)


@every_version
def test_no_weight_is_lost_from_a_long_sum(name, dtype):
    """FP8's own sums would stop growing after some 2**14 equal terms."""
    problem = attention(1, 40960, 64, dtype=dtype)
    v = np.zeros((1, problem.n, 64))
    v[:, problem.n // 2 :] = 1.75
    q, k, v = (rounded_to(x, dtype) for x in (np.zeros((1, 1, 64)), v, v))
    with contextlib.closing(kernel(name, problem)) as contender:
        contender.prepare(Operands(q, k, v=v))
        contender.sample(1)
        np.testing.assert_allclose(contender.output().values, 1.75 / 2, rtol=1e-3)


@both_head_sizes
@masked_or_not
@pytest.mark.parametrize(
    ("disguise", "falls_back"),
    [(0, False), (1, False), (2, True)],
    ids=["true order", "permuted along K", "transposed"],
)
def test_the_probe_follows_a_permutation_and_falls_back_for_another_order(
    disguise, falls_back, causal, head_size
):
    problem = attention(150, 141, head_size, batch=2, causal=causal)
    contender = kernel(REGISTERS, problem, disguise=disguise)
    blocking = contender.prepare(real_operands(problem, seed=0)).blocking
    assert ("fall_back=1" in blocking) == falls_back
    assert_passes(contender, problem)


@pytest.mark.parametrize("name", BACK_ENDS)
@pytest.mark.parametrize(
    "problem",
    [attention(77, 200, 64, batch=6, heads=3), attention(129, 129, 128, causal=True, dtype="fp16")],
    ids=lambda problem: problem.key,
)
def test_peers(name, problem):
    assert_passes(peer(name, problem), problem)


def test_peers_that_take_turns_keep_their_own_outputs():
    problem = attention(300, 300, 64, batch=2)
    peers = [peer(name, problem) for name in BACK_ENDS]
    data = [real_operands(problem, seed) for seed in range(len(peers))]
    for iterations in (1, 3, 1):
        for each, operands in zip(peers, data, strict=True):
            each.prepare(operands)
            each.poison_output()
            assert np.isnan(each.output().values.astype(np.float32)).all()
            each.sample(iterations)
        for each, operands in zip(peers, data, strict=True):
            assert Checker(problem, operands, exact=False).judge(each.output()).failure is None
    for each in peers:
        each.close()


@pytest.mark.parametrize(
    ("name", "problem", "reason"),
    [
        ("torch_flash", attention(70, 300, 64, causal=True), "is_causal"),
        ("torch_math", attention(2**19, 2**19, 64), "too little memory"),
    ],
)
def test_a_back_end_says_why_it_cannot_run(name, problem, reason):
    with pytest.raises(UnsupportedError, match=reason):
        peer(name, problem)


@every_version
@pytest.mark.parametrize("key", [0, 290])
def test_a_key_that_is_not_a_number_spoils_every_query(name, dtype, key):
    problem = attention(16, 300, 64, dtype=dtype)
    operands = real_operands(problem, seed=0)
    operands.b[0, key, 5] = np.nan
    with contextlib.closing(kernel(name, problem)) as contender:
        contender.prepare(real_operands(problem, seed=0))
        contender.sample(1)  # so that the output does not start as NaN
        contender.prepare(operands)
        contender.sample(1)
        assert np.isnan(contender.output().values).all()
