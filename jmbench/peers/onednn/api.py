"""As much of oneDNN's C API as a matmul needs. The constants are those of its 3.x headers."""

import contextlib
import ctypes
import itertools
from collections.abc import Mapping, Sequence
from ctypes import byref, c_char_p, c_float, c_int, c_int64, c_size_t, c_uint, c_void_p
from typing import Any, assert_never

from jmbench.errors import UnsupportedError
from jmbench.problem import Epilogue

DATA_TYPES = {"fp16": 1, "bf16": 2, "fp32": 3, "tf32": 3, "int32": 4, "int8": 5}
ELTWISE_RELU, ELTWISE_GELU_TANH, ELTWISE_SWISH, ELTWISE_GELU_ERF = 32, 43, 44, 49
ARG_SRC, ARG_DST, ARG_WEIGHTS, ARG_BIAS, ARG_SCRATCHPAD = 1, 17, 33, 41, 80
QUERY_IMPL_INFO_STR, QUERY_WEIGHTS_MD, QUERY_SCRATCHPAD_MD = 8, 131, 136
FPMATH_MODE_STRICT, FPMATH_MODE_TF32 = 0, 4
ENGINE_CPU, STREAM_IN_ORDER, FORMAT_TAG_ANY, SCRATCHPAD_MODE_USER, SYCL_USM = 1, 1, 1, 1, 0
OUT_OF_MEMORY, UNIMPLEMENTED = 1, 3
RUNTIME_OMP, RUNTIME_SYCL = 2, 512
RUNTIMES = {1: "one thread", RUNTIME_OMP: "OpenMP", 4: "TBB", RUNTIME_SYCL: "SYCL"}

Handle = c_void_p
MAX_NDIMS = 12
Dims = c_int64 * MAX_NDIMS


class CallError(RuntimeError):
    """A call failed, and oneDNN does not say why."""


class Version(ctypes.Structure):
    _fields_ = (
        ("major", c_int),
        ("minor", c_int),
        ("patch", c_int),
        ("hash", c_char_p),
        ("cpu_runtime", c_uint),
        ("gpu_runtime", c_uint),
    )

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


class ExecArg(ctypes.Structure):
    _fields_ = (("arg", c_int), ("memory", c_void_p))


def version_of(library: ctypes.CDLL) -> Version:
    library.dnnl_version.restype = ctypes.POINTER(Version)
    version: Version = library.dnnl_version().contents
    return version


class Engine:
    """An engine and its stream: the CPU's, or a dpctl queue's. It owns the handles it makes."""

    def __init__(self, library: ctypes.CDLL, queue: Any = None) -> None:
        library.dnnl_primitive_desc_query_md.restype = Handle
        library.dnnl_memory_desc_get_size.restype = c_size_t
        self._library, self._queue = library, queue
        self._owned = contextlib.ExitStack()
        if queue is None:
            self._engine = self._create("engine", "engine_create", ENGINE_CPU, c_size_t(0))
            self._stream = self._create("stream", "stream_create", self._engine, STREAM_IN_ORDER)
        else:
            objects = (queue.sycl_device, queue.sycl_context, queue)
            device, context, queue = (Handle(each.addressof_ref()) for each in objects)
            self._engine = self._create("engine", "sycl_interop_engine_create", device, context)
            self._stream = self._create("stream", "sycl_interop_stream_create", self._engine, queue)

    def close(self) -> None:
        self._owned.close()

    def layout(self, dims: Sequence[int], dtype: str, strides: Sequence[int] | None) -> Handle:
        """A memory descriptor. With no strides, the primitive chooses the layout."""
        shape = (len(dims), Dims(*dims), DATA_TYPES[dtype])
        if not strides:
            return self._create(
                "memory_desc", "memory_desc_create_with_tag", *shape, FORMAT_TAG_ANY
            )
        function = "memory_desc_create_with_strides"
        return self._create("memory_desc", function, *shape, Dims(*strides))

    def size_of(self, layout: Handle) -> int:
        return int(self._library.dnnl_memory_desc_get_size(layout))

    def memory(self, layout: Handle, address: int) -> Handle:
        if self._queue is None:
            return self._create("memory", "memory_create", layout, self._engine, Handle(address))
        usm = (SYCL_USM, Handle(address))
        return self._create("memory", "sycl_interop_memory_create", layout, self._engine, *usm)

    def matmul(self, layouts: Sequence[Handle | None], epilogue: Epilogue, tf32: bool) -> Handle:
        """The descriptor of oneDNN's first choice for A, B, the bias and C in these layouts."""
        attributes = self._create("primitive_attr", "primitive_attr_create")
        self._call("primitive_attr_set_scratchpad_mode", attributes, SCRATCHPAD_MODE_USER)
        mode = FPMATH_MODE_TF32 if tf32 else FPMATH_MODE_STRICT
        self._call("primitive_attr_set_fpmath_mode", attributes, mode)
        if eltwise := _eltwise(epilogue):
            post_ops = self._create("post_ops", "post_ops_create")
            algorithm, alpha = eltwise
            self._call("post_ops_append_eltwise", post_ops, algorithm, c_float(alpha), c_float(0))
            self._call("primitive_attr_set_post_ops", attributes, post_ops)
        function = "matmul_primitive_desc_create"
        return self._create("primitive_desc", function, self._engine, *layouts, attributes)

    def reorder(self, source: Handle, target: Handle) -> Handle:
        ends = (source, self._engine, target, self._engine)
        return self._create("primitive_desc", "reorder_primitive_desc_create", *ends, None)

    def implementation(self, descriptor: Handle) -> str:
        name = c_char_p()
        self._call("primitive_desc_query", descriptor, QUERY_IMPL_INFO_STR, 0, byref(name))
        return (name.value or b"").decode()

    def chosen_layout(self, descriptor: Handle, query: int) -> Handle:
        return Handle(self._library.dnnl_primitive_desc_query_md(descriptor, query, 0))

    def bind(self, descriptor: Handle, memories: Mapping[int, Handle]) -> tuple[Any, ...]:
        """Compiles a primitive, and returns the call that `run` repeats."""
        primitive = self._create("primitive", "primitive_create", descriptor)
        table = (ExecArg * len(memories))(*(ExecArg(*each) for each in memories.items()))
        return primitive, self._stream, c_int(len(memories)), table

    def run(self, call: tuple[Any, ...], count: int) -> None:
        # The iterators are written in C, so no bytecode runs between one call and the next.
        statuses = itertools.starmap(
            self._library.dnnl_primitive_execute, itertools.repeat(call, count)
        )
        _require_success("primitive_execute", max(statuses))
        self._call("stream_wait", self._stream)

    def _create(self, kind: str, function: str, *arguments: Any) -> Handle:
        handle = Handle()
        self._call(function, byref(handle), *arguments)
        self._owned.callback(self._call, f"{kind}_destroy", handle)
        return handle

    def _call(self, function: str, *arguments: Any) -> None:
        _require_success(function, getattr(self._library, f"dnnl_{function}")(*arguments))


def _eltwise(epilogue: Epilogue) -> tuple[int, float] | None:
    """The algorithm of the post-op, and its alpha."""
    match epilogue:
        case Epilogue.NONE:
            return None
        case Epilogue.RELU:
            return ELTWISE_RELU, 0.0
        case Epilogue.GELU:
            return ELTWISE_GELU_TANH, 0.0
        case Epilogue.GELU_ERF:
            return ELTWISE_GELU_ERF, 0.0
        case Epilogue.SILU:
            return ELTWISE_SWISH, 1.0
        case _:
            assert_never(epilogue)


def _require_success(function: str, status: int) -> None:
    if status == OUT_OF_MEMORY:
        raise MemoryError(f"dnnl_{function} ran out")
    if status == UNIMPLEMENTED:
        raise UnsupportedError(f"oneDNN's {function} has no implementation for this")
    if status:
        raise CallError(f"dnnl_{function} returned status {status}")
