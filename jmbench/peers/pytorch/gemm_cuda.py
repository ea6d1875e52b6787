"""PyTorch on an NVIDIA card, in eager mode: cuBLAS into a preallocated output, then the epilogue.

Eager PyTorch has no public way to fuse an activation into a product.
"""

import importlib.util
from pathlib import Path
from typing import Any, assert_never

import numpy as np

from jmbench.backends.cuda_devices import ordinal_of
from jmbench.backends.device import Device
from jmbench.contender import (
    GUARD_BYTES,
    POISON,
    Array,
    Contender,
    Operands,
    Output,
    Sample,
    Terms,
    as_stored,
    between_guards,
)
from jmbench.dtypes import numpy_type
from jmbench.errors import UnsupportedError
from jmbench.peers._cuda import cuda_backend
from jmbench.peers._peer import Peer
from jmbench.peers.pytorch.grouped_cuda import TorchGrouped
from jmbench.problem import Epilogue, Problem
from jmbench.workloads.gemm.sizes import operand_bytes


class TorchMatmul:
    def __init__(self, problem: Problem, device: Device) -> None:
        if problem.dtype == "int8":
            raise UnsupportedError("PyTorch has no public int8 product")
        import torch

        self._torch, self._problem = torch, problem
        self._device = torch.device("cuda", ordinal_of(device))
        backend = cuda_backend(device)
        self._stream = torch.cuda.ExternalStream(int(backend.context.stream), self._device)
        self._timer = backend.timer()
        matmul = torch.backends.cuda.matmul
        matmul.allow_tf32 = problem.dtype == "tf32"
        matmul.allow_bf16_reduced_precision_reduction = False
        matmul.allow_fp16_reduced_precision_reduction = False

        m, n, k = problem.m, problem.n, problem.k
        a_shape = (k, m) if problem.layout[0] == "t" else (m, k)
        # A graph keeps its addresses, so each data set is copied into the same tensors.
        self._a = self._empty((problem.a_batch, *a_shape), problem.dtype)
        self._b = self._empty((problem.b_batch, n, k), problem.dtype)  # as nn.Linear keeps it
        self._bias = self._empty((n,), "fp32")
        self._guarded = self._empty((operand_bytes(problem)["c"] + 2 * GUARD_BYTES,), "int8")
        inside = self._guarded[GUARD_BYTES:-GUARD_BYTES]
        self._c = inside.view(self._type(problem.out_dtype)).view(problem.batch, m, n)
        self._has_epilogue = problem.bias or problem.activation != Epilogue.NONE
        # An epilogue on a product that was already rounded to 16 bits would fail the check.
        rounds_last = problem.out_dtype != "fp32" and self._has_epilogue
        self._product = self._empty(self._c.shape, "fp32") if rounds_last else self._c

    def prepare(self, operands: Operands) -> Terms:
        self._write(self._a, as_stored(operands.a, self._problem.layout[0]))
        self._write(self._b, as_stored(operands.b, "t"))
        if operands.bias is not None:
            self._write(self._bias, operands.bias)
        return Terms(note="the epilogue is a kernel of its own" if self._has_epilogue else None)

    def poison_output(self) -> None:
        self._guarded.view(self._torch.uint8).fill_(POISON)
        self._torch.cuda.synchronize(self._device)

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        with self._torch.cuda.stream(self._stream):
            return self._timer.sample(self._enqueue, iterations, cold)

    def output(self) -> Output:
        guarded = self._guarded.cpu().numpy().view(np.uint8)
        return between_guards(guarded, numpy_type(self._problem.out_dtype), tuple(self._c.shape))

    def close(self) -> None:
        torch = self._torch
        vars(self).clear()
        torch.cuda.empty_cache()

    def _enqueue(self) -> None:
        torch, problem, product = self._torch, self._problem, self._product
        a = self._a.mT if problem.layout[0] == "t" else self._a
        b = self._b.mT
        widen = {} if product.dtype == a.dtype else {"out_dtype": product.dtype}
        if problem.batch == 1:
            torch.mm(a[0], b[0], **widen, out=product[0])
        else:
            a, b = (operand.expand(problem.batch, -1, -1) for operand in (a, b))
            torch.bmm(a, b, **widen, out=product)
        if problem.bias:
            product.add_(self._bias)
        self._activate(product)
        if product is not self._c:
            self._c.copy_(product)

    def _activate(self, x: Any) -> None:
        torch, epilogue = self._torch, self._problem.activation
        match epilogue:
            case Epilogue.NONE:
                pass
            case Epilogue.RELU:
                torch.nn.functional.relu(x, inplace=True)
            case Epilogue.GELU:
                torch.ops.aten.gelu_(x, approximate="tanh")
            case Epilogue.GELU_ERF:
                torch.ops.aten.gelu_(x, approximate="none")
            case Epilogue.SILU:
                torch.nn.functional.silu(x, inplace=True)
            case _:
                assert_never(epilogue)

    def _type(self, dtype: str) -> Any:
        return getattr(self._torch, numpy_type(dtype).name)

    def _empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return self._torch.empty(shape, dtype=self._type(dtype), device=self._device)

    def _write(self, tensor: Any, values: Array) -> None:
        raw = self._torch.from_numpy(np.array(values).reshape(-1).view(np.uint8))
        tensor.view(-1).view(self._torch.uint8).copy_(raw)
        self._torch.cuda.synchronize(self._device)


def _open(problem: Problem, device: Device) -> Contender:
    return TorchGrouped(problem, device) if problem.experts else TorchMatmul(problem, device)


def _has_cuda_build() -> bool:
    """Without importing PyTorch, which takes seconds."""
    spec = importlib.util.find_spec("torch")
    return bool(spec and spec.origin and any(Path(spec.origin).parent.glob("lib/libtorch_cuda.*")))


PEER = Peer(
    name="torch",
    summary="torch.mm into a preallocated output, then the epilogue in place",
    how_to_get="pip install 'torch>=2.8', in a build for CUDA",
    runs_on=lambda device: device.is_cuda,
    is_installed=_has_cuda_build,
    open=_open,
    ops=("gemm", "grouped_gemm"),
)
