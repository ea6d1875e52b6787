"""The probes of matrix units, emulated: they keep the rules, and do what they count."""

import dataclasses

import numpy as np
import pytest
from support import GPU_FAMILIES, as_parameters, target_of, twins

from jmbench.backends import runtime
from jmbench.backends.discovery import backend_for
from jmbench.conformance.loops import loop_cells
from jmbench.conformance.running import GROUPS_PER_UNIT
from jmbench.conformance.sweep import Sweep
from jmbench.dtypes import accumulator_type, numpy_type, rounded_to
from jmbench.inspection import ocloc
from jmbench.inspection.survey import inspect_kernel
from jmbench.kernels.families import recorded_device
from jmbench.kernels.peaks import peak_kernel
from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.target import Target
from jmbench.problem import Problem
from jmbench.toolchain.intel_gpu import find_ocloc


def run_probe(kernel):
    """Its plan for one compute unit, and its scratch before and after it has run."""
    emulated = target_of(emulate=kernel.family)
    model = Target(dataclasses.replace(emulated.model, compute_units=1))
    backend, unused = backend_for(emulated.device), Problem(1, 1, 1)
    size = plan(Choice(kernel), unused, model).scratch_bytes
    scratch, state = backend.allocate(size), backend.allocate(runtime.native().EMULATOR_STATE_BYTES)
    spans = {"scratch": (scratch.address, size), "watch": (state.address, 4)}
    state.write(np.frombuffer(runtime.native().emulator_state(spans), np.uint8), 0)
    made = plan(Choice(kernel), unused, model, spans)
    program = backend.load(made, kernel.code_files)
    program.set_up()
    before = scratch.read().copy()
    program.sample(1, False)
    assert runtime.native().describe_breach(state.read().tobytes(), kernel.family) == b""
    return made, before, scratch.read()


def operands(scratch, dtype):
    return rounded_to(scratch.view(numpy_type(dtype)), dtype).astype(np.float64)


def from_vnni(values, k, n, dtype):
    group = 4 // numpy_type(dtype).itemsize
    return values[: k * n].reshape(k // group, n, group).transpose(0, 2, 1).reshape(k, n)


@pytest.mark.parametrize("kernel", as_parameters(twins("peak_matrix", GPU_FAMILIES)))
def test_a_gpus_probe_does_the_products_that_it_counts(kernel):
    made, before, after = run_probe(kernel)
    (m, n, k), launch, values = kernel.tile, made.launches[0], operands(before, kernel.dtype)
    if kernel.family == "nvidia":
        lanes, a, rest = 32, values[: 2 * m * k].reshape(2 * m, k), values[2 * m * k :]
        one_step = (a @ rest[: 4 * n * k].reshape(4 * n, k).T).sum()
    else:
        stride = k if kernel.family == "dg2" else 2 * k  # 64 bytes, where rows need that
        lanes, a, rest = n, values[: m * stride].reshape(m, stride)[:, :k], values[m * stride :]
        one_step = 8 * (a @ from_vnni(rest, k, n, kernel.dtype)).sum()
    sub_groups = launch.groups * launch.group_size // lanes
    steps = made.flops / (sub_groups * 8 * 2 * m * n * k)

    first_group = after.view(accumulator_type(kernel.dtype)).reshape(launch.groups, -1)[0]
    total = first_group[-launch.group_size :][:lanes].sum(dtype=np.float64)
    starts = sum(range(8)) * m * n
    assert total - starts == pytest.approx(steps * one_step, rel=1e-4, abs=0.01)


@pytest.mark.parametrize("kernel", as_parameters(twins("peak_matrix", ["amx"])))
def test_amxs_probe_does_the_products_that_it_counts(kernel):
    made, before, after = run_probe(kernel)
    (m, n, k), values = kernel.tile, operands(before, kernel.dtype)
    steps = made.flops / (made.launches[0].groups * 2 * 2 * m * n * k)
    a, b = values[: m * k].reshape(m, k), from_vnni(values[m * k :], k, n, kernel.dtype)
    start, end = (
        each.view(accumulator_type(kernel.dtype))[2 * m * n : 4 * m * n].astype(np.float64)
        for each in (before, after)
    )
    np.testing.assert_allclose(end - start, np.tile(steps * (a @ b).ravel(), 2), atol=1e-3)


def test_amxs_loops_have_the_tiles_and_the_grid_of_its_probe():
    """Its rate depends on both, so a loop's share of the peak would otherwise mean nothing."""
    target = Target(recorded_device("spr"))
    made = plan(Choice(peak_kernel(target, "peak_matrix", "bf16")), Problem(1, 1, 1), target)
    (cell,) = (c for c in loop_cells(Sweep(target.model)) if c.name.startswith("throughput/bf16"))
    groups = made.launches[0].groups
    assert groups == target.device.compute_units * GROUPS_PER_UNIT["cpu"]
    assert made.scratch_bytes == groups * sum(
        cell.operands[name].count * cell.operands[name].bytes for name in "abc"
    )


@pytest.mark.skipif(not find_ocloc(), reason="needs ocloc")
@pytest.mark.parametrize("family", ["pvc", "dg2"])
def test_intels_compiler_adds_under_one_percent_to_a_probes_products(family):
    kernel = peak_kernel(Target(recorded_device(family)), "peak_matrix", "bf16")
    issued = inspect_kernel(kernel, ocloc.open_back_end(family))["loop_matrix_instructions"]
    uncounted = issued % 8  # a step has eight products
    assert uncounted < issued / 100
