"""PyTorch on the CPU: oneDNN's linear layer with packed weights and a fused epilogue.

These are the operators that torch.compile emits for a frozen model. They allocate their own output,
in the type of their input.
"""

import ctypes
import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from jmbench.backends import host
from jmbench.backends.device import Device
from jmbench.contender import Array, Operands, Output, Sample, Terms
from jmbench.dtypes import numpy_type
from jmbench.errors import UnsupportedError
from jmbench.peers import _openmp
from jmbench.peers._host import time_calls
from jmbench.peers._peer import Peer, is_cpu, is_importable
from jmbench.problem import Problem

# oneDNN's name for each epilogue, and its algorithm.
FUSED = {
    "gelu": ("gelu", "tanh"),
    "gelu_erf": ("gelu", "none"),
    "relu": ("relu", ""),
    "silu": ("swish", ""),
    "none": ("none", ""),
}


class TorchLinear:
    def __init__(self, problem: Problem, device: Device) -> None:
        if problem.dtype == "int8":
            raise UnsupportedError("PyTorch's fused linear layer has no int32 output")
        if problem.b_batch > 1 and (problem.bias or problem.epilogue != "none"):
            raise UnsupportedError("PyTorch fuses no epilogue into a batched product")
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages, as ours have
        host.keep_freed_memory()
        with _openmp.loading():
            import torch

        torch.set_num_threads(host.threads())
        self._torch, self._problem = torch, problem
        self._openmp = ctypes.CDLL(torch._C.__file__)
        operators = torch.ops.mkldnn
        has_type = {
            "bf16": operators._is_mkldnn_bf16_supported(),
            "fp16": operators._is_mkldnn_fp16_supported(),
        }
        self._dtype = problem.dtype if has_type.get(problem.dtype) else "fp32"
        self._result: Any = None
        self._call: Callable[[], Any]

    def prepare(self, operands: Operands) -> Terms:
        problem, operators = self._problem, self._torch.ops.mkldnn
        a, b = self._tensor(operands.a), self._tensor(operands.b)
        start = time.perf_counter()
        if problem.b_batch > 1:
            self._call = lambda: self._torch.matmul(a, b)
        else:
            bias = None if operands.bias is None else self._torch.from_numpy(operands.bias)
            weight = operators._reorder_linear_weight(
                b[0].T.contiguous(), problem.batch * problem.m
            )
            attribute, algorithm = FUSED[problem.epilogue]
            linear = operators._linear_pointwise.default
            self._call = lambda: linear(a, weight, bias, attribute, [], algorithm)
        notes = [f"{self._dtype} inputs"] if self._dtype != problem.dtype else []
        notes += [f"{self._dtype} output"] if self._dtype != problem.out_dtype else []
        pack_ms = (time.perf_counter() - start) * 1e3 if problem.b_batch == 1 else None
        return Terms(pack_ms=pack_ms, note="; ".join(notes) or None)

    def poison_output(self) -> None:
        self._result = None

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        return time_calls(self._compute, iterations, cold, self._openmp)

    def output(self) -> Output:
        raw = self._result.contiguous().view(self._torch.uint8).numpy()
        return Output(raw.view(numpy_type(self._dtype)))

    def close(self) -> None:
        self._result = None

    def _compute(self) -> None:
        self._result = None  # so that the new output takes the old one's memory
        self._result = self._call()

    def _tensor(self, array: Array) -> Any:
        torch = self._torch
        types = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
        return torch.from_numpy(array.astype(np.float32)).to(types[self._dtype])


PEER = Peer(
    name="torch",
    summary="oneDNN's fused linear layer with packed weights",
    how_to_get="pip install torch",
    runs_on=is_cpu,
    is_installed=lambda: is_importable("torch"),
    open=TorchLinear,
)
