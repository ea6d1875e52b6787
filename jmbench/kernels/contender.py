"""One of our kernels as a Contender: its buffers, its plan and its program."""

import dataclasses
import time

import numpy as np

from jmbench.backends import runtime
from jmbench.backends.device import Buffer
from jmbench.backends.discovery import backend_for
from jmbench.contender import (
    GUARD_BYTES,
    POISON,
    Array,
    Operands,
    Output,
    Sample,
    Terms,
    between_guards,
)
from jmbench.dtypes import FP8_TYPES, numpy_type
from jmbench.errors import RuleViolationError, UnsupportedError
from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.target import Target
from jmbench.problem import Problem
from jmbench.workloads import workload_of

# A kernel with this knob probes the device in its set-up. The first word of its weights then says
# whether it must be planned again, with the knob at 1.
FALL_BACK = "fall_back"


class KernelContender:
    def __init__(
        self, choice: Choice, problem: Problem, target: Target, usm: str = "device"
    ) -> None:
        self._problem, self._target, self._usm = problem, target, usm
        self._kernel = choice.kernel
        self._load(choice)
        if FALL_BACK in choice.kernel.knobs and "weights" in self._buffers:
            self._program.set_up()
            if self._first_word("weights"):
                self._load(dataclasses.replace(choice, fixed={**choice.fixed, FALL_BACK: 1}))

    def _load(self, choice: Choice) -> None:
        problem, target = self._problem, self._target
        sizing = plan(choice, problem, target)
        if sizing.refusal:
            raise UnsupportedError(sizing.refusal)
        self._blocking = choice.spell(sizing.blocking)
        self._workspace_bytes = sizing.weights_bytes + sizing.scratch_bytes
        backend = backend_for(target.device, self._usm)

        # Inputs have guard bands too: a kernel that reads past one meets NaN.
        sizes = workload_of(problem).operand_bytes(problem) | {"weights": sizing.weights_bytes}
        sizes |= {"scratch": sizing.scratch_bytes, "watch": runtime.native().WATCH_BYTES}
        self._buffers: dict[str, Buffer] = {}
        spans = {}
        for name, size in sizes.items():
            if size:
                buffer = self._buffers[name] = backend.allocate(size + 2 * GUARD_BYTES)
                buffer.fill(0 if name == "scratch" else POISON)
                spans[name] = (buffer.address + GUARD_BYTES, size)
        self._write("watch", np.frombuffer(runtime.native().watch_bytes(spans), np.uint8))

        start = time.perf_counter()
        self._program = backend.load(plan(choice, problem, target, spans), choice.kernel.code_files)
        self._jit_ms = (time.perf_counter() - start) * 1e3

    def prepare(self, operands: Operands) -> Terms:
        for name, array in workload_of(self._problem).stored(self._problem, operands).items():
            self._write(name, array)
        pack_ms = self._program.set_up()
        packs = "weights" in self._buffers and FALL_BACK not in self._kernel.knobs
        return Terms(
            pack_ms=pack_ms if packs else None,
            jit_ms=self._jit_ms,
            workspace_bytes=self._workspace_bytes,
            blocking=self._blocking,
            note=self._note(),
        )

    def poison_output(self) -> None:
        self._buffers["c"].fill(POISON)

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        return self._program.sample(iterations, cold)

    def output(self) -> Output:
        if word := self._first_word("watch"):
            rule = runtime.native().describe_violation(word)
            raise RuleViolationError(f"{self._kernel.family} hardware would not run this: {rule}")
        problem = self._problem
        shape = workload_of(problem).output_shape(problem)
        return between_guards(self._buffers["c"].read(), numpy_type(problem.out_dtype), shape)

    def close(self) -> None:
        self._buffers.clear()

    def _note(self) -> str | None:
        dtype, kernel = self._problem.dtype, self._kernel
        if dtype in FP8_TYPES and kernel.engine == "native":
            return "sums keep 14 bits"
        if dtype in FP8_TYPES and kernel.tile:
            return f"{dtype} is multiplied as bf16"
        return f"{dtype} is multiplied as {kernel.dtype}" if kernel.dtype != dtype else None

    def _first_word(self, name: str) -> int:
        return int(self._buffers[name].read()[GUARD_BYTES:][:4].view(np.int32)[0])

    def _write(self, name: str, contiguous: Array) -> None:
        self._buffers[name].write(contiguous.reshape(-1).view(np.uint8), GUARD_BYTES)
