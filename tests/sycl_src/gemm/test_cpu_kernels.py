import contextlib
import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_kernel_passes, kernel_named, ragged_problems, target_of

from jmbench.backends import host
from jmbench.kernels.contender import KernelContender
from jmbench.kernels.planning import Choice
from jmbench.problem import Problem
from jmbench.workloads import workload_of

no_avx512 = pytest.mark.skipif("avx512" not in host.vector_units(), reason="needs AVX-512")
no_dot_product = pytest.mark.skipif(
    "avx512_bf16" not in target_of().device.vector_units, reason="needs AVX512-BF16"
)
real_amx = pytest.mark.hardware("amx")
AMX = ("amx_blocked", "amx_skinny")
INSTANCES = [
    *(("simd_avx2", None, dtype) for dtype in ("bf16", "fp16", "tf32", "fp32", "int8")),
    *(("simd_skinny", None, dtype) for dtype in ("bf16", "fp16", "int8")),
    *((name, "amx", dtype) for name in AMX for dtype in ("bf16", "fp16", "int8")),
    *(
        pytest.param("simd_avx512", None, t, marks=no_avx512)
        for t in ("bf16", "fp16", "fp32", "int8")
    ),
    pytest.param("simd_avx512_bf16", None, "bf16", marks=no_dot_product),
    pytest.param("simd_skinny_bf16", None, "bf16", marks=no_dot_product),
    *(pytest.param(name, None, t, marks=real_amx) for name in AMX for t in ("bf16", "int8")),
]


@pytest.mark.parametrize(("name", "emulate", "dtype"), INSTANCES)
@settings(max_examples=60)
@given(data=st.data())
def test_any_problem_at_any_blocking(name, emulate, dtype, data):
    target = target_of("cpu", emulate)
    problem = data.draw(ragged_problems(dtype))
    step = kernel_named(name, target, dtype).sub_group_block
    small_blocks = st.fixed_dictionaries(
        {
            **{
                f"wg_{axis}": st.integers(1, 3).map(unit.__mul__)
                for axis, unit in zip("mnk", step, strict=True)
            },
            "split_k": st.integers(1, 4),
            "band": st.integers(1, 3),
            "pack_ahead": st.integers(0, 1),
            "prefetch": st.integers(0, int(name in (*AMX, "simd_avx2"))),
            "stream": st.integers(0, int(problem.n % 32 == 0)),
        }
    )
    assert_kernel_passes(name, problem, target, data.draw(st.none() | small_blocks))


@pytest.mark.parametrize("emulate", ["amx", pytest.param(None, marks=real_amx)])
@settings(max_examples=30)
@given(data=st.data())
def test_a_read_in_place(emulate, data):
    problem = data.draw(ragged_problems(data.draw(st.sampled_from(["bf16", "int8"]))))
    layout, k = "n" + problem.layout[1], -(-problem.k // 64) * 64
    blocking = {"in_place": 1, "wg_k": 64, "split_k": data.draw(st.integers(1, 2))}
    assert_kernel_passes(
        data.draw(st.sampled_from(AMX)),
        dataclasses.replace(problem, layout=layout, k=k),
        target_of("cpu", emulate),
        blocking,
    )


@pytest.mark.parametrize("name", ["simd_avx2", pytest.param("amx_blocked", marks=real_amx)])
def test_a_split_k_gives_the_same_bits_at_every_launch(name):
    problem, target = Problem(40, 40, 8192), target_of("cpu")
    choice = Choice(kernel_named(name, target), fixed={"split_k": 16})
    with contextlib.closing(KernelContender(choice, problem, target)) as contender:
        contender.prepare(workload_of(problem).real_operands(problem, 0))
        outputs = set()
        for _ in range(100):
            contender.poison_output()
            contender.sample(1)
            values = contender.output().values
            assert np.isfinite(values).all()
            outputs.add(values.tobytes())
    assert len(outputs) == 1


@pytest.mark.parametrize("emulate", [None, "amx"])
@pytest.mark.parametrize("out_dtype", ["fp32", "bf16"])
def test_streaming_stores(emulate, out_dtype):
    problem = Problem(45, 96, 70, out_dtype=out_dtype)
    name = "amx_blocked" if emulate else "simd_avx2"
    assert_kernel_passes(name, problem, target_of("cpu", emulate), {"stream": 1})


@real_amx
@pytest.mark.parametrize(
    "shape",
    [(1, 1, 1), (2, 3, 4), (1044, 1044, 1048), (33, 65, 65536), (7681, 15, 2560), (2048, 512, 13)],
)
def test_amx_on_awkward_shapes(shape):
    assert_kernel_passes("amx_blocked", Problem(*shape), target_of("cpu"))
