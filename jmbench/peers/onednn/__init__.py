"""oneDNN's matmul through its C API: weights in the layout it prefers, bias and epilogue fused."""

import contextlib
import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from jmbench.backends import host
from jmbench.backends.device import Buffer, Device
from jmbench.backends.discovery import backend_for
from jmbench.backends.runtime import dpctl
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
from jmbench.dtypes import FORMATS, accumulator_type, numpy_type
from jmbench.errors import UnsupportedError
from jmbench.peers._host import HostBuffer, time_runs
from jmbench.peers._peer import Peer, is_cpu_or_intel_gpu, terms_note
from jmbench.peers.onednn import api, builds
from jmbench.problem import Problem

# Without one of these, oneDNN emulates bf16 more slowly than it runs fp32, and its int8 saturates.
NEEDED_FLAGS = {
    "bf16": {"avx512_bf16", "amx_bf16", "avx_ne_convert"},
    "int8": {"avx512_vnni", "avx_vnni", "amx_int8"},
}
OPENCL_HINT = "oneDNN builds some kernels with the GPU's OpenCL driver, so install intel-opencl-icd"


class OnednnMatmul:
    def __init__(self, problem: Problem, device: Device) -> None:
        self._problem, self._on_cpu = problem, device.kind == "cpu"
        library = builds.load(for_gpu=not self._on_cpu)
        version = api.version_of(library)
        runtime = version.cpu_runtime if self._on_cpu else version.gpu_runtime
        self._build = f"{version} ({api.RUNTIMES[runtime]})"
        self._allocate: Callable[[int], Buffer] = HostBuffer
        self._empty_caches, queue = host.empty_caches, None
        if runtime == api.RUNTIME_SYCL:
            backend: Any = backend_for(device)
            self._allocate, self._empty_caches = backend.allocate, backend.empty_caches
            queue = backend.queue
        # A library's handle also finds the symbols of whichever OpenMP it was linked to.
        self._openmp = library if runtime == api.RUNTIME_OMP else None
        if self._openmp:
            self._openmp.omp_set_num_threads(host.threads())
        self._engine = api.Engine(library, queue)
        self._buffers: dict[int, Buffer] = {}
        try:
            self._compile(self._choose_types())
        except BaseException as error:
            self.close()
            if isinstance(error, api.CallError) and _lacks_opencl_driver(device):
                raise UnsupportedError(f"{error}; {OPENCL_HINT}") from error
            raise

    def prepare(self, operands: Operands) -> Terms:
        problem, engine, inputs = self._problem, self._engine, numpy_type(self._dtype)
        _write(self._buffers[api.ARG_SRC], as_stored(operands.a, problem.layout[0]), inputs)
        if operands.bias is not None:
            _write(self._buffers[api.ARG_BIAS], operands.bias, accumulator_type(self._dtype))
        plain = self._allocate(engine.size_of(self._plain_b) + 2 * GUARD_BYTES)
        _write(plain, as_stored(operands.b, problem.layout[1]), inputs)
        source = engine.memory(self._plain_b, plain.address + GUARD_BYTES)
        pack = engine.bind(self._reorder, {api.ARG_SRC: source, api.ARG_DST: self._weights})
        pack_ms = self._time(pack, 1, cold=False).ms
        return Terms(pack_ms=pack_ms, jit_ms=self._jit_ms, note=self._note)

    def poison_output(self) -> None:
        self._buffers[api.ARG_DST].fill(POISON)

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        return self._time(self._call, iterations, cold)

    def output(self) -> Output:
        shape = (self._problem.batch, self._problem.m, self._problem.n)
        guarded = self._buffers[api.ARG_DST].read()
        return between_guards(guarded, numpy_type(self._out_dtype), shape)

    def close(self) -> None:
        self._engine.close()
        self._buffers.clear()

    def _time(self, call: tuple[Any, ...], iterations: int, cold: bool) -> Sample:
        run = functools.partial(self._engine.run, call)
        return time_runs(run, iterations, cold, self._empty_caches, self._openmp)

    def _choose_types(self) -> api.Handle:
        """The problem's own types if oneDNN has optimised code for them, and else fp32."""
        problem = self._problem
        choices = [(problem.dtype, problem.out_dtype)]
        if self._on_cpu:
            flags = NEEDED_FLAGS.get(problem.dtype)
            if problem.dtype == "tf32" or (flags and not flags & host.cpu_flags()):
                choices.clear()
            choices += [("fp32", problem.out_dtype), ("fp32", "fp32")]
        for self._dtype, self._out_dtype in dict.fromkeys(choices):
            layouts = self._layouts(library_chooses_b=True)
            with contextlib.suppress(UnsupportedError):
                matmul = self._engine.matmul(layouts, problem.activation, self._dtype == "tf32")
                if "ref" not in self._engine.implementation(matmul):
                    return matmul
        raise UnsupportedError("oneDNN has no optimised matmul for this problem on this device")

    def _layouts(self, library_chooses_b: bool) -> tuple[Any, ...]:
        """The memory descriptors of A, B, the bias and C."""
        problem = self._problem
        m, n, k, batch, a_batch = problem.m, problem.n, problem.k, problem.batch, problem.a_batch
        if problem.b_batch == 1 and problem.layout[0] == "n":
            m, batch, a_batch = batch * m, 1, 1  # one tall product is the easier problem
        first_axis = 0 if batch > 1 else 1

        def matrices(count: int, rows: int, columns: int, dtype: str, letter: str) -> api.Handle:
            strides = {"n": [rows * columns, columns, 1], "t": [rows * columns, 1, rows], "": []}
            dims = [count, rows, columns][first_axis:]
            return self._engine.layout(dims, dtype, strides[letter][first_axis:])

        b_letter = "" if library_chooses_b else problem.layout[1]
        bias_type = FORMATS[self._dtype].accumulator
        return (
            matrices(a_batch, m, k, self._dtype, problem.layout[0]),
            matrices(problem.b_batch, k, n, self._dtype, b_letter),
            matrices(1, 1, n, bias_type, "n") if problem.bias else None,
            matrices(batch, m, n, self._out_dtype, "n"),
        )

    def _compile(self, matmul: api.Handle) -> None:
        problem, engine = self._problem, self._engine
        a, self._plain_b, bias, c = self._layouts(library_chooses_b=False)
        layouts = {
            api.ARG_SRC: a,
            api.ARG_WEIGHTS: engine.chosen_layout(matmul, api.QUERY_WEIGHTS_MD),
            api.ARG_BIAS: bias,
            api.ARG_DST: c,
            api.ARG_SCRATCHPAD: engine.chosen_layout(matmul, api.QUERY_SCRATCHPAD_MD),
        }
        memories = {}
        for role, layout in layouts.items():
            if layout and (size := engine.size_of(layout)):
                buffer = self._buffers[role] = self._allocate(size + 2 * GUARD_BYTES)
                buffer.fill(POISON if role == api.ARG_DST else 0)
                memories[role] = engine.memory(layout, buffer.address + GUARD_BYTES)
        self._weights = memories[api.ARG_WEIGHTS]
        self._reorder = engine.reorder(self._plain_b, layouts[api.ARG_WEIGHTS])
        start = time.perf_counter()
        self._call = engine.bind(matmul, memories)
        self._jit_ms = (time.perf_counter() - start) * 1e3

        build = f"{engine.implementation(matmul)} in oneDNN {self._build}"
        self._note = terms_note(problem, self._dtype, self._out_dtype, build)


def _lacks_opencl_driver(device: Device) -> bool:
    return device.kind == "gpu" and not dpctl().get_devices(backend="opencl", device_type="gpu")


def _write(buffer: Buffer, contiguous: Array, dtype: Any) -> None:
    buffer.write(contiguous.astype(dtype, copy=False).reshape(-1).view(np.uint8), GUARD_BYTES)


PEERS = {
    "onednn": Peer(
        name="onednn",
        summary="libdnnl's matmul with packed weights and a fused epilogue",
        how_to_get="jmbench peers install onednn",
        runs_on=is_cpu_or_intel_gpu,
        is_installed=lambda: bool(builds.find()),
        open=OnednnMatmul,
        downloads=builds.DOWNLOADS,
        details=builds.describe,
    )
}
