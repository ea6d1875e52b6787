"""What PyTorch's peers on the CPU share."""

import ctypes
import os
from typing import Any

import numpy as np

from jmbench.backends import host
from jmbench.contender import Array
from jmbench.dtypes import numpy_type
from jmbench.peers import _openmp


def load() -> Any:
    """The module `torch`, with a thread bound to each core."""
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages, as ours have
    with _openmp.loading():
        import torch

    torch.set_num_threads(host.threads())
    return torch


def openmp_of(torch: Any) -> ctypes.CDLL:
    return ctypes.CDLL(torch._C.__file__)


def to_tensor(torch: Any, array: Array, dtype: str) -> Any:
    """In PyTorch's own memory. It cannot read ml_dtypes' arrays, so they go by way of float32."""
    element = getattr(torch, numpy_type(dtype).name)
    return torch.from_numpy(array.astype(np.float32)).to(element, copy=True)


def to_array(torch: Any, tensor: Any, dtype: str) -> Array:
    raw: Array = tensor.contiguous().view(torch.uint8).numpy()
    return raw.view(numpy_type(dtype))
