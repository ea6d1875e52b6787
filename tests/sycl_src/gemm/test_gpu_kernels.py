"""The GEMM kernels of GPUs, and `classic`: their own source over software tiles."""

import dataclasses

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import (
    as_parameters,
    assert_kernel_passes,
    kernel_named,
    ragged_problems,
    target_of,
    twins,
)

from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.selection import choose
from jmbench.kernels.target import Target
from jmbench.problem import Problem

KERNELS = as_parameters([*twins(), *(k for k in twins(families=["amx"]) if k.name == "classic")])


def planned(name, family, problem, **fixed):
    target = target_of(emulate=family)
    return plan(Choice(kernel_named(name, target, problem.dtype), fixed=fixed), problem, target)


@pytest.mark.parametrize("kernel", KERNELS)
@settings(max_examples=12)
@given(data=st.data())
def test_ragged_problems(kernel, data):
    problem = data.draw(ragged_problems(kernel.dtype, most=140))
    assert_kernel_passes(kernel.name, problem, target_of(emulate=kernel.family))


@pytest.mark.parametrize("kernel", KERNELS)
def test_operands_in_place_and_more_than_one_work_group(kernel):
    rows = 9 if kernel.name.endswith("small_m") else 288
    problems = [
        Problem(256, 256, 64, batch=2, broadcast="b", dtype=kernel.dtype),
        # Fit for block loads, but with a part of a tile at each edge.
        Problem(rows + 1, 264, 144, dtype=kernel.dtype, bias=True),
        Problem(rows, 260, 192, dtype=kernel.dtype, epilogue="none"),
    ]
    for problem in problems:
        assert_kernel_passes(kernel.name, problem, target_of(emulate=kernel.family))


@pytest.mark.parametrize(
    ("family", "name"),
    [
        ("pvc", "pvc_blocked"),
        ("pvc", "pvc_large_tile_row_major"),
        ("pvc", "pvc_small_m"),
        ("dg2", "dg2_blocked"),
        ("dg2", "dg2_local"),
    ],
)
@settings(max_examples=15)
@given(data=st.data(), problem=ragged_problems(most=200))
def test_any_blocking_that_is_accepted_is_right(family, name, data, problem):
    target = target_of(emulate=family)
    kernel = kernel_named(name, target)
    m, n, _ = kernel.sub_group_block
    blocking = {"wg_m": m * data.draw(st.integers(1, 5)), "wg_n": n * data.draw(st.integers(1, 5))}
    for knob in sorted(kernel.knobs.keys() - blocking.keys()):
        blocking[knob] = data.draw(st.sampled_from(kernel.knobs[knob].candidates))
    outcome = planned(name, family, problem, **blocking)
    assume(not outcome.refusal)
    assert outcome.blocking == blocking
    assert_kernel_passes(name, problem, target, blocking)


@pytest.mark.parametrize("name", ["classic", "classic_large_tile"])
@pytest.mark.parametrize(("wg_m", "wg_n"), [(32, 64), (64, 512), (512, 128)])
def test_classic_takes_another_blocking(name, wg_m, wg_n):
    problem, blocking = Problem(70, 130, 100), {"wg_m": wg_m, "wg_n": wg_n}
    assert planned(name, "pvc", problem, **blocking).blocking == blocking
    assert_kernel_passes(name, problem, target_of(emulate="pvc"), blocking)


@pytest.mark.parametrize("kernel", as_parameters(twins(families=["pvc"])))
def test_a_short_k_keeps_rows_64_bytes_apart(kernel):
    problem = Problem(128, 128, 8, dtype=kernel.dtype)
    assert_kernel_passes(kernel.name, problem, target_of(emulate="pvc"))


@pytest.mark.parametrize(
    ("family", "name", "block", "blocking"),
    [
        ("pvc", "pvc_blocked", (32, 64), {"wg_m": 256, "wg_n": 256, "wg_k": 32, "prefetch": 3}),
        ("pvc", "pvc_large_tile", (32, 64), {"wg_m": 256, "wg_n": 256, "wg_k": 32, "prefetch": 3}),
        ("bmg", "bmg_blocked", (32, 64), {"wg_m": 256, "wg_n": 256, "wg_k": 32, "prefetch": 2}),
        ("dg2", "dg2_blocked", (32, 32), {"wg_m": 128, "wg_n": 128, "wg_k": 16}),
        ("amx", "classic", (32, 32), {"wg_m": 128, "wg_n": 128}),
    ],
)
def test_the_blocking_is_the_published_one(family, name, block, blocking):
    assert kernel_named(name, target_of(emulate=family)).sub_group_block[:2] == block
    assert planned(name, family, Problem(2048, 2048, 2048)).blocking == blocking


def test_only_what_breaks_a_rule_is_copied():
    def copies(name, *shape, **more):
        outcome = planned(name, "pvc", Problem(*shape, **more))
        return len(outcome.setup), len(outcome.launches) - 1, outcome.scratch_bytes > 0

    assert copies("pvc_blocked_row_major", 2047, 2040, 2040) == (0, 0, False)
    assert copies("pvc_blocked", 2048, 2048, 2048) == (1, 0, False)
    assert copies("pvc_blocked", 2048, 2048, 2047) == (1, 1, True)
    assert copies("pvc_blocked", 2048, 2047, 2048) == (1, 0, True)
    assert copies("pvc_blocked", 2048, 2048, 2048, layout="tn") == (1, 1, True)


@pytest.mark.parametrize(
    ("m", "k", "layout", "copies"),
    [(2048, 2048, "nn", 0), (2047, 2048, "nn", 1), (2048, 2040, "nn", 1), (2048, 2048, "tn", 1)],
)
def test_dg2_reads_whole_blocks_of_a_in_place(m, k, layout, copies):
    outcome = planned("dg2_blocked", "dg2", Problem(m, 2048, k, layout=layout))
    assert len(outcome.launches) - 1 == copies


@pytest.mark.parametrize(
    ("family", "name", "fixed", "says"),
    [
        ("pvc", "pvc_blocked", {"wg_m": 48}, "a multiple of 32 from 32 to 1024"),
        ("pvc", "pvc_blocked", {"wg_m": 512, "wg_n": 256}, "a multiple of 64 up to 128"),
        ("pvc", "pvc_blocked", {"wg_k": 16}, "a multiple of 32 from 32 to 512"),
        ("pvc", "pvc_blocked", {"prefetch": -1}, "from 0 to 16"),
        ("dg2", "dg2_blocked", {"wg_k": 32}, "choose from 16"),
        ("dg2", "dg2_local", {"wg_k": 128}, "the device has 65536"),
    ],
)
def test_a_refusal_names_the_valid_choices(family, name, fixed, says):
    assert says in planned(name, family, Problem(2048, 2048, 2048), **fixed).refusal


def test_work_groups_shrink_to_a_smaller_device():
    emulated = target_of(emulate="dg2")
    small = dataclasses.replace(emulated.model, max_group_size=32)
    choice = Choice(kernel_named("dg2_local", emulated))
    outcome = plan(choice, Problem(512, 512, 512), Target(small))
    assert outcome.launches[-1].group_size == 32


def test_more_rows_than_a_surface_may_have_are_planned():
    outcome = planned("pvc_blocked", "pvc", Problem(2**26, 64, 64))
    assert not outcome.refusal
    assert outcome.launches[-1].groups == 2**26 // 256


@pytest.mark.parametrize(("family", "dtype"), [("pvc", "fp32"), ("dg2", "tf32")])
@settings(max_examples=15)
@given(data=st.data())
def test_a_type_without_tiles_runs_on_the_plain_kernel(family, dtype, data):
    problem, target = data.draw(ragged_problems(dtype, most=70)), target_of(emulate=family)
    assert [choice.kernel.engine for choice in choose(problem, target)] == ["simd"]
    assert_kernel_passes("ladder1_scalar", problem, target)
