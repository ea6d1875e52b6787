"""oneMKL's packed GEMM: B is packed once, and the epilogue is a second pass."""

import time
from ctypes import c_float, c_int, c_size_t, c_void_p

import numpy as np

from jmbench.backends import host
from jmbench.backends.device import Device
from jmbench.contender import Array, Operands, Output, Sample, Terms, as_stored
from jmbench.dtypes import numpy_type
from jmbench.errors import UnsupportedError
from jmbench.peers._host import GuardedArray, HostBuffer, fastest_input_type, time_calls
from jmbench.peers._peer import Peer, is_cpu, terms_note
from jmbench.peers._second_pass import SecondPass
from jmbench.peers.onemkl import library
from jmbench.problem import MAX_EXTENT, Problem

ROUTINES = {"bf16": "cblas_gemm_bf16bf16f32", "fp16": "cblas_gemm_f16f16f32", "fp32": "cblas_sgemm"}
# These numbers are those of mkl_cblas.h.
ROW_MAJOR, PACKED, B_MATRIX = 101, 151, 162
TRANSPOSE = {"n": 111, "t": 112}


class PackedGemm:
    def __init__(self, problem: Problem, device: Device) -> None:
        if problem.dtype == "int8":
            raise UnsupportedError("oneMKL has no product of two signed int8 matrices")
        # A batch that shares B is one tall product, if the rows of its As follow each other.
        rows = problem.batch * problem.m
        is_one_product = problem.b_batch == 1 and problem.layout[0] == "n" and rows <= MAX_EXTENT
        if problem.batch > 1 and not is_one_product:
            raise UnsupportedError("oneMKL's packed GEMM takes no batch")
        self._problem, self._dtype = problem, fastest_input_type(problem.dtype)
        self._c = GuardedArray((problem.batch, problem.m, problem.n), np.float32)
        self._second_pass = SecondPass(problem, self._c.values)

        folder = library.find()
        assert folder is not None
        mkl, self._openmp = library.load(folder)
        mkl.MKL_Set_Num_Threads(host.threads())
        self._version = library.version_of(mkl)
        routine = ROUTINES[self._dtype]
        self._pack, self._multiply = mkl[f"{routine}_pack"], mkl[f"{routine}_compute"]
        packed_bytes = mkl[f"{routine}_pack_get_size"]
        packed_bytes.restype = c_size_t
        self._extents = (rows, problem.n, problem.k)
        self._packed_b = HostBuffer(packed_bytes(B_MATRIX, *self._extents))

    def prepare(self, operands: Operands) -> Terms:
        problem = self._problem
        a_letter, b_letter = problem.layout[0], problem.layout[1]
        self._a, self._bias = self._stored(operands.a, a_letter), operands.bias
        b, packed_b = self._stored(operands.b, b_letter), c_void_p(self._packed_b.address)
        # sgemm takes alpha when it packs, and the 16-bit routines take it when they multiply.
        alpha, beta = c_float(1), c_float(0)
        pack_alpha, multiply_alpha = ([alpha], []) if self._dtype == "fp32" else ([], [alpha])

        which = (ROW_MAJOR, B_MATRIX, TRANSPOSE[b_letter])
        start = time.perf_counter()
        self._pack(*which, *self._extents, *pack_alpha, *_pointer_and_stride(b), packed_b)
        pack_ms = (time.perf_counter() - start) * 1e3

        self._arguments = (
            *(ROW_MAJOR, TRANSPOSE[a_letter], PACKED),
            *self._extents,
            *multiply_alpha,
            *_pointer_and_stride(self._a),
            *(packed_b, b.shape[-1]),
            beta,
            *_pointer_and_stride(self._c.values),
        )
        build = f"{ROUTINES[self._dtype]}_compute in oneMKL {self._version}"
        note = terms_note(problem, self._dtype, "fp32", *self._second_pass.notes, build)
        return Terms(pack_ms=pack_ms, note=note)

    def poison_output(self) -> None:
        self._c.poison()

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        return time_calls(self._compute, iterations, cold, self._openmp)

    def output(self) -> Output:
        return self._c.output()

    def close(self) -> None:
        self._second_pass.close()

    def _compute(self) -> None:
        self._multiply(*self._arguments)
        self._second_pass.run(self._bias)

    def _stored(self, operand: Array, layout_letter: str) -> Array:
        """A copy that is aligned, and on huge pages, as our kernels' operands are."""
        values, element = as_stored(operand, layout_letter), numpy_type(self._dtype)
        copy = HostBuffer(values.size * element.itemsize).bytes.view(element).reshape(values.shape)
        copy[...] = values.astype(element, copy=False)
        return copy


def _pointer_and_stride(matrix: Array) -> tuple[c_void_p, c_int]:
    return c_void_p(matrix.ctypes.data), c_int(matrix.shape[-1])


PEERS = {
    "onemkl": Peer(
        name="onemkl",
        summary="oneMKL's GEMM with packed weights, and the epilogue as a second pass",
        how_to_get="jmbench peers install onemkl",
        runs_on=is_cpu,
        is_installed=lambda: library.find() is not None,
        open=PackedGemm,
        downloads=(library.DOWNLOAD,),
        details=library.describe,
    )
}
