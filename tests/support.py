"""What several test files share."""

import contextlib
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import strategies as st

from jmbench.backends.discovery import find_devices
from jmbench.backends.installed import build_info
from jmbench.dtypes import out_dtypes_of
from jmbench.inspection import ocloc
from jmbench.inspection.survey import inspect_kernels
from jmbench.kernels.catalogue import all_kernels
from jmbench.kernels.contender import KernelContender
from jmbench.kernels.planning import Choice
from jmbench.kernels.selection import usable_kernels
from jmbench.kernels.target import Target
from jmbench.problem import BROADCASTS, EPILOGUES, LAYOUTS, Problem
from jmbench.runner.measuring.check import Checker
from jmbench.toolchain.intel_gpu import find_ocloc
from jmbench.workloads import workload_of

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-P", "-m", "jmbench"]
GPU_FAMILIES = ("pvc", "bmg", "dg2", "nvidia", "cdna")
needs_compiler = pytest.mark.skipif(
    not Path(build_info()["compiler"]).exists(), reason="needs the compiler that built jmbench"
)


def run_cli(*arguments, cwd=None, env=None):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=env, timeout=300)


def target_of(device="cpu", emulate=None):
    return Target(find_devices(device)[0], emulate)


def kernel_named(name, target, dtype="bf16"):
    (kernel,) = [k for k in usable_kernels(Problem(1, 1, 1, dtype=dtype), target) if k.name == name]
    return kernel


def twins(op="gemm", families=GPU_FAMILIES, low_bit=False, activations=""):
    """The emulated instances. Tests take theirs from here, so that a new one is run at once."""
    return [
        kernel
        for kernel in all_kernels()
        if kernel.is_emulated
        and (kernel.op, bool(kernel.weights), kernel.activations) == (op, low_bit, activations)
        and kernel.family in families
    ]


def as_parameters(kernels):
    return [pytest.param(k, id=f"{k.family}-{k.name}-{k.dtype}") for k in kernels]


def rows_of(family, *names):
    """What `inspect` finds. Only a tool that this machine lacks is a reason to skip."""
    if family in ocloc.DEVICES and not find_ocloc():
        pytest.skip("needs ocloc")
    if not any(kernel.family == family and not kernel.is_emulated for kernel in all_kernels()):
        pytest.skip(f"this build left {family} out")
    if family == "amx" and not Path(build_info()["compiler"]).exists():
        pytest.skip("needs the compiler that built jmbench")
    return inspect_kernels([family], names).rows


def extents(most):
    """The smallest sizes, powers of two give or take one, and anything between."""
    near = [2**power + step for power in range(3, 16) for step in (-1, 0, 1)]
    edges = [size for size in near if size <= most]
    return st.integers(1, min(10, most)) | st.sampled_from(edges or [most]) | st.integers(1, most)


@st.composite
def ragged_problems(draw, dtype="bf16", most=150):
    return Problem(
        *(draw(extents(most)) for _ in "mnk"),
        batch=draw(st.sampled_from([1, 1, 2, 3])),
        dtype=dtype,
        out_dtype=draw(st.sampled_from(out_dtypes_of(dtype))),
        layout=draw(st.sampled_from(LAYOUTS)),
        epilogue=draw(st.sampled_from(["none", "relu"] if dtype == "int8" else EPILOGUES)),
        bias=draw(st.booleans()),
        broadcast=draw(st.sampled_from(BROADCASTS)),
    )


@st.composite
def masked_problems(draw, queries, keys, head_sizes, dtype="bf16"):
    """Attention with any mask, scale and sharing of heads that leaves each query a key."""
    m, n = draw(queries), draw(keys)
    mask = draw(st.sampled_from(["none", "start", "end"]))
    window = None if mask == "none" else draw(st.none() | extents(n + 5))
    if mask == "end" or window:
        m = min(m, n if mask == "end" else n + window - 1)
    kv_heads, sharing = draw(st.integers(1, 2)), draw(st.sampled_from([1, 2, 3, 8]))
    return Problem(
        m,
        n,
        draw(head_sizes),
        batch=draw(st.integers(1, 2)) * kv_heads * sharing,
        dtype=dtype,
        op="attention",
        heads=kv_heads * sharing,
        kv_heads=kv_heads,
        causal=mask != "none",
        causal_end=mask == "end",
        window=window,
        scale=draw(st.sampled_from([None, 0.02, 0.25])),
    )


def assert_passes(contender, problem):
    """The runner's own check, on both data sets, in this process."""
    workload = workload_of(problem)
    with contextlib.closing(contender):
        for make, exact in ((workload.exact_operands, True), (workload.real_operands, False)):
            operands = make(problem, 0)
            terms = contender.prepare(operands)
            contender.poison_output()
            contender.sample(1)
            checker = Checker(problem, operands, exact)
            assert checker.judge(contender.output(), terms.activation_bound).failure is None


def assert_kernel_passes(name, problem, target, blocking=None):
    (kernel,) = [k for k in usable_kernels(problem, target) if k.name == name]
    choice = Choice(kernel, fixed=blocking or {})
    assert_passes(KernelContender(choice, problem, target), problem)
