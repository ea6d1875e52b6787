"""cuBLASLt with its fused epilogue: the fastest algorithm that its heuristic offers.

B is a weight, so it is offered both ways round and with aligned rows. The library is column-major,
and is asked for the transposed product, B'A'.
"""

import ctypes
import statistics
from ctypes import byref, c_int, c_size_t, c_void_p
from dataclasses import dataclass

import numpy as np

from jmbench.backends.cuda import CudaBuffer
from jmbench.backends.cuda_graphs import GraphTimer
from jmbench.backends.device import Device
from jmbench.contender import (
    GUARD_BYTES,
    POISON,
    Array,
    Operands,
    Output,
    Sample,
    Terms,
    as_stored,
    between_guards,
)
from jmbench.dtypes import ELEMENT_BYTES, FORMATS, FP8_TYPES, numpy_type
from jmbench.errors import UnsupportedError
from jmbench.peers._cuda import cuda_backend
from jmbench.peers._peer import Peer
from jmbench.peers.cublaslt import api as lt
from jmbench.problem import Epilogue, Problem
from jmbench.workloads.gemm.sizes import operand_bytes

ALGORITHMS = 8  # for each layout of B, and in FP8 for each way of accumulating
WORKSPACE_BYTES = 64 << 20
ROW_ALIGNMENT = 16
SCALE_BYTES = 16  # a float, and padding that aligns the next
TRIAL_ROUNDS = 5
TRIAL_MS = 0.5  # what one candidate gets in a round
MOST_TRIAL_ITERATIONS = 20
GELU_BOUND = 2e-3  # it uses the hardware's approximate tanh
# Fast FP8 accumulation keeps 14 bits for all of K. Beyond this K it fails the check.
MOST_FAST_K = 8192


@dataclass
class Candidate:
    operation: lt.Descriptor
    b_layout: lt.Descriptor
    b: CudaBuffer
    heuristic: lt.Heuristic
    timer: GraphTimer


class CublasLt:
    def __init__(self, problem: Problem, device: Device) -> None:
        self._epilogue = lt.epilogue_flags(problem.activation, problem.bias)
        if problem.dtype == problem.b_format == "e5m2":
            raise UnsupportedError("cuBLASLt does not multiply e5m2 by e5m2")
        self._problem, self._backend = problem, cuda_backend(device)
        sizes, allocate = operand_bytes(problem), self._backend.allocate
        self._a, self._bias = allocate(sizes["a"]), allocate(max(sizes["bias"], 1))
        self._c, self._workspace = allocate(sizes["c"] + 2 * GUARD_BYTES), allocate(WORKSPACE_BYTES)
        self._scales = allocate(2 * SCALE_BYTES)
        self._handle = lt.Descriptor("")

        m, n, k = problem.m, problem.n, problem.k
        rows, columns = (k, m) if problem.layout[0] == "t" else (m, k)
        a_shape = (problem.a_batch, rows, columns)
        self._a_layout = lt.layout(problem.dtype, a_shape, columns, problem.batch)
        self._c_layout = lt.layout(problem.out_dtype, (problem.batch, m, n), n, problem.batch)
        self._b: dict[str, CudaBuffer] = {}
        may_be_fast = problem.dtype in FP8_TYPES and k <= MOST_FAST_K
        self._candidates = [
            candidate
            for letter in "tn"
            for fast_accum in ([False, True] if may_be_fast else [False])
            for candidate in self._candidates_for(letter, fast_accum)
        ]
        if not self._candidates:
            raise UnsupportedError("cuBLASLt has no algorithm for this problem")
        self._best: dict[bool, Candidate] = {}

    def prepare(self, operands: Operands) -> Terms:
        _write(self._a, as_stored(operands.a, self._problem.layout[0]))
        if operands.bias is not None:
            _write(self._bias, operands.bias)
        if operands.scales is not None:
            _write(self._scales, operands.scales.repeat(SCALE_BYTES // operands.scales.itemsize))
        for letter, buffer in self._b.items():
            stored = as_stored(operands.b, letter)
            padding = self._pitch(stored.shape[2]) - stored.shape[2]
            _write(buffer, np.pad(stored, ((0, 0), (0, 0), (0, padding))) if padding else stored)
        self._best.clear()  # the data's values change the power drawn, and so maybe the winner
        return Terms(
            note=f"cuBLASLt {lt.version()}, best of {len(self._candidates)} algorithms",
            activation_bound=GELU_BOUND if self._problem.activation == Epilogue.GELU else None,
        )

    def poison_output(self) -> None:
        self._c.fill(POISON)

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        if cold not in self._best:
            self._best[cold] = self._fastest(cold)
            self.poison_output()  # so that the check sees the winner's output alone
        return self._time(self._best[cold], iterations, cold)

    def output(self) -> Output:
        problem = self._problem
        shape = (problem.batch, problem.m, problem.n)
        return between_guards(self._c.read(), numpy_type(problem.out_dtype), shape)

    def close(self) -> None:
        vars(self).clear()

    def _pitch(self, columns: int) -> int:
        return columns + -columns % (ROW_ALIGNMENT // ELEMENT_BYTES[self._problem.dtype])

    def _candidates_for(self, b_letter: str, fast_accum: bool) -> list[Candidate]:
        problem = self._problem
        rows, columns = (problem.n, problem.k) if b_letter == "t" else (problem.k, problem.n)
        pitch = self._pitch(columns)
        b_shape = (problem.b_batch, rows, columns)
        b_layout = lt.layout(problem.b_format, b_shape, pitch, problem.batch)
        operation = self._operation(b_letter, fast_accum)
        preference = lt.Descriptor("MatmulPreference")
        preference.set(lt.MOST_WORKSPACE, c_size_t(WORKSPACE_BYTES))
        if ELEMENT_BYTES[problem.out_dtype] == 2:  # 16-bit partial sums would fail the check
            preference.set(lt.REDUCTIONS, c_int(lt.REDUCE_IN_COMPUTE_TYPE))
        found, count = (lt.Heuristic * ALGORITHMS)(), c_int()
        layouts = (b_layout, self._a_layout, self._c_layout, self._c_layout)
        question = (self._handle, operation, *layouts, preference, ALGORITHMS)
        try:
            lt.call("MatmulAlgoGetHeuristic", *question, found, byref(count))
        except UnsupportedError:
            return []
        size = problem.b_batch * rows * pitch * ELEMENT_BYTES[problem.dtype]
        if b_letter not in self._b:
            self._b[b_letter] = self._backend.allocate(size)
        b, timer = self._b[b_letter], self._backend.timer
        return [Candidate(operation, b_layout, b, each, timer()) for each in found[: count.value]]

    def _operation(self, b_letter: str, fast_accum: bool) -> lt.Descriptor:
        problem = self._problem
        accumulator = lt.TYPES[FORMATS[problem.dtype].accumulator]
        operation = lt.Descriptor("MatmulDesc", lt.compute_type(problem.dtype), accumulator)
        operation.set(lt.TRANSPOSE_FIRST, c_int(b_letter == "t"))
        operation.set(lt.TRANSPOSE_SECOND, c_int(problem.layout[0] == "t"))
        operation.set(lt.EPILOGUE, c_int(self._epilogue))
        if problem.bias:
            operation.set(lt.BIAS_POINTER, c_void_p(self._bias.address))
            operation.set(lt.BIAS_TYPE, c_int(accumulator))
        if problem.dtype in FP8_TYPES:
            operation.set(lt.SCALE_OF_FIRST, c_void_p(self._scales.address + SCALE_BYTES))
            operation.set(lt.SCALE_OF_SECOND, c_void_p(self._scales.address))
            operation.set(lt.FAST_ACCUM, ctypes.c_int8(fast_accum))
        return operation

    def _fastest(self, cold: bool) -> Candidate:
        """By the median of alternating rounds."""
        quickest_ms = min(self._time(candidate, 1, cold).ms for candidate in self._candidates)
        count = 1 if cold else min(max(round(TRIAL_MS / quickest_ms), 1), MOST_TRIAL_ITERATIONS)
        rounds = [
            [self._time(candidate, count, cold).ms for candidate in self._candidates]
            for _ in range(TRIAL_ROUNDS)
        ]
        medians = list(map(statistics.median, zip(*rounds, strict=True)))
        return self._candidates[medians.index(min(medians))]

    def _time(self, candidate: Candidate, iterations: int, cold: bool) -> Sample:
        scalar = c_int if self._problem.dtype == "int8" else ctypes.c_float
        c = (c_void_p(self._c.address + GUARD_BYTES), self._c_layout)
        arguments = (
            *(self._handle, candidate.operation, byref(scalar(1))),
            *(c_void_p(candidate.b.address), candidate.b_layout),
            *(c_void_p(self._a.address), self._a_layout),
            *(byref(scalar(0)), *c, *c, byref(candidate.heuristic)),
            *(c_void_p(self._workspace.address), c_size_t(WORKSPACE_BYTES)),
            c_void_p(int(self._backend.context.stream)),
        )
        return candidate.timer.sample(lambda: lt.call("Matmul", *arguments), iterations, cold)


def _write(buffer: CudaBuffer, values: Array) -> None:
    buffer.write(np.ascontiguousarray(values).reshape(-1).view(np.uint8))


PEERS = {
    "cublaslt": Peer(
        name="cublaslt",
        summary="cuBLASLt's fastest algorithm, with its fused epilogue",
        how_to_get="pip install nvidia-cublas",
        runs_on=lambda device: device.is_cuda,
        is_installed=lambda: lt.library() is not None,
        open=CublasLt,
        has_fp8=True,
    )
}
