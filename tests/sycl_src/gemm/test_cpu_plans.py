"""What the CPU kernels' cost model decides. It needs no AMX."""

import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import kernel_named, ragged_problems, target_of

from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.target import Target
from jmbench.problem import Problem


def plan_of(problem, threads=16, preferred=None, local_bytes=4 << 20, **fixed):
    emulated = target_of("cpu", "amx")
    kernel = kernel_named("amx_blocked", emulated, problem.dtype)
    model = dataclasses.replace(emulated.model, compute_units=threads, local_bytes=local_bytes)
    return plan(Choice(kernel, preferred or {}, fixed), problem, Target(model))


def tasks_of(problem, blocking):
    down, across = -(-problem.m // blocking["wg_m"]), -(-problem.n // blocking["wg_n"])
    return problem.batch * down * across * blocking["split_k"]


@given(
    problem=ragged_problems(most=20_000),
    threads=st.sampled_from([1, 2, 16, 112]),
    local_bytes=st.sampled_from([256 << 10, 4 << 20]),
)
def test_every_problem_gets_a_blocking_that_can_be_asked_for_again(problem, threads, local_bytes):
    chosen = plan_of(problem, threads, local_bytes=local_bytes)
    assert not chosen.refusal
    again = plan_of(problem, threads, local_bytes=local_bytes, **chosen.blocking)
    assert again.blocking == chosen.blocking


@pytest.mark.parametrize("shape", [(256, 256, 256), (32, 1024, 4096), (7680, 16, 2560)])
def test_every_thread_gets_work(shape):
    problem = Problem(*shape)
    assert tasks_of(problem, plan_of(problem).blocking) >= 16


def test_k_is_split_only_when_there_is_too_little_else_to_share():
    deep = Problem(64, 64, 32768)
    assert plan_of(deep).blocking["split_k"] >= 4
    assert plan_of(deep, threads=1).blocking["split_k"] == 1
    assert plan_of(Problem(2048, 2048, 32768)).blocking["split_k"] == 1


def test_k_is_cut_into_blocks_only_when_it_is_long():
    assert plan_of(Problem(1024, 1024, 1024)).blocking["wg_k"] == 1024
    assert plan_of(Problem(4096, 4096, 4096)).blocking["wg_k"] == 4096
    assert plan_of(Problem(1024, 1024, 65536)).blocking["wg_k"] < 65536


def test_only_a_large_problem_with_a_long_k_is_shared_in_patches():
    def order(*shape, **terms):
        blocking = plan_of(Problem(*shape), **terms).blocking
        return blocking["pack_ahead"], blocking["band"]

    assert order(5000, 7000, 9000) == (1, 4)
    assert order(5000, 7000, 4000) == order(500, 70000, 9000) == (0, 1)
    assert order(5000, 7000, 9000, threads=112) == order(5000, 7000, 9000, wg_m=64) == (0, 1)
    assert order(5000, 7000, 9000, local_bytes=256 << 10) == (0, 1)


def test_c_stays_in_the_cache_when_k_is_very_short():
    assert [plan_of(Problem(512, 512, k)).blocking["stream"] for k in (13, 256)] == [0, 1]


@pytest.mark.parametrize("problem", [Problem(512, 32, 500), Problem(512, 32, 512, layout="tn")])
def test_a_is_packed_when_tiles_cannot_read_it(problem):
    assert plan_of(Problem(512, 32, 512)).blocking["in_place"] == 1
    assert plan_of(problem).blocking["in_place"] == 0
    assert plan_of(problem, preferred={"in_place": 1}).blocking["in_place"] == 0
    assert "choose in_place=0" in plan_of(problem, in_place=1).refusal


@pytest.mark.parametrize(
    ("rows", "k", "prefetches"),
    [(6, 4096, 0), (18, 4096, 0), (24, 4096, 1), (96, 4096, 1), (192, 4096, 1), (192, 16, 0)],
)
def test_the_vector_unit_prefetches_only_a_large_b_for_a_tall_block(rows, k, prefetches):
    problem, target = Problem(4096, 4096, k), target_of("cpu")
    choice = Choice(kernel_named("simd_avx2", target), fixed={"wg_m": rows})
    assert plan(choice, problem, target).blocking["prefetch"] == prefetches
    assert plan_of(problem, wg_m=32).blocking["prefetch"] == 1


def test_the_vector_unit_shares_a_panel_among_strips_when_k_is_short():
    cpu = target_of("cpu")
    target = Target(dataclasses.replace(cpu.device, compute_units=2))
    kernel = kernel_named("simd_avx2", cpu)
    chosen = plan(Choice(kernel), Problem(3696, 1952, 48), target)
    assert chosen.blocking["wg_m"] > kernel.sub_group_block[0]
