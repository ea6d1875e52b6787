"""The host side and the compiled code of attention's NVIDIA kernels. They need no device."""

import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import extents

from jmbench.inspection.nvidia import open_back_end
from jmbench.inspection.survey import inspect_kernel
from jmbench.kernels.catalogue import all_kernels
from jmbench.kernels.families import recorded_device
from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.selection import choose
from jmbench.kernels.target import Target
from jmbench.problem import Problem

H100 = Target(recorded_device("sm_90"))
BUILT = {
    (kernel.name, kernel.dtype): kernel
    for kernel in all_kernels()
    if (kernel.family, kernel.op) == ("nvidia", "attention") and kernel.engine != "emulated"
}
HOPPER, REGISTERS, LOCAL = "attention_hopper", "attention_registers_ptx", "attention_local"
OWN = [(HOPPER, "bf16"), (HOPPER, "e4m3"), (REGISTERS, "bf16")]

pytestmark = pytest.mark.skipif(not BUILT.keys() >= set(OWN), reason="NVIDIA is not built")


def plan_of(name, dtype="bf16", shape=(4096, 4096, 64), batch=20, **fixed):
    problem = Problem(*shape, batch=batch, dtype=dtype, op="attention")
    return plan(Choice(BUILT[name, dtype], fixed=fixed), problem, H100)


@pytest.mark.parametrize(
    ("architecture", "dtype", "names"),
    [
        ("sm_90", "bf16", [HOPPER, REGISTERS, LOCAL]),
        ("sm_90", "e4m3", [HOPPER]),
        ("sm_80", "bf16", [REGISTERS, LOCAL]),
    ],
)
def test_defaults(architecture, dtype, names):
    card = dataclasses.replace(H100.device, architecture=f"nvidia_gpu_{architecture}")
    chosen = choose(Problem(512, 512, 64, dtype=dtype, op="attention"), Target(card))
    assert [choice.kernel.name for choice in chosen] == names


@pytest.mark.parametrize(("name", "dtype"), OWN)
def test_memory_grows_no_faster_than_the_length(name, dtype):
    short, long = (plan_of(name, dtype, (length, length, 64)) for length in (4096, 40960))
    assert long.scratch_bytes <= 10 * short.scratch_bytes
    assert long.weights_bytes == short.weights_bytes


@pytest.mark.parametrize(("name", "dtype"), OWN)
def test_other_head_sizes_and_uncountable_problems_are_refused(name, dtype):
    assert "64 or 128, not 80" in plan_of(name, dtype, (9, 9, 80)).refusal
    assert "31 bits" in plan_of(name, dtype, (2**31 - 1, 9, 64)).refusal
    assert "31 bits" in plan_of(name, dtype, (2**20, 9, 64), batch=2**20).refusal


def test_fp8_values_are_transposed_inside_the_timing():
    made = plan_of(HOPPER, "e4m3")
    assert not made.setup and "TransposeValues" in made.launches[0].entry


def test_the_fall_back_is_the_portable_kernel_and_says_so():
    usual, fallen = plan_of(REGISTERS), plan_of(REGISTERS, fall_back=1)
    assert ["Probe" in each.entry for each in usual.setup] == [True]
    assert "fall_back" not in usual.blocking and fallen.blocking["fall_back"] == 1
    assert [each.entry for each in fallen.launches] == [
        each.entry for each in plan_of(LOCAL).launches
    ]


@given(
    shape=st.tuples(extents(50000), extents(50000), st.sampled_from([64, 128])),
    batch=extents(300),
    dtype=st.sampled_from(["bf16", "e4m3"]),
)
def test_every_hopper_plan_keeps_to_the_hardware_limits(shape, batch, dtype):
    made = plan_of(HOPPER, dtype, shape, batch)
    launch = made.launches[-1]
    assert 1 <= launch.groups <= min(H100.device.compute_units, batch * -(-shape[0] // 64))
    assert launch.local_bytes <= H100.device.local_bytes
    assert made.blocking["wg_m"] <= (launch.group_size // 128 - 1) * 64
    for tensor in made.tensor_maps:
        assert tensor.box[0] * tensor.element_bytes == 128 and max(tensor.box) <= 256
        assert all(stride % 16 == 0 for stride in tensor.stride_bytes)


@pytest.mark.parametrize("head_size", [64, 128])
@pytest.mark.parametrize(("name", "dtype"), OWN)
def test_each_head_size_keeps_everything_in_registers(name, dtype, head_size):
    ptxas = open_back_end("nvidia")
    kernel, entry = BUILT[name, dtype], plan_of(name, dtype, (9, 9, head_size)).launches[-1].entry
    (code,) = [path for path in kernel.code_files if f".entry {entry}(" in path.read_text()]
    row = inspect_kernel(dataclasses.replace(kernel, code=code, entry=entry), ptxas)
    assert row["status"] == "passed" and row["matrix_instructions"], row
    assert (row["spill_bytes"], row["private_bytes"], row["calls"]) == (0, 0, 0), row
