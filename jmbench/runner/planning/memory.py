"""Estimates what cases will allocate, so that one that cannot fit is refused before it starts."""

import collections
import dataclasses
import functools

from jmbench.backends import host
from jmbench.backends.device import Device
from jmbench.dtypes import ELEMENT_BYTES
from jmbench.errors import UnsupportedError
from jmbench.kernels.planning import sizing
from jmbench.problem import Problem
from jmbench.runner.case import Case
from jmbench.workloads import kept_bytes, workload_of

WORKER_BYTES = 384 << 20  # Python, the SYCL runtime with its compiler, and the check's pieces

# Read once: the estimate should not move while a sweep is being listed.
_host_memory = functools.cache(host.available_memory)


def require_room_for_operands(problem: Problem, device: Device) -> None:
    """Comes before planning, whose 64-bit sizes an absurd problem would overflow."""
    sizes = list(workload_of(problem).operand_bytes(problem).values())
    if shortage := _shortage(problem, device, sizes, sum(sizes), _harness_bytes(problem)):
        raise UnsupportedError(shortage)


def fit(cases: list[Case]) -> list[Case]:
    """Skips each case that does not fit beside those before it: a job holds them all at once."""
    on_device, on_host, fitted = 0, 0, []
    problems: collections.Counter[Problem] = collections.Counter()
    for case in cases:
        if not case.skip_reason:
            sizes = _buffer_sizes(case)
            if case.cache == "cold" and not problems:
                sizes.append(case.target.device.cache_flush_bytes)
            # A problem's first case brings its data, and the second a reference for all to share.
            brought = {0: _harness_bytes(case.problem), 1: kept_bytes(case.problem)}
            harness = on_host + brought.get(problems[case.problem], 0)
            total = on_device + sum(sizes)
            if shortage := _shortage(case.problem, case.target.device, sizes, total, harness):
                case = dataclasses.replace(case, skip_reason=shortage)
            else:
                on_device, on_host = total, harness
                problems[case.problem] += 1
        fitted.append(case)
    return fitted


def _buffer_sizes(case: Case) -> list[int]:
    problem = case.problem
    if case.peer and problem.is_low_bit:
        problem = dataclasses.replace(problem, dtype="bf16", weights=None, activations=None)
    sizes = workload_of(problem).operand_bytes(problem)
    if case.choice:
        planned = sizing(case.choice, problem, case.target)
        return [*sizes.values(), planned.weights_bytes, planned.scratch_bytes]
    widened = ELEMENT_BYTES["fp32"] // ELEMENT_BYTES[problem.dtype]  # a peer may keep fp32 copies
    return [sizes["a"] * widened, sizes["b"] * widened, sizes["b"], sizes["c"]]


def _harness_bytes(problem: Problem) -> int:
    """The host's copy of the operands and of one output, and what the reference needs."""
    workload = workload_of(problem)
    return sum(workload.operand_bytes(problem).values()) + workload.reference_bytes(problem)


def _shortage(
    problem: Problem, device: Device, buffers: list[int], on_device: int, on_host: int
) -> str | None:
    if device.kind == "cpu":
        on_host += on_device
    limits = (
        (on_host + WORKER_BYTES, _host_memory(), "of memory, and this machine has {} free"),
        (on_device, device.memory_bytes, "of device memory, and the device has {}"),
        (max(buffers), device.max_allocation_bytes, "in one allocation, and the device allows {}"),
    )
    for needed, limit, wording in limits:
        if limit and needed > limit:
            return f"{problem.shape} needs {_gib(needed)} {wording.format(_gib(limit))}"
    return None


def _gib(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB"
