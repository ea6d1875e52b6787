"""NVIDIA's driver, through cuda-bindings, with its errors raised."""

import functools
import warnings
from typing import Any

from jmbench.errors import JmbenchError, UnavailableError

OLDEST_DRIVER = 12000  # as cuDriverGetVersion counts; the build writes the PTX of that release
TOO_OLD = "the NVIDIA driver is too old for jmbench's PTX: install one for CUDA 12.0 (525) or later"


class CudaError(JmbenchError):
    """A call of the driver failed. After a kernel's fault, so does every later call."""


@functools.cache
def driver() -> Any:
    """The `cuda.bindings.driver` module, initialised."""
    try:
        from cuda.bindings import driver as bindings
    except ImportError as error:
        raise UnavailableError(
            "CUDA devices need the extra: pip install 'jmbench[cuda]'"
        ) from error
    try:
        (status,) = bindings.cuInit(0)
    except RuntimeError as error:
        raise UnavailableError("no NVIDIA driver was found (libcuda.so.1)") from error
    if status:
        raise UnavailableError(f"the NVIDIA driver offers no device ({status.name})")
    if (release := bindings.cuDriverGetVersion()[1]) < OLDEST_DRIVER:
        raise UnavailableError(TOO_OLD)
    if (major := release // 1000) < bindings.CUDA_VERSION // 1000:
        advice = f"pip install 'cuda-bindings<{major + 1}'"
        warnings.warn(f"cuda-bindings is newer than the NVIDIA driver; run: {advice}", stacklevel=1)
    return bindings


def call(function: str, *arguments: Any) -> Any:
    """What the function gives besides its status: nothing, one value or a list of them."""
    status, *values = getattr(driver(), function)(*arguments)
    if not status:
        return values[0] if len(values) == 1 else values or None
    if status.name == "CUDA_ERROR_OUT_OF_MEMORY":
        raise MemoryError("the device is out of memory")
    if status.name == "CUDA_ERROR_UNSUPPORTED_PTX_VERSION":
        raise UnavailableError(TOO_OLD)
    raise CudaError(f"{function} failed with {status.name}")


def attribute(ordinal: int, name: str) -> int:
    key = getattr(driver().CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(call("cuDeviceGetAttribute", key, call("cuDeviceGet", ordinal)))


class Context:
    """A device's primary context, which other libraries share, and one stream in it."""

    def __init__(self, ordinal: int) -> None:
        self._handle = call("cuDevicePrimaryCtxRetain", call("cuDeviceGet", ordinal))
        self.stream = self.call("cuStreamCreate", driver().CUstream_flags.CU_STREAM_NON_BLOCKING)

    def enter(self) -> None:
        """Another thread, device or library may have been here last."""
        call("cuCtxSetCurrent", self._handle)

    def call(self, function: str, *arguments: Any) -> Any:
        self.enter()
        return call(function, *arguments)

    def finish(self, function: str, *arguments: Any) -> None:
        """Calls a function whose last argument is the stream, and waits for its work."""
        self.call(function, *arguments, self.stream)
        call("cuStreamSynchronize", self.stream)

    def release(self, function: str, handle: Any) -> None:
        """For finalisers, which must stay quiet in a context that a fault has ruined."""
        driver().cuCtxSetCurrent(self._handle)
        getattr(driver(), function)(handle)
