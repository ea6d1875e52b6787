"""The attention kernels for a few queries, which split the keys."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_kernel_passes, extents, masked_problems, target_of, twins

import jmbench
from jmbench.dtypes import numpy_type
from jmbench.kernels.planning import plan
from jmbench.kernels.selection import choose
from jmbench.problem import Problem
from jmbench.workloads.attention.sizes import operand_bytes

EMULATED = [(k.name, "cpu", k.family) for k in twins("attention") if k.name == "attention_decode"]
KERNELS = [
    ("attention_simd_decode", "cpu", None),
    *EMULATED,
    pytest.param("attention_decode", "cuda:0", None, marks=pytest.mark.hardware("nvidia")),
]
LLAMA = Problem(1, 4096, 128, batch=32, op="attention", heads=32, kv_heads=8, causal_end=True)


@pytest.mark.parametrize(("name", "device", "emulate"), KERNELS)
@settings(max_examples=25)
@given(data=st.data())
def test_any_problem_in_any_number_of_parts(name, device, emulate, data):
    is_simd = "simd" in name
    keys = extents(400).map(lambda n: n if is_simd else n + 31)
    head_sizes = st.sampled_from([32, 96, 128, 256] if is_simd else [64, 128])
    problem = data.draw(masked_problems(extents(20), keys, head_sizes))
    parts = data.draw(st.just({}) | st.fixed_dictionaries({"split_k": st.integers(1, 20)}))
    assert_kernel_passes(name, problem, target_of(device, emulate), parts)


@pytest.mark.parametrize("dtype", ["fp16", "fp32"])
def test_the_vector_kernel_takes_other_types(dtype):
    problem = Problem(2, 77, 64, batch=6, dtype=dtype, op="attention", heads=6, kv_heads=2)
    assert_kernel_passes("attention_simd_decode", problem, target_of())


@pytest.mark.parametrize(("name", "device", "emulate"), KERNELS)
def test_whole_parts_of_the_scores_may_be_minus_infinity(name, device, emulate):
    q, k, v = (np.ones((1, 1, rows, 64), numpy_type("bf16")) for rows in (1, 515, 515))
    k[0, 0, np.arange(515) != 300, 0] = -np.inf
    v[0, 0, 300] = 3
    out = jmbench.attention(q, k, v, device=device, kernel=name, emulate=emulate)
    np.testing.assert_allclose(out, 3, rtol=2**-7)


@pytest.mark.parametrize("family", ["pvc", "dg2", "nvidia"])
def test_the_default_splits_the_keys_and_copies_none(family):
    target = target_of(emulate=family)
    choice = choose(LLAMA, target)[0]
    made = plan(choice, LLAMA, target)
    assert choice.kernel.name == "attention_decode"
    assert made.launches[0].groups == 8 * made.blocking["split_k"] > 8
    assert made.scratch_bytes < operand_bytes(LLAMA)["b"] / 10


def test_too_few_keys_go_to_the_other_kernel():
    (choice,) = choose(Problem(1, 31, 64, op="attention"), target_of(emulate="pvc"))
    assert choice.kernel.name == "attention_local"
