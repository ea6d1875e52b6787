"""Attention's check, on a NumPy model of a fused kernel into which faults can be put."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import extents, masked_problems

from jmbench.contender import Output
from jmbench.dtypes import rounded_to
from jmbench.problem import Problem
from jmbench.runner.measuring.check import Checker
from jmbench.workloads.attention import data, reference, sizes

BLOCK = 32
DATA_SETS = {True: data.exact_operands, False: data.real_operands}


def problem_of(m, n=None, k=64, **more):
    return Problem(m, n or m, k, op="attention", **more)


def mask_of(problem, keys, fault=None):
    position = np.arange(problem.m)[:, None] + (problem.n - problem.m) * problem.causal_end
    back = position - np.arange(keys)
    ahead = {"one key ahead": 1, "one key short": -1}.get(fault, 0)
    window = (problem.window or np.inf) + {"long window": 1, "short window": -1}.get(fault, 0)
    return ((back >= -ahead) & (back < window)) | (not problem.causal)


def model(problem, operands, fault=None, sums_rounded_weights=False, headroom=0):
    """An online softmax in fp32, which moves its maximum only once that is `headroom` behind."""
    q, k, v = (x.astype(np.float32) for x in (operands.a, operands.b, operands.v))
    k, v = (np.pad(x, ((0, 0), (0, -problem.n % BLOCK), (0, 0))) for x in (k, v))
    heads = np.arange(problem.batch)
    shared = heads % len(k) if fault == "heads in turn" else heads * len(k) // problem.batch
    k, v, seen = k[shared], v[shared], mask_of(problem, k.shape[1], fault)
    scale = np.float32(problem.scale or 1 / math.sqrt(problem.k))
    top = np.full((problem.batch, problem.m, 1), np.finfo(np.float32).min, np.float32)
    total, out = 0, 0
    for first in range(0, problem.n, BLOCK):
        keys = np.arange(first, first + BLOCK)
        scores = q @ k[:, keys].swapaxes(1, 2) * scale
        if fault != "unmasked tail":
            scores[..., keys >= problem.n] = -np.inf
        scores[:, ~seen[:, keys]] = -np.inf
        largest = scores.max(axis=2, keepdims=True)
        raised = np.where(largest > top + headroom, largest, top)
        if fault == "naive" or (fault == "first maximum only" and first):
            raised = top if first else np.zeros_like(top)
        with np.errstate(all="ignore"):
            factor, weights, top = np.exp(top - raised), np.exp(scores - raised), raised
            rounded = rounded_to(weights, problem.dtype).astype(np.float32)
            summed = rounded if sums_rounded_weights else weights
            total = total * (1 if fault == "total not rescaled" else factor)
            total = total + summed.sum(axis=2, keepdims=True)
            out = out * (1 if fault == "missing rescale" else factor) + rounded @ v[:, keys]
    with np.errstate(all="ignore"):
        return Output(out / total)


def failure(problem, exact, **how):
    operands = DATA_SETS[exact](problem, seed=0)
    return Checker(problem, operands, exact).judge(model(problem, operands, **how)).failure


@settings(max_examples=40)
@given(
    problem=st.builds(
        problem_of,
        extents(100),
        extents(600),
        st.sampled_from([1, 64, 128]),
        batch=st.integers(1, 2),
        dtype=st.sampled_from(["bf16", "fp16", "fp32", "e4m3"]),
        causal=st.booleans(),
    ),
    exact=st.booleans(),
    rounded=st.booleans(),
)
def test_a_right_kernel_passes(problem, exact, rounded):
    assert failure(problem, exact, sums_rounded_weights=rounded) is None


@pytest.mark.parametrize("dtype", ["bf16", "e4m3"])
@pytest.mark.parametrize("k", [64, 128])
@pytest.mark.parametrize("fault", ["missing rescale", "total not rescaled", "unmasked tail"])
@pytest.mark.parametrize(("m", "n"), [(77, 77), (1, 77), (1, 4097)])
def test_a_fault_fails(m, n, fault, k, dtype):
    problem = problem_of(m, n, k, dtype=dtype)
    assert failure(problem, exact=True) is None
    assert "wrong on the exact data" in failure(problem, exact=True, fault=fault)


@pytest.mark.parametrize("dtype", ["bf16", "e4m3"])
@pytest.mark.parametrize(
    ("fault", "causal"),
    [
        ("naive", False),
        ("first maximum only", False),
        ("missing rescale", True),
        ("one key ahead", True),
    ],
)
def test_other_faults_fail(fault, causal, dtype):
    assert failure(problem_of(100, dtype=dtype, causal=causal), exact=True, fault=fault)


@settings(max_examples=40)
@given(problem=masked_problems(extents(40), extents(150), st.just(64)), exact=st.booleans())
def test_a_right_kernel_passes_under_any_mask(problem, exact):
    assert failure(problem, exact) is None


@pytest.mark.parametrize(
    "fault", ["heads in turn", "one key ahead", "one key short", "long window", "short window"]
)
@pytest.mark.parametrize(("m", "n", "window"), [(2, 4096, 1024), (40, 100, 30)])
def test_a_wrong_head_or_a_mask_that_is_off_by_one_fails(m, n, window, fault):
    problem = problem_of(m, n, 128, batch=32, heads=32, kv_heads=8, window=window)
    assert failure(problem, exact=True) is None
    assert failure(problem, exact=True, fault=fault)


def test_a_rescale_that_is_seldom_needed_is_still_missed():
    problem = problem_of(1, 300, 128)
    assert failure(problem, exact=True, headroom=12) is None
    assert failure(problem, exact=True, headroom=12, fault="missing rescale")


@pytest.mark.parametrize(("dtype", "factor"), [("bf16", 1.02), ("e4m3", 1.3)])
def test_the_timed_data_is_far_from_uniform_and_its_bound_is_tight(dtype, factor):
    problem = problem_of(16, 4096, dtype=dtype)
    operands = data.real_operands(problem, seed=0)
    checker, right = Checker(problem, operands, exact=False), model(problem, operands).values
    uniform = np.broadcast_to(operands.v.astype(np.float32).mean(axis=1), right.shape)
    assert checker.judge(Output(right)).failure is None
    assert checker.judge(Output(uniform)).failure
    assert checker.judge(Output(right * np.float32(factor))).failure


def test_a_large_problem_is_sampled_in_every_tile():
    problem = problem_of(4100, k=1, batch=2, causal=True)
    blocks = list(reference.reference_blocks(problem, data.real_operands(problem, 0), False))
    for matrix in range(2):
        rows = np.concatenate([block.rows for block in blocks if block.matrices == [matrix]])
        assert set(rows // 8) == set(range(513))
        assert {0, 4099} <= set(rows)
        assert len(rows) <= 515


@given(problem=masked_problems(extents(40), extents(40), st.just(64)))
def test_flops_and_bytes_count_only_what_the_mask_leaves(problem):
    seen = mask_of(problem, problem.n)
    assert sizes.flops(problem) == 4 * problem.batch * 64 * seen.sum()
    assert sizes.unread_bytes(problem) == 2 * problem.b_batch * 128 * (~seen.any(axis=0)).sum()
