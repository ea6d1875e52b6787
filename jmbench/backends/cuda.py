"""Executes plans on an NVIDIA card. The driver compiles their PTX; no SYCL runtime takes part."""

import ctypes
import functools
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jmbench.backends import native
from jmbench.backends.cuda_devices import Monitor, list_devices, ordinal_of
from jmbench.backends.cuda_driver import Context, CudaError, call, driver
from jmbench.backends.cuda_graphs import Graph, GraphTimer
from jmbench.backends.device import Device
from jmbench.contender import Array, Sample

__all__ = ["CudaBackend", "list_devices"]

TENSOR_MAP_BYTES = 128


class CudaBuffer:
    def __init__(self, context: Context, size: int) -> None:
        self._context, self._size = context, size
        self.address = int(context.call("cuMemAlloc", size))
        weakref.finalize(self, context.release, "cuMemFree", self.address)

    def write(self, data: Array, offset: int = 0) -> None:
        target = self.address + offset
        self._context.finish("cuMemcpyHtoDAsync", target, data.ctypes.data, data.nbytes)

    def read(self, offset: int = 0, size: int | None = None) -> Array:
        data = np.empty(self._size - offset if size is None else size, np.uint8)
        source = self.address + offset
        self._context.finish("cuMemcpyDtoHAsync", data.ctypes.data, source, data.nbytes)
        return data

    def fill(self, byte: int) -> None:
        self._context.finish("cuMemsetD8Async", self.address, byte, self._size)


class CudaLaunch:
    """An entry takes the bytes of its Args, and where its local memory starts."""

    def __init__(self, launch: "native.Launch", function: Any, stream: Any) -> None:
        cuda = driver()
        self._function = function
        self._values = (ctypes.create_string_buffer(launch.args), ctypes.c_uint32(0))
        self._parameters = (ctypes.c_void_p * 2)(*map(ctypes.addressof, self._values))

        attributes = []
        if launch.cluster > 1:
            attributes.append(_launch_attribute("CLUSTER_DIMENSION"))
            extent = attributes[-1].value.clusterDim
            extent.x, extent.y, extent.z = launch.cluster, 1, 1
        if launch.starts_early:
            attributes.append(_launch_attribute("PROGRAMMATIC_STREAM_SERIALIZATION"))
            attributes[-1].value.programmaticStreamSerializationAllowed = 1
        config = self._config = cuda.CUlaunchConfig()
        config.gridDimX, config.gridDimY, config.gridDimZ = launch.groups, 1, 1
        config.blockDimX, config.blockDimY, config.blockDimZ = launch.group_size, 1, 1
        config.sharedMemBytes, config.hStream = launch.local_bytes, stream
        config.attrs, config.numAttrs = attributes, len(attributes)

    def __call__(self) -> None:
        call(
            "cuLaunchKernelEx", self._config, self._function, ctypes.addressof(self._parameters), 0
        )


class CudaProgram:
    def __init__(
        self, backend: "CudaBackend", plan: "native.Plan", code_files: Sequence[Path]
    ) -> None:
        def bind(launch: "native.Launch") -> CudaLaunch:
            function = backend.function(launch.entry, tuple(code_files))
            return CudaLaunch(launch, function, backend.context.stream)

        self._context, self._timer = backend.context, backend.timer()
        self._setup = list(map(bind, plan.setup))
        self._launches = list(map(bind, plan.launches))
        for description in plan.tensor_maps:
            encoded = _encode_tensor_map(description)
            self._context.finish(
                "cuMemcpyHtoDAsync", description.target, encoded.getPtr(), TENSOR_MAP_BYTES
            )

    def set_up(self) -> float:
        return Graph(self._context, [], list(self._setup)).run().ms if self._setup else 0.0

    def sample(self, iterations: int, cold: bool) -> Sample:
        return self._timer.sample(self._enqueue, iterations, cold)

    def _enqueue(self) -> None:
        for launch in self._launches:
            launch()


class CudaBackend:
    def __init__(self, device: Device) -> None:
        self._device = device
        self.context = Context(ordinal_of(device))
        self._monitor = Monitor(ordinal_of(device))
        self._functions: dict[tuple[str, tuple[Path, ...]], Any] = {}
        self._flush_bytes = 4 * device.cache_bytes

    def allocate(self, size: int) -> CudaBuffer:
        return CudaBuffer(self.context, size)

    def load(self, plan: "native.Plan", code_files: Sequence[Path]) -> CudaProgram:
        return CudaProgram(self, plan, code_files)

    def conditions(self) -> tuple[float | None, str | None]:
        return self._monitor.conditions()

    def timer(self) -> GraphTimer:
        return GraphTimer(self.context, self._empty_caches)

    def function(self, entry: str, code_files: tuple[Path, ...]) -> Any:
        if (entry, code_files) not in self._functions:
            texts = (path.read_bytes() for path in code_files)
            ptx = next((text for text in texts if f".entry {entry}(".encode() in text), None)
            if ptx is None:
                raise CudaError(f"the build left no PTX for {entry}")
            module = self.context.call("cuModuleLoadData", ptx + b"\0")
            function = call("cuModuleGetFunction", module, entry.encode())
            limit = driver().CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            call("cuFuncSetAttribute", function, limit, self._device.local_bytes)
            self._functions[entry, code_files] = function
        return self._functions[entry, code_files]

    @functools.cached_property
    def _flush_buffer(self) -> CudaBuffer:
        return self.allocate(self._flush_bytes)

    def _empty_caches(self) -> None:
        call(
            "cuMemsetD8Async", self._flush_buffer.address, 1, self._flush_bytes, self.context.stream
        )


def _launch_attribute(name: str) -> Any:
    attribute = driver().CUlaunchAttribute()
    attribute.id = getattr(driver().CUlaunchAttributeID, f"CU_LAUNCH_ATTRIBUTE_{name}")
    return attribute


def _encode_tensor_map(description: "native.TensorMap") -> Any:
    cuda, bits = driver(), 8 * description.element_bytes
    return call(
        "cuTensorMapEncodeTiled",
        getattr(cuda.CUtensorMapDataType, f"CU_TENSOR_MAP_DATA_TYPE_UINT{bits}"),
        len(description.extents),
        description.source,
        list(map(cuda.cuuint64_t, description.extents)),
        list(map(cuda.cuuint64_t, description.stride_bytes)),
        list(map(cuda.cuuint32_t, description.box)),
        [cuda.cuuint32_t(1) for _ in description.box],
        cuda.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
        cuda.CUtensorMapSwizzle.CU_TENSOR_MAP_SWIZZLE_128B,
        cuda.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
        cuda.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
    )
