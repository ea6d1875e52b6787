"""Arrays of other libraries, through DLPack."""

import ctypes
import warnings

import numpy as np
import pytest

import jmbench
from jmbench.backends import runtime
from jmbench.dtypes import numpy_type
from jmbench.workloads.foreign_arrays import as_numpy

VALUES = np.arange(-6, 6).reshape(3, 4)


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
    )


class Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("context_and_deleter", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    )


class Producer:
    """Offers nothing but DLPack. NumPy makes the capsule, which then gets the type's own code."""

    def __init__(self, array, code, is_versioned=True):
        self.bits, self.code, self.is_versioned = (
            array.view(f"u{array.itemsize}"),
            code,
            is_versioned,
        )

    def __dlpack_device__(self):
        return (1, 0)

    def __dlpack__(self, **request):
        if not self.is_versioned and request.keys() - {"stream"}:
            raise TypeError("unexpected keyword")
        capsule = self.bits.__dlpack__(**request)
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        if "max_version" in request:
            Versioned.from_address(pointer(capsule, b"dltensor_versioned")).tensor.code = self.code
        else:
            Tensor.from_address(pointer(capsule, b"dltensor")).code = self.code
        return capsule


@pytest.mark.parametrize("is_versioned", [True, False])
@pytest.mark.parametrize(("dtype", "code"), [("bf16", 4), ("e4m3", 10), ("e5m2", 12), ("fp16", 2)])
def test_a_view_keeps_its_type_its_values_and_its_memory(dtype, code, is_versioned):
    view = VALUES.astype(numpy_type(dtype)).T[1:, ::2]
    taken = as_numpy("a", Producer(view, code, is_versioned))
    np.testing.assert_array_equal(taken, view, strict=True)
    assert np.shares_memory(taken, view)


def test_gemm_and_attention_take_them():
    a = VALUES.astype(numpy_type("bf16"))
    result = jmbench.gemm(Producer(a, 4), Producer(a.T, 4), Producer(a[0, :3], 4), "none")
    assert type(result) is np.ndarray
    np.testing.assert_array_equal(result, VALUES @ VALUES.T + VALUES[0, :3])
    q = np.tile(a, 16)
    np.testing.assert_array_equal(
        jmbench.attention(*[Producer(q, 4)] * 3), jmbench.attention(q, q, q)
    )


def test_an_array_on_a_sycl_device_is_copied():
    runtime.dpctl()
    with warnings.catch_warnings(action="ignore"):
        tensor = pytest.importorskip("dpctl.tensor")
    on_device = tensor.asarray(VALUES.astype(np.float32), device="cpu")
    np.testing.assert_array_equal(as_numpy("a", on_device), VALUES)


def test_pytorchs_parameters_are_taken():
    torch = pytest.importorskip("torch")
    weight = torch.nn.Parameter(torch.tensor(VALUES, dtype=torch.bfloat16))
    result = jmbench.gemm(weight, weight.T, epilogue="none", out_dtype=torch.float32)
    np.testing.assert_array_equal(result, VALUES @ VALUES.T)


@pytest.mark.parametrize("given", [Producer(VALUES.astype(np.int8), 11), [[1, 2], [3]]])
def test_what_cannot_be_read_is_named(given):
    with pytest.raises(jmbench.InputError, match=r"^b cannot be read as an array: .+$"):
        jmbench.gemm(VALUES, given)
