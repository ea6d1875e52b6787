"""Runs cells in a worker: loads each one, checks what it writes, and times it if it is a loop."""

import math
import statistics
from collections.abc import Mapping
from typing import Any

import numpy as np

from jmbench.backends import native
from jmbench.backends.device import Buffer, Program
from jmbench.backends.discovery import backend_for
from jmbench.conformance import reference
from jmbench.conformance.case import CellCase, CellJob
from jmbench.conformance.cells import PADDING
from jmbench.contender import GUARD_BYTES, POISON, Array, Sample, between_guards
from jmbench.errors import UnsupportedError
from jmbench.kernels.contender import breach_in
from jmbench.kernels.peaks import peak_kernel
from jmbench.kernels.planning import Choice, plan
from jmbench.problem import Problem
from jmbench.record import Engine, Record, Status
from jmbench.runner.measuring.ceilings import Probes
from jmbench.runner.measuring.job_timing import clock_of
from jmbench.runner.measuring.statistics import StopRule, summarise
from jmbench.runner.measuring.timer import Stopwatch, Timer
from jmbench.runner.measuring.worker import Reporter

BUFFERS = {"a": "a", "b": "b", "c": "bias", "d": "c", "e": "v"}  # each operand's, in a plan
GROUPS_PER_UNIT = {"cpu": 32, "gpu": 2}  # of a loop that fills the device, as for the peak
SIGNS_AND_MANTISSAS, ONE_HALF = 0x80FF80FF, 0x3F003F00  # the noise of the peak's probes


class Launched:
    """A cell with its buffers."""

    def __init__(self, case: CellCase) -> None:
        self._case, cell, device = case, case.cell, case.target.device
        self._backend = backend_for(device)
        self._inputs = reference.inputs_of(cell, case.seed)
        fills_device = cell.is_timed and cell.operation != "latency"
        per_unit = GROUPS_PER_UNIT[case.target.model.kind]
        self.groups = device.compute_units * per_unit if fills_device else 1
        self._buffers: dict[str, Buffer] = {}
        self._spans: dict[str, tuple[int, int]] = {}
        for name, tiles in self._inputs.items():
            operand = cell.operands[name]
            self._place(BUFFERS[name], operand.images(tiles).astype(operand.dtype))

    def load(self, numbers: Mapping[str, int]) -> Program:
        """With an output that is all padding."""
        case, cell, d = self._case, self._case.cell, self._case.cell.operands["d"]
        assert case.kernel is not None
        copies = self.groups * cell.sub_groups if cell.is_timed else 1
        self._place("c", np.full(copies * d.count * d.size, PADDING, d.dtype))
        if case.target.emulate:
            self._place("watch", np.frombuffer(native.emulator_state(self._spans), np.uint8))
        knobs = {f"number{index}": value for index, value in enumerate(numbers.values())}
        knobs |= {"groups": self.groups, "group_size": cell.lanes * cell.sub_groups}
        choice = Choice(case.kernel, fixed=knobs | {"local_bytes": cell.local_bytes})
        planned = plan(choice, Problem(1, 1, 1), case.target, self._spans)
        return self._backend.load(planned, case.kernel.code_files)

    def fault(self, numbers: Mapping[str, int]) -> str | None:
        cell, family = self._case.cell, self._case.target.emulate
        if family and (breach := breach_in(self._buffers["watch"], family)):
            return breach
        d = cell.operands["d"]
        output = between_guards(self._buffers["c"].read(), d.dtype, (-1,))
        expected = reference.expected_of(cell, self._inputs, numbers)
        return output.trespass or reference.first_difference(d, output.values, expected)

    def load_noise(self) -> None:
        """Into A and B, for the timing: the speed of a matrix unit can depend on its data."""
        random = np.random.default_rng(self._case.seed)
        for name in ("a", "b"):
            words = random.integers(2**32, size=self._spans[name][1] // 4, dtype=np.uint32)
            noise = words & SIGNS_AND_MANTISSAS | ONE_HALF
            self._buffers[name].write(noise.view(np.uint8), GUARD_BYTES)

    def _place(self, name: str, values: Array) -> None:
        buffer = self._buffers[name] = self._backend.allocate(values.nbytes + 2 * GUARD_BYTES)
        buffer.fill(POISON)
        buffer.write(values.reshape(-1).view(np.uint8), GUARD_BYTES)
        self._spans[name] = (buffer.address + GUARD_BYTES, values.nbytes)


class CellRunner:
    def __init__(self, job: CellJob, reporter: Reporter) -> None:
        self._job, self._reporter = job, reporter
        self._probes = Probes(reporter.calling, job.lost_probes)

    def run(self) -> None:
        for index, case in enumerate(self._job.cases):
            self._reporter.finished(index, self._run(index, case))

    def _run(self, index: int, case: CellCase) -> Record:
        cell, launched = case.cell, Launched(case)
        is_timed = cell.is_timed and not case.target.emulate
        exact = reference.exact_numbers(cell)
        for numbers in [exact, cell.numbers] if is_timed else [exact]:
            try:
                with self._reporter.calling(index, compiles=True):
                    program = launched.load(numbers)
            except UnsupportedError as error:
                return case.record(Status.SKIPPED, reason=str(error))
            except RuntimeError as error:
                return case.record(Status.FAILED, reason=f"the driver cannot build it\n{error}")
            with self._reporter.calling(index):
                program.sample(1, False)
            is_exact = numbers is exact or not reference.has_narrow_sums(cell)
            if is_exact and (fault := launched.fault(numbers)):
                return case.record(Status.FAILED, reason=fault)

        if is_timed and cell.multiplies:
            launched.load_noise()

        def sample(iterations: int) -> Sample:
            with self._reporter.calling(index):
                return program.sample(iterations, False)

        pool = "sycl" if case.target.device.kind == "cpu" else None
        figures = self._time(case, Stopwatch(sample, pool), launched.groups) if is_timed else {}
        return case.record(Status.PASSED, **figures)

    def _time(self, case: CellCase, stopwatch: Stopwatch, groups: int) -> dict[str, Any]:
        """In the same rounds as the peak of the same instruction, where it has a probe."""
        cell, options = case.cell, self._job.options
        kernel = None
        if cell.multiplies:
            dtype = cell.operands["a"].type.replace("uint", "int")
            kernel = peak_kernel(case.target, "peak_matrix", dtype, Engine.JOINT_MATRIX)
        opened = self._probes.open(kernel, case.target) if kernel else None
        peaks = [Stopwatch(opened[1], stopwatch.thread_pool, is_reference=True)] if opened else []
        timer = Timer(StopRule(options.min_time), options.iterations)
        for each in (*peaks, stopwatch):
            timer.warm_up(each)
        timer.measure([*peaks, stopwatch])

        figures = summarise([stopwatch.samples_ms])
        figures |= {"clock": clock_of(stopwatch), "iterations": stopwatch.iterations}
        ms = figures["ms_per_iteration"]
        steps = groups * cell.sub_groups * cell.numbers["steps"]
        calls = steps * cell.operands["c"].count if cell.multiplies else steps
        mads = calls * (2 if cell.between else 1)
        if cell.subject:
            figures["gbps"] = calls * cell.operands[cell.subject].bytes / ms / 1e6
        if cell.operation == "latency":
            figures["latency_ns"] = ms * 1e6 / mads
        elif cell.multiplies:
            figures["tflops"] = 2 * math.prod(cell.shape) * mads / ms / 1e9
            if opened:
                peak_ms = statistics.median(peaks[0].samples_ms)
                figures["peak_tflops"] = opened[0].flops / peak_ms / 1e9
        return figures
