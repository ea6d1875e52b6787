import dataclasses

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_passes, extents, ragged_problems, target_of

import jmbench
from jmbench.backends import host
from jmbench.dtypes import FP8_TYPES, WEIGHT_BLOCKS, numpy_type
from jmbench.errors import InputError
from jmbench.kernels.contender import KernelContender
from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.selection import choose
from jmbench.problem import Problem
from jmbench.workloads.gemm import blocks
from jmbench.workloads.gemm.data import real_operands
from jmbench.workloads.gemm.sizes import operand_bytes

BF16 = ml_dtypes.bfloat16
PAIRINGS = [("bf16", w) for w in WEIGHT_BLOCKS] + [(a, b) for a in FP8_TYPES for b in FP8_TYPES]
AMX = ("amx_blocked_lowbit", "amx_skinny_lowbit")
KERNELS = [
    ("simd_row_lowbit", None),
    ("simd_avx2_lowbit", None),
    *((name, "amx") for name in AMX),
    pytest.param(
        "simd_avx512_lowbit",
        None,
        marks=pytest.mark.skipif("avx512" not in host.vector_units(), reason="needs AVX-512"),
    ),
    *(pytest.param(name, None, marks=pytest.mark.hardware("amx")) for name in AMX),
]


def blockings(kernel):
    steps = dict(zip(("wg_m", "wg_n"), kernel.sub_group_block or (1, 16), strict=False))
    knobs = {name: st.integers(1, 3).map(unit.__mul__) for name, unit in steps.items()}
    knobs |= {"wg_k": st.sampled_from([32, 96, 256])}
    knobs |= {"prefetch": st.integers(0, int(kernel.name in AMX))}
    return st.just({}) | st.fixed_dictionaries({name: knobs[name] for name in kernel.knobs})


@pytest.mark.parametrize(("name", "emulate"), KERNELS)
@settings(max_examples=5)
@given(data=st.data())
def test_every_format_on_any_problem_at_any_blocking(name, emulate, data):
    target = target_of("cpu", emulate)
    for dtype, weights in PAIRINGS:
        block = WEIGHT_BLOCKS.get(weights, [1])[0]
        k = block * data.draw(extents(max(150 // block, 3)))
        problem = data.draw(ragged_problems(most=70))
        problem = dataclasses.replace(problem, k=k, dtype=dtype, weights=weights)
        (choice,) = choose(problem, target, [name])
        choice = Choice(choice.kernel, fixed=data.draw(blockings(choice.kernel)))
        assert_passes(KernelContender(choice, problem, target), problem)


@pytest.mark.parametrize("weights", WEIGHT_BLOCKS)
def test_decoder_equals_the_outside_one_on_random_bytes(weights):
    block = WEIGHT_BLOCKS[weights]
    packed = np.random.default_rng(1).integers(256, size=(400, 2 * block.bytes), dtype=np.uint8)
    with np.errstate(all="ignore"):
        expected = blocks.decode(packed, weights).T
    identity = np.eye(2 * block.weights, dtype=BF16)

    def decoded_by(kernel):
        return jmbench.gemm(identity, packed, None, None, weights, device="cpu", kernel=kernel)

    # One weight that is not finite spoils its column, and a runtime may flush subnormals.
    is_normal = np.isfinite(expected) & ((expected == 0) | (np.abs(expected) >= 2.0**-126))
    columns = is_normal.all(axis=0)
    assert columns.sum() > 200
    for kernel in ("simd_avx2_lowbit", "simd_row_lowbit"):
        got = decoded_by(kernel)
        np.testing.assert_array_equal(got[:, columns], expected[:, columns])
        assert not np.isfinite(got[~np.isfinite(expected)]).any()


@pytest.mark.parametrize("emulate", [None, "amx"])
@pytest.mark.parametrize("dtype", FP8_TYPES)
def test_fp8_decoders_on_all_256_values(dtype, emulate):
    values = np.arange(256, dtype=np.uint8).view(numpy_type(dtype))
    one, where = np.ones((1, 1), values.dtype), {"device": "cpu", "emulate": emulate}
    as_b = jmbench.gemm(one, values[None, :], epilogue=None, **where)
    as_a = jmbench.gemm(values[:, None], one, epilogue=None, **where)
    for got in (as_a, as_b):
        np.testing.assert_array_equal(got.ravel(), values.astype(np.float32))


@pytest.mark.parametrize(("dtype", "weights"), PAIRINGS)
def test_packing_grows_the_weights_by_under_a_tenth(dtype, weights):
    problem, target = Problem(1, 4096, 2816, dtype=dtype, weights=weights), target_of("cpu", "amx")
    size = operand_bytes(problem)["b"]
    for choice in choose(problem, target, ["all"]) + choose(problem, target_of("cpu"), ["all"]):
        assert size <= plan(choice, problem, target).weights_bytes < 1.1 * size


def test_gemm_takes_what_gguf_quantised():
    import gguf

    rng = np.random.default_rng(0)
    a, bias = rng.standard_normal((2, 5, 96)).astype(BF16), rng.standard_normal(7)
    packed = gguf.quantize(rng.standard_normal((14, 96)), gguf.GGMLQuantizationType.Q5_1)[::2]
    expected = a.astype(np.float64) @ blocks.decode(packed, "q5_1").T + bias
    got = jmbench.gemm(a, packed, bias, "relu", "q5_1", device="cpu")
    np.testing.assert_allclose(got, np.maximum(expected, 0), atol=0.1)


@pytest.mark.parametrize(("dtype", "weights"), [("e5m2", "e4m3"), ("bf16", "nvfp4")])
def test_gemm_applies_the_tensors_scales(dtype, weights):
    given = real_operands(Problem(3, 9, 64, dtype=dtype, weights=weights), seed=0)
    b, named = (given.b, None) if given.packed is None else (given.packed, weights)
    got = jmbench.gemm(given.a, b, None, None, named, device="cpu", scales=tuple(given.scales))
    decoded = given.decoded(given.b).astype(np.float64)
    expected = given.a.astype(np.float64) @ decoded * given.scales.prod()
    np.testing.assert_allclose(got, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("a", "b", "terms", "message"),
    [
        (np.ones((2, 48), BF16), np.ones((3, 27), np.uint8), {"weights": "q4_0"}, "blocks of 32"),
        (np.ones((2, 32), BF16), np.ones((18, 3), np.uint8), {"weights": "q4_0"}, "take 18"),
        (np.ones((2, 32), BF16), np.ones((3, 18)), {"weights": "q4_0"}, "as uint8"),
        (np.ones((2, 32)), np.ones((3, 18), np.uint8), {"weights": "q4_0"}, "dtype='bf16'"),
        (np.ones((2, 32), BF16), np.ones((3, 18), np.uint8), {"weights": "q4"}, "choose from"),
        (np.ones((2, 2), BF16), np.ones((2, 2), BF16), {"scales": (1, 2)}, "is for e4m3"),
        (np.ones((2, 2)), np.ones((2, 2)), {"dtype": "e4m3", "scales": 2}, "two numbers"),
        (np.ones((2, 2)), np.full((2, 2), 500), {"dtype": "e4m3"}, "cannot hold"),
        (np.ones((2, 2)), np.ones((2, 2), np.uint8), {"dtype": "e4m3"}, "view them as"),
    ],
)
def test_gemm_refuses(a, b, terms, message):
    with pytest.raises(InputError, match=message):
        jmbench.gemm(a, b, device="cpu", **terms)
