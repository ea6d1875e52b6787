"""Turns the arrays of other libraries, on any device, into NumPy's."""

import contextlib
import ctypes
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from jmbench.contender import Array
from jmbench.dtypes import numpy_type
from jmbench.errors import InputError

# From dlpack.h.
HOST = (1, 0)
UNSIGNED = 1
# NumPy refuses these types, which are given by their code and their bits.
ML_DTYPES = {(4, 16): "bf16", (10, 8): "e4m3", (12, 8): "e5m2"}
# Where the code and the bits lie in each kind of capsule.
TYPE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class SupportsDlpack(Protocol):
    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...


AnyArray = ArrayLike | SupportsDlpack


def as_numpy(name: str, given: Any) -> Array:
    """Shares the memory of an array on the host, and copies one from a device."""
    try:
        if isinstance(given, np.ndarray) or not hasattr(given, "__dlpack__"):
            return np.asarray(given)
        if hasattr(given, "resolve_neg"):  # PyTorch exports neither a gradient nor a pending sign
            given = given.detach().resolve_neg()
        return _from_dlpack(given)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as an array: {cause}") from error


def _from_dlpack(producer: Any) -> Array:
    relabelled = _Relabelled(producer)
    try:
        array = np.from_dlpack(relabelled)
    except (BufferError, RuntimeError, TypeError, ValueError):
        # Some arrays convert themselves, such as one of JAX's that spans several devices.
        if hasattr(producer, "__array__"):
            with contextlib.suppress(RuntimeError, TypeError, ValueError):
                return np.asarray(producer)
        raise
    return array.view(numpy_type(relabelled.dtype)) if relabelled.dtype else array


class _Relabelled:
    """Offers NumPy a type that it lacks as unsigned integers of the same width."""

    def __init__(self, producer: Any) -> None:
        self._producer = producer
        self.dtype: str | None = None

    def __dlpack__(self, **request: Any) -> Any:
        if self._producer.__dlpack_device__()[0] != HOST[0]:
            request["dl_device"] = HOST
        capsule = self._producer.__dlpack__(**request)
        kind = _capsule_name(capsule)
        address = _capsule_pointer(capsule, kind) + TYPE_OFFSETS[kind]
        code_and_bits = (ctypes.c_uint8 * 2).from_address(address)
        if dtype := ML_DTYPES.get((code_and_bits[0], code_and_bits[1])):
            self.dtype, code_and_bits[0] = dtype, UNSIGNED
        return capsule
