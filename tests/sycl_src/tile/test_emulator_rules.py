"""Emulation must refuse what the hardware would get wrong without a word."""

import contextlib
import dataclasses
import shlex
import subprocess
from pathlib import Path

import pytest
from support import ROOT, kernel_named, target_of

from jmbench.backends.installed import build_info
from jmbench.errors import RuleViolationError
from jmbench.kernels.contender import KernelContender
from jmbench.kernels.planning import Choice
from jmbench.problem import Problem
from jmbench.workloads.gemm.data import exact_operands

HERE = Path(__file__).parent
# In the order of `Fault` in rule_breaker.cpp, from 1.
FAULTS = {
    "checked stride": "a checked access breaks the rule for row strides",
    "checked column": "a checked access breaks the rule for columns",
    "checked base": "not aligned",
    "checked height": "outside its buffer",
    "stride": "row stride is one the hardware cannot take",
    "alignment": "not aligned",
    "cut off": "row stride is one the hardware cannot take",
    "past the end": "outside its buffer",
    "prefetch past the end": "outside its buffer",
    "divergence": "different arguments: the address differs",
    "tile shape": "shape or type the hardware lacks",
}


@pytest.fixture(scope="module")
def run_with_fault(tmp_path_factory):
    build, library = build_info(), tmp_path_factory.mktemp("kernel") / "rule_breaker.so"
    if not Path(build["compiler"]).exists():
        pytest.skip("needs the compiler that built jmbench")
    flags = shlex.split(f"{build['flags']} {build['kernel_flags']} -fPIC -shared")
    source = ["-I", ROOT / "sycl_src", HERE / "rule_breaker.cpp"]
    subprocess.run([build["compiler"], *flags, *source, "-o", library], check=True)
    target, problem = target_of(emulate="pvc"), Problem(16, 16, 64)
    kernel = dataclasses.replace(kernel_named("pvc_blocked", target), library=library, index=0)

    def run(fault):
        contender = KernelContender(Choice(kernel, fixed={"fault": fault}), problem, target)
        with contextlib.closing(contender):
            contender.prepare(exact_operands(problem, seed=0))
            contender.sample(1)
            return contender.output()

    return run


def test_a_kernel_that_keeps_the_rules_is_let_through(run_with_fault):
    assert run_with_fault(0) is not None


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_rule_is_named(run_with_fault, fault):
    with pytest.raises(RuleViolationError, match=rf"rule_breaker\.cpp:\d+: .*{FAULTS[fault]}"):
        run_with_fault(1 + list(FAULTS).index(fault))
