"""Low-bit GEMM with activations that the kernel quantises."""

import dataclasses

import gguf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    GPU_FAMILIES,
    assert_kernel_passes,
    assert_passes,
    extents,
    ragged_problems,
    target_of,
    twins,
)

import jmbench
from jmbench.dtypes import WEIGHT_BLOCKS, numpy_type
from jmbench.errors import InputError, UnsupportedError
from jmbench.kernels.contender import KernelContender
from jmbench.kernels.selection import choose
from jmbench.peers import all_peers, open_peer
from jmbench.problem import Problem
from jmbench.workloads.gemm import q8_1

FORMATS = ("q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q4_k", "q5_k")
KERNELS = [
    ("simd_q8_1", "cpu", None),
    *((k.name, "cpu", k.family) for k in twins("gemm", ("amx", *GPU_FAMILIES), True, "q8_1")),
    pytest.param("amx_q8_1", "cpu", None, marks=pytest.mark.hardware("amx")),
    pytest.param("lowbit_q8_1", "cuda:0", None, marks=pytest.mark.hardware("nvidia")),
]
SMALL = Problem(9, 40, 256, weights="q4_0", activations="q8_1")


@pytest.mark.parametrize(("name", "device", "emulate"), KERNELS)
@pytest.mark.parametrize("weights", FORMATS)
@settings(max_examples=3)
@given(problem=ragged_problems(most=110), blocks=extents(3))
def test_any_problem(name, device, emulate, weights, problem, blocks):
    k = blocks * WEIGHT_BLOCKS[weights].weights
    problem = dataclasses.replace(problem, k=k, weights=weights, activations="q8_1")
    assert_kernel_passes(name, problem, target_of(device, emulate))


@settings(max_examples=20)
@given(seed=st.integers(0, 1000))
def test_a_is_quantised_as_the_reference_has_it(seed):
    """By an identity matrix. Few distinct values make for many ties."""
    rng = np.random.default_rng(seed)
    a = (rng.integers(-6, 7, (64, 64)) * rng.uniform(0.1, 9, (64, 1))).astype(numpy_type("bf16"))
    a[0] = 0
    identity = gguf.quantize(127 * np.eye(64), gguf.GGMLQuantizationType.Q8_0)
    c = jmbench.gemm(a, identity, None, "none", "q8_0", "cpu", activations="q8_1")
    np.testing.assert_allclose(c / 127, q8_1.rounded(a), rtol=1e-6)


def test_the_reference_agrees_with_ggmls_quantiser():
    a = np.random.default_rng(0).standard_normal((8, 64), np.float32)
    kind = gguf.GGMLQuantizationType.Q8_0  # whose codes are the same, and whose scale is an fp16
    np.testing.assert_allclose(
        q8_1.rounded(a), gguf.dequantize(gguf.quantize(a, kind), kind), 2**-11
    )


def test_a_kernel_that_does_not_quantise_fails():
    plain = dataclasses.replace(SMALL, activations=None)
    contender = KernelContender(choose(plain, target_of())[0], plain, target_of())
    with pytest.raises(AssertionError):
        assert_passes(contender, SMALL)


def test_a_peer_gets_the_quantised_values():
    assert_passes(open_peer(all_peers()["numpy_blas"], SMALL, target_of().device), SMALL)


@pytest.mark.parametrize("weights", sorted(WEIGHT_BLOCKS.keys() - FORMATS))
def test_other_formats_are_skipped_with_the_reason(weights):
    with pytest.raises(UnsupportedError, match="whose scales cover 32"):
        choose(dataclasses.replace(SMALL, weights=weights), target_of())


def test_it_needs_quantised_weights():
    with pytest.raises(InputError, match="needs --weights"):
        Problem(8, 8, 32, activations="q8_1")


def test_one_run_has_both_kinds_of_activations():
    frame = jmbench.run(shape="9x40x256", weights="q4_0", activations="BF16,Q8_1", iterations=1)
    assert list(frame.activations.fillna("")) == ["", "q8_1"]
    assert list(frame.status) == ["passed", "passed"]
