"""Grouped GEMM: its routing, its check, its options and its function."""

import dataclasses

import gguf
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_passes, target_of

import jmbench
from jmbench.contender import Output
from jmbench.dtypes import numpy_type
from jmbench.errors import InputError
from jmbench.peers import all_peers, open_peer
from jmbench.problem import Problem
from jmbench.runner.measuring.check import Checker
from jmbench.workloads import bytes_moved
from jmbench.workloads.grouped_gemm import routing
from jmbench.workloads.grouped_gemm.workload import WORKLOAD

PROBLEM = Problem(20, 24, 64, experts=6, top_k=2)


def product(a, b, sizes):
    experts = np.repeat(np.arange(len(b)), sizes)
    return np.einsum("mk,mkn->mn", a.astype(np.float64), b[experts].astype(np.float64))


@given(tokens=st.integers(1, 10**6), experts=st.integers(1, 40), data=st.data())
def test_each_token_goes_to_distinct_experts(tokens, experts, data):
    top_k = data.draw(st.integers(1, experts))
    sizes = routing.group_sizes(Problem(tokens, 1, 1, experts=experts, top_k=top_k))
    assert (len(sizes), sizes.sum()) == (experts, tokens * top_k)
    assert sizes.max() <= tokens
    emptied = np.diff(routing.with_empty_groups(routing.ends_of(sizes)), prepend=0)
    assert emptied.min() >= 0 and emptied.sum() == sizes.sum()
    assert experts < 3 or emptied[0] == emptied[-1] == 0


def test_groups_are_uneven_and_idle_experts_are_not_counted_as_read():
    few, many = (Problem(m, 768, 2048, experts=128, top_k=8) for m in (16, 512))
    assert routing.group_sizes(many).max() > 2 * 512 * 8 / 128
    busy = np.count_nonzero(routing.group_sizes(few))
    assert 8 < busy < 128
    assert bytes_moved(few) == busy * 768 * 2048 * 2 + 128 * (2048 * 2 + 768 * 4 + 4)
    assert WORKLOAD.flops(few) == 2 * 128 * 768 * 2048


@pytest.mark.parametrize("exact", [True, False])
def test_a_row_given_to_the_wrong_expert_fails(exact):
    operands = (WORKLOAD.exact_operands if exact else WORKLOAD.real_operands)(PROBLEM, 0)
    checker, sizes = Checker(PROBLEM, operands, exact), np.diff(operands.ends, prepend=0)
    assert not checker.judge(Output(product(operands.a[0], operands.b, sizes)[None])).failure
    first, second = np.flatnonzero(sizes)[:2]
    sizes[[first, second]] += [1, -1]
    failure = checker.judge(Output(product(operands.a[0], operands.b, sizes)[None])).failure
    assert f"the first is at row {sizes[first] - 1}," in failure


@pytest.mark.parametrize("key", ["numpy_blas", "torch_cpu"])
@pytest.mark.parametrize("weights", [None, "q4_0"])
def test_the_peers_pass(key, weights):
    if not (peer := all_peers()[key]).is_installed():
        pytest.skip(peer.how_to_get)
    problem = dataclasses.replace(PROBLEM, weights=weights, epilogue="silu")
    assert_passes(open_peer(peer, problem, target_of().device), problem)


@pytest.mark.parametrize("sizes", [[3, 0, 40, 1], [0, 0, 0, 44], [0, 0, 0, 0]])
def test_the_function(sizes):
    rng = np.random.default_rng(0)
    a = rng.standard_normal((sum(sizes), 64)).astype(numpy_type("bf16"))
    b = rng.standard_normal((4, 9, 64)).astype(numpy_type("bf16")).swapaxes(1, 2)
    c = jmbench.grouped_gemm(a, b, sizes, device="cpu")
    np.testing.assert_allclose(c, product(a, b, sizes), atol=1e-4)

    kind = gguf.GGMLQuantizationType.Q8_0
    packed = gguf.quantize(b.swapaxes(1, 2).astype(np.float32), kind)
    c = jmbench.grouped_gemm(a, packed, sizes, "relu", weights="q8_0", device="cpu")
    expected = product(a, gguf.dequantize(packed, kind).swapaxes(1, 2), sizes).clip(0)
    np.testing.assert_allclose(c, expected, atol=0.1)


@pytest.mark.parametrize(
    ("sizes", "says"),
    [
        ([1, 1], "add up to the 3"),
        ([4, -1], "0 or more"),
        ([3], "each of the 2"),
        ([1.0, 2], "whole"),
    ],
)
def test_sizes_that_do_not_fit_are_refused(sizes, says):
    with pytest.raises(InputError, match=says):
        jmbench.grouped_gemm(np.ones((3, 4)), np.ones((2, 4, 5)), sizes, dtype="bf16")


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"top_k": 2}, "--top-k is for --op grouped_gemm"),
        ({"op": "grouped_gemm"}, "needs --experts"),
        ({"experts": 2, "top_k": 3}, "more than --experts 2"),
        ({"experts": 5000}, "from 1 to 4096"),
        ({"experts": 2, "batch": 2}, "no batch"),
        ({"experts": 2, "bias": True}, "--bias is for --op gemm"),
        ({"experts": 2, "op": "attention"}, "--experts is for --op grouped_gemm"),
    ],
)
def test_options_that_mean_nothing_are_refused(options, says):
    with pytest.raises(InputError, match=says):
        jmbench.run(size=64, list=True, **options)
