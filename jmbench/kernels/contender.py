"""One of our kernels as a Contender: its buffers, its plan and its program."""

import dataclasses
import time

import numpy as np

from jmbench.backends import native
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
from jmbench.dtypes import numpy_type
from jmbench.errors import RuleViolationError, UnsupportedError
from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.target import Target
from jmbench.problem import Problem
from jmbench.workloads import workload_of

PIECE_BYTES = 256 << 10  # of a buffer, read back at once and compared while it is in the cache
DIRECT_NOTE = "launched from its SPIR-V, as the SYCL runtime has no tiles for this card"
BUFFER_NAMES = {"a": "A", "b": "B", "v": "V", "ends": "group ends", "weights": "packed weights"}


def breach_in(state: Buffer, family: str) -> str | None:
    """The rule that the emulator has reported in its state, which lies between guard bands."""
    if not state.read(GUARD_BYTES, 4).any():
        return None
    breach = native.describe_breach(state.read(GUARD_BYTES).tobytes(), family)
    return f"{family} hardware would not run this: {breach.decode(errors='replace')}"


class KernelContender:
    def __init__(
        self, choice: Choice, problem: Problem, target: Target, usm: str = "device"
    ) -> None:
        self._problem, self._target, self._usm = problem, target, usm
        self._kernel = choice.kernel
        self._inputs: dict[str, Array] = {}  # those that have not been read back yet
        self._load(choice)
        if (knob := choice.kernel.fall_back_knob) and "weights" in self._buffers:
            self._program.set_up()
            if self._first_word("weights"):
                self._load(dataclasses.replace(choice, fixed={**choice.fixed, knob: 1}))

    def _load(self, choice: Choice) -> None:
        problem, target = self._problem, self._target
        sizing = plan(choice, problem, target)
        if sizing.refusal:
            raise UnsupportedError(sizing.refusal)
        self._choice_note = choice.note
        self._blocking = choice.spell(sizing.blocking)
        self._workspace_bytes = sizing.weights_bytes + sizing.scratch_bytes
        backend = backend_for(target.device, self._usm)

        # Inputs have guard bands too: a kernel that reads past one meets NaN.
        sizes = workload_of(problem).operand_bytes(problem) | {"weights": sizing.weights_bytes}
        sizes |= {"scratch": sizing.scratch_bytes, "watch": native.EMULATOR_STATE_BYTES}
        self._buffers: dict[str, Buffer] = {}
        spans = {}
        for name, size in sizes.items():
            if size:
                buffer = self._buffers[name] = backend.allocate(size + 2 * GUARD_BYTES)
                buffer.fill(0 if name == "scratch" else POISON)
                spans[name] = (buffer.address + GUARD_BYTES, size)
        self._spans = spans
        if size := sizing.scratch_bytes:  # it starts as zeros, but its bands must show a zero too
            for offset in (0, GUARD_BYTES + size):
                self._buffers["scratch"].write(np.full(GUARD_BYTES, POISON, np.uint8), offset)
        self._write("watch", np.frombuffer(native.emulator_state(spans), np.uint8))

        start = time.perf_counter()
        self._program = backend.load(plan(choice, problem, target, spans), choice.kernel.code_files)
        self._jit_ms = (time.perf_counter() - start) * 1e3

    def prepare(self, operands: Operands) -> Terms:
        self._inputs = workload_of(self._problem).stored(self._problem, operands)
        for name, array in self._inputs.items():
            self._write(name, array)
        pack_ms = self._program.set_up()
        packs = "weights" in self._buffers and not self._kernel.fall_back_knob
        return Terms(
            pack_ms=pack_ms if packs else None,
            jit_ms=None if self._kernel.is_plain else self._jit_ms,  # its first call compiles
            workspace_bytes=self._workspace_bytes,
            blocking=self._blocking,
            note=self._note(),
        )

    def poison_output(self) -> None:
        self._buffers["c"].fill(POISON)

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        return self._program.sample(iterations, cold)

    def output(self) -> Output:
        if breach := breach_in(self._buffers["watch"], self._kernel.family):
            raise RuleViolationError(breach)
        problem = self._problem
        shape = workload_of(problem).output_shape(problem)
        output = between_guards(self._buffers["c"].read(), numpy_type(problem.out_dtype), shape)
        return Output(output.values, output.trespass or self._overrun() or self._changed_input())

    def close(self) -> None:
        self._buffers.clear()
        self._inputs = {}

    def _overrun(self) -> str | None:
        for name, (_, size) in self._spans.items():
            if name in ("c", "watch"):
                continue
            for offset in (0, GUARD_BYTES + size):
                if (self._buffers[name].read(offset, GUARD_BYTES) != POISON).any():
                    return f"wrote outside its {BUFFER_NAMES.get(name, name)} buffer"
        return None

    def _changed_input(self) -> str | None:
        """Once for each data set, as inputs may be large, and before a second launch undoes it."""
        inputs, self._inputs = self._inputs, {}
        for name, array in inputs.items():
            given = array.reshape(-1).view(np.uint8)
            for start in range(0, given.size, PIECE_BYTES):
                part = given[start : start + PIECE_BYTES]
                if (self._buffers[name].read(GUARD_BYTES + start, part.size) != part).any():
                    return f"changed its input {BUFFER_NAMES.get(name, name)}"
        return None

    def _note(self) -> str | None:
        dtype, kernel = self._problem.dtype, self._kernel
        is_converted = kernel.multiplies_as != dtype and not kernel.activations
        conversion = f"{dtype} is multiplied as {kernel.multiplies_as}" if is_converted else None
        route = DIRECT_NOTE if self._target.device.launches_directly else None
        return (
            "; ".join(filter(None, [kernel.caveat, conversion, self._choice_note, route])) or None
        )

    def _first_word(self, name: str) -> int:
        return int(self._buffers[name].read(GUARD_BYTES, 4).view(np.int32)[0])

    def _write(self, name: str, contiguous: Array) -> None:
        self._buffers[name].write(contiguous.reshape(-1).view(np.uint8), GUARD_BYTES)
