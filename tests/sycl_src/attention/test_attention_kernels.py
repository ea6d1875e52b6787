"""The attention kernels for CPUs, and the portable one for GPUs over software tiles."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_passes, extents, masked_problems, rows_of, target_of, twins

import jmbench
from jmbench.backends import host
from jmbench.dtypes import numpy_type
from jmbench.kernels.contender import KernelContender
from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.selection import choose
from jmbench.problem import Problem
from jmbench.workloads import bytes_moved

no_avx512 = pytest.mark.skipif("avx512" not in host.vector_units(), reason="needs AVX-512")
ON_HARDWARE = [
    ("attention_avx2", None),
    pytest.param("attention_avx512", None, marks=no_avx512),
    pytest.param("attention_amx", None, marks=pytest.mark.hardware("amx")),
]
FOR_CPUS = [*ON_HARDWARE, ("attention_amx", "amx")]
FOR_GPUS = [
    (kernel.name, kernel.family)
    for kernel in twins("attention")
    if kernel.name == "attention_local"
]


def problem_of(m, n=None, k=64, **more):
    return Problem(m, n or m, k, op="attention", **more)


def kernel_for(name, emulate, problem):
    return choose(problem, target_of("cpu", emulate), [name])[0].kernel


def planned(name, emulate, problem, **fixed):
    choice = Choice(kernel_for(name, emulate, problem), fixed=fixed)
    return plan(choice, problem, target_of("cpu", emulate))


def assert_right(name, emulate, problem, **fixed):
    choice = Choice(kernel_for(name, emulate, problem), fixed=fixed)
    assert_passes(KernelContender(choice, problem, target_of("cpu", emulate)), problem)


@pytest.mark.parametrize(("name", "emulate"), FOR_CPUS + FOR_GPUS)
@pytest.mark.parametrize("causal", [False, True])
def test_lengths_of_1_77_and_4097(name, emulate, causal):
    for k in (64, 128):
        for length in (1, 77):
            assert_right(name, emulate, problem_of(length, k=k, batch=2, causal=causal))
    # Software tiles are slow, so they meet many queries and many keys apart.
    for m, n in [(4097, 33), (9, 4097)] if emulate else [(4097, 4097)]:
        assert_right(name, emulate, problem_of(m, n, causal=causal))


@pytest.mark.parametrize(("name", "emulate"), FOR_CPUS + FOR_GPUS)
@pytest.mark.parametrize("seen", [0, 128, 256])
def test_whole_blocks_of_scores_may_be_minus_infinity(name, emulate, seen):
    q, k, v = (np.ones((1, 1, rows, 64), numpy_type("bf16")) for rows in (1, 257, 257))
    k[0, 0, np.arange(257) != seen, 0] = -np.inf
    v[0, 0, seen] = 3
    out = jmbench.attention(q, k, v, device="cpu", kernel=name, emulate=emulate)
    np.testing.assert_allclose(out, 3, rtol=2**-7)


@pytest.mark.parametrize(("name", "emulate"), FOR_CPUS + FOR_GPUS)
@settings(max_examples=20)
@given(data=st.data())
def test_any_problem_at_any_blocking(name, emulate, data):
    is_for_cpus = (name, emulate) not in FOR_GPUS
    head_sizes = st.sampled_from([64, 128]) | (extents(160) if is_for_cpus else st.nothing())
    problem = data.draw(masked_problems(extents(70), extents(200), head_sizes))
    kernel = kernel_for(name, emulate, problem)
    blocks = {"wg_m": st.integers(1, 5).map(kernel.sub_group_block[1].__mul__)}
    if is_for_cpus:
        blocks["wg_n"] = st.sampled_from(kernel.knobs["wg_n"].candidates)
    assert_right(name, emulate, problem, **data.draw(st.just({}) | st.fixed_dictionaries(blocks)))


@pytest.mark.parametrize(("name", "emulate"), ON_HARDWARE[:2])
@pytest.mark.parametrize("dtype", ["fp16", "tf32", "fp32"])
def test_the_vector_kernels_take_other_types(name, emulate, dtype):
    assert_right(name, emulate, problem_of(77, 130, 40, batch=2, dtype=dtype, causal=True))


@pytest.mark.parametrize(("name", "emulate"), FOR_CPUS + FOR_GPUS)
def test_memory_grows_linearly(name, emulate):
    def memory(length):
        problem = problem_of(length, batch=20)
        outcome = planned(name, emulate, problem)
        total = bytes_moved(problem) + outcome.scratch_bytes + outcome.weights_bytes
        return total, outcome.launches[-1].local_bytes

    (short, short_local), (long, long_local) = memory(4096), memory(40960)
    assert long == pytest.approx(10 * short, rel=0.01)
    assert short < 20 * 4096 * 4096 // 2  # half a byte for each score
    assert long_local == short_local


@pytest.mark.parametrize(
    ("name", "emulate", "k", "fixed", "says"),
    [
        ("attention_local", "pvc", 80, {}, "64 or 128, not 80"),
        ("attention_local", "dg2", 64, {"wg_m": 12}, "a multiple of 8 from 8 to 256"),
        ("attention_amx", "amx", 64, {"wg_n": 48}, "a multiple of 32"),
        ("attention_amx", "amx", 4096, {}, "the device has 262144"),
    ],
)
def test_a_refusal_names_its_cause(name, emulate, k, fixed, says):
    assert says in planned(name, emulate, problem_of(100, k=k), **fixed).refusal


@pytest.mark.parametrize("family", ["amx", "pvc", "dg2"])
def test_compiled_code_keeps_its_tiles_in_registers(family):
    rows = rows_of(family, "attention_*")
    assert len(rows) == (1 if family == "amx" else 2)
    for row in rows:
        assert (row["status"], row["spill_bytes"]) == ("passed", 0), row
        assert not row["private_bytes"] and not row["calls"], row
        assert row["eu_fusion"] is not False, row
