"""One back end of PyTorch's scaled_dot_product_attention, on the CPU.

It allocates its own output, in the type of its inputs.
"""

import ctypes
import dataclasses
import functools
import os
from typing import Any

import numpy as np

from jmbench.backends import host
from jmbench.backends.device import Device
from jmbench.contender import Array, Operands, Output, Sample, Terms
from jmbench.dtypes import numpy_type
from jmbench.errors import UnsupportedError
from jmbench.peers import _openmp
from jmbench.peers._host import time_calls
from jmbench.peers._peer import Peer, type_notes
from jmbench.peers.pytorch import gemm_cpu
from jmbench.problem import Problem

# The math back end holds the scores and the weights in fp32, and a byte for each of their masks.
MATH_BYTES_PER_SCORE = 10


class TorchAttention:
    def __init__(self, back_end: str, problem: Problem, device: Device) -> None:
        needed = MATH_BYTES_PER_SCORE * problem.batch * problem.m * problem.n
        if back_end == "MATH" and needed > host.available_memory():
            raise UnsupportedError(f"its scores need {needed / 2**30:,.1f} GiB of memory")
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages, as ours have
        host.keep_freed_memory()
        with _openmp.loading():
            import torch
            from torch.nn.attention import SDPBackend

        torch.set_num_threads(host.threads())
        self._torch, self._problem = torch, problem
        self._back_end = getattr(SDPBackend, back_end)
        self._openmp = ctypes.CDLL(torch._C.__file__)
        # 16 bits are slower than fp32 without instructions for them, and the math back end would
        # widen them at every call.
        has_type = {
            "bf16": {"avx512_bf16", "amx_bf16"} & host.cpu_flags(),
            "fp16": "amx_fp16" in host.cpu_flags(),
        }
        self._dtype = (
            problem.dtype if has_type.get(problem.dtype) and back_end != "MATH" else "fp32"
        )
        self._inputs: list[Any] = []
        self._result: Any = None

    def prepare(self, operands: Operands) -> Terms:
        assert operands.v is not None
        self._inputs = [self._tensor(array) for array in (operands.a, operands.b, operands.v)]
        return Terms(note="; ".join(type_notes(self._problem, self._dtype, self._dtype)) or None)

    def poison_output(self) -> None:
        self._result = None

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        with self._torch.inference_mode(), self._torch.nn.attention.sdpa_kernel(self._back_end):
            return time_calls(self._compute, iterations, cold, self._openmp)

    def output(self) -> Output:
        raw = self._result.flatten(0, 1).contiguous().view(self._torch.uint8).numpy()
        return Output(raw.view(numpy_type(self._dtype)))

    def close(self) -> None:
        self._inputs, self._result = [], None

    def _compute(self) -> None:
        self._result = None  # so that the new output takes the old one's memory
        self._result = self._torch.nn.functional.scaled_dot_product_attention(
            *self._inputs, is_causal=self._problem.causal
        )

    def _tensor(self, array: Array) -> Any:
        element = getattr(self._torch, numpy_type(self._dtype).name)
        tensor = self._torch.from_numpy(array.astype(np.float32)).to(element, copy=True)
        return tensor.unflatten(0, (-1, self._problem.heads))


def peer(name: str, back_end: str, summary: str) -> Peer:
    """`back_end` names a member of PyTorch's SDPBackend."""
    return dataclasses.replace(
        gemm_cpu.PEER,
        name=name,
        summary=f"scaled_dot_product_attention {summary}",
        open=functools.partial(TorchAttention, back_end),
        ops=("attention",),
    )
