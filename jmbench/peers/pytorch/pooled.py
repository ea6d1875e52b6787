"""A PyTorch function on an NVIDIA card that takes no `out`, and allocates as it runs.

A graph keeps the addresses that it was captured with, so each peer allocates from a pool of its
own, which gives nothing back and nothing to another.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from jmbench.backends.cuda_devices import ordinal_of
from jmbench.backends.device import Device
from jmbench.contender import POISON, Array, Output, Sample
from jmbench.dtypes import numpy_type
from jmbench.errors import UnsupportedError
from jmbench.peers._cuda import cuda_backend
from jmbench.problem import Problem
from jmbench.workloads import workload_of

WARM_UP_CALLS = 3  # after which the pool has stopped growing, and the output keeps its address


class PooledCall(ABC):
    """A subclass makes its inputs, and then calls _warm_up. `dtype` is that of the output."""

    def __init__(self, problem: Problem, device: Device, dtype: str) -> None:
        import torch

        self._torch, self._problem, self._dtype = torch, problem, dtype
        self._device = torch.device("cuda", ordinal_of(device))
        backend = cuda_backend(device)
        self._stream = torch.cuda.ExternalStream(int(backend.context.stream), self._device)
        self._timer = backend.timer()
        self._out: Any = None
        with torch.cuda.device(self._device):
            self._pool = torch.cuda.MemPool()

    def poison_output(self) -> None:
        self._out.untyped_storage().fill_(POISON)
        self._torch.cuda.synchronize(self._device)

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        with self._settings():
            return self._timer.sample(self._enqueue, iterations, cold)

    def output(self) -> Output:
        values = self._bytes_of(self._out.contiguous()).cpu().numpy().view(numpy_type(self._dtype))
        return Output(values.reshape(workload_of(self._problem).output_shape(self._problem)))

    def close(self) -> None:
        torch, self._out = self._torch, None  # before its pool
        vars(self).clear()
        torch.cuda.empty_cache()

    @abstractmethod
    def _call(self) -> Any: ...

    def _warm_up(self) -> None:
        torch = self._torch
        torch.cuda.synchronize(self._device)
        try:
            with self._settings():
                for _ in range(WARM_UP_CALLS):
                    self._enqueue()
        except torch.OutOfMemoryError:
            self.close()
            raise UnsupportedError("the card has too little memory for it") from None
        torch.cuda.synchronize(self._device)

    @contextlib.contextmanager
    def _settings(self) -> Iterator[None]:
        cuda = self._torch.cuda
        with cuda.stream(self._stream), cuda.use_mem_pool(self._pool, self._device):
            yield

    def _enqueue(self) -> None:
        self._out = None  # so that the next takes its place
        self._out = self._call()

    def _zeros(self, shape: tuple[int, ...], dtype: str) -> Any:
        element = getattr(self._torch, numpy_type(dtype).name)
        return self._torch.zeros(shape, dtype=element, device=self._device)

    def _write(self, tensor: Any, values: Array, dtype: str) -> None:
        raw = np.array(values, numpy_type(dtype), order="C").reshape(-1).view(np.uint8)
        self._bytes_of(tensor).copy_(self._torch.from_numpy(raw))
        self._torch.cuda.synchronize(self._device)

    def _bytes_of(self, tensor: Any) -> Any:
        return tensor.view(-1).view(self._torch.uint8)
