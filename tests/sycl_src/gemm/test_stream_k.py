"""What is particular to stream-K. Other files run it on any problem, at its own blocking."""

import contextlib
import dataclasses
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import GPU_FAMILIES, assert_passes, kernel_named, ragged_problems, rows_of, target_of

from jmbench.kernels.contender import KernelContender
from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.selection import choose
from jmbench.problem import Problem
from jmbench.workloads.gemm.data import real_operands

on_card = pytest.mark.hardware("nvidia")
ON_CARD = [pytest.param(n, "cuda:0", None, marks=on_card) for n in ("stream_k", "stream_k_ptx")]
EVERYWHERE = pytest.mark.parametrize(
    ("name", "device", "emulate"), [*(("stream_k", "cpu", f) for f in GPU_FAMILIES), *ON_CARD]
)


def planned(problem, target, name="stream_k", **fixed):
    return plan(Choice(kernel_named(name, target), fixed=fixed), problem, target)


def built_blocks(name, target):
    refusal = planned(Problem(1, 1, 1), target, name, wg_m=1).refusal
    return [{"wg_m": int(m), "wg_n": int(n)} for m, n in re.findall(r"(\d+) by (\d+)", refusal)]


def with_one_core(target):
    """So that a small problem has whole waves as well as jobs that are left over."""

    class Small(type(target)):
        model = dataclasses.replace(target.model, compute_units=1)

    return Small(target.device, target.emulate)


@EVERYWHERE
@settings(max_examples=12)
@given(data=st.data(), problem=ragged_problems(most=300), share=st.integers(1, 5))
def test_any_block_with_any_share(name, device, emulate, data, problem, share):
    target = target_of(device, emulate)
    target = data.draw(st.sampled_from([target, with_one_core(target)]))
    fixed = data.draw(st.sampled_from(built_blocks(name, target))) | {"share": share}
    choice = Choice(kernel_named(name, target), fixed=fixed)
    assert_passes(KernelContender(choice, problem, target), problem)


@EVERYWHERE
def test_every_block_with_whole_waves_and_shares_that_straddle_jobs(name, device, emulate):
    target = with_one_core(target_of(device, emulate))
    for block in built_blocks(name, target):
        problem = Problem(block["wg_m"] + 1, 3 * block["wg_n"] + 5, 320, batch=1, bias=True)
        choice = Choice(kernel_named(name, target), fixed=block | {"share": 3})
        assert_passes(KernelContender(choice, problem, target), problem)
        problem = dataclasses.replace(problem, m=block["wg_m"] - 1, n=11 * block["wg_n"] - 5)
        assert_passes(KernelContender(choice, problem, target), problem)


@pytest.mark.parametrize(("name", "device", "emulate"), [("stream_k", "cpu", "pvc"), *ON_CARD])
def test_the_bits_repeat(name, device, emulate):
    target = target_of(device, emulate)
    for shape in [(3, 70, 1024)] if emulate else [(1, 4096, 14336), (128, 128, 65536)]:
        problem = Problem(*shape, bias=True)
        assert planned(problem, target, name).blocking["share"] * 64 < problem.k
        choice = Choice(kernel_named(name, target))
        with contextlib.closing(KernelContender(choice, problem, target)) as contender:
            contender.prepare(real_operands(problem, seed=1))
            outputs = set()
            for _ in range(100):
                contender.poison_output()
                contender.sample(1)
                outputs.add(contender.output().values.tobytes())
        assert len(outputs) == 1


@pytest.mark.parametrize("family", GPU_FAMILIES)
def test_k_is_shared_only_where_blocks_are_few(family):
    target = target_of(emulate=family)
    deep, large = (planned(Problem(*shape), target) for shape in ((8, 512, 16384), (8192,) * 3))
    assert deep.launches[-1].groups >= 16
    assert large.blocking["wg_m"] >= 64 and large.scratch_bytes == 0


@pytest.mark.parametrize("family", ["pvc", "bmg", "dg2", "cdna"])
def test_it_is_the_default_for_few_outputs_and_a_long_k(family):
    (choice,) = choose(Problem(128, 128, 65536), target_of(emulate=family))
    assert choice.kernel.name == "stream_k"


def test_a_ragged_m_needs_no_copy_of_a():
    target = target_of(emulate="nvidia")
    problems = (Problem(33, 50, 128), Problem(33, 50, 100))
    assert [len(planned(problem, target).launches) for problem in problems] == [1, 2]


@pytest.mark.parametrize("family", GPU_FAMILIES)
def test_everything_stays_in_registers(family):
    rows = rows_of(family, "stream_k*")
    assert rows
    for row in rows:
        assert (row["status"], row["spill_bytes"]) == ("passed", 0), row
        assert not row["private_bytes"] and row["eu_fusion"] is not False, row
