"""One back end of PyTorch's scaled_dot_product_attention, on an NVIDIA card.

It takes no `out`, and allocates as it runs. A graph keeps the addresses that it was captured with,
so each peer allocates from a pool of its own, which gives nothing back and nothing to another.
"""

import contextlib
import dataclasses
import functools
import re
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from jmbench.backends.cuda_devices import ordinal_of
from jmbench.backends.device import Device
from jmbench.contender import POISON, Operands, Output, Sample, Terms
from jmbench.dtypes import FP8_TYPES, numpy_type
from jmbench.errors import UnsupportedError
from jmbench.peers._cuda import cuda_backend
from jmbench.peers._peer import Peer, terms_note
from jmbench.peers.pytorch import attention_terms, gemm_cuda
from jmbench.problem import Problem

WARM_UP_CALLS = 3  # after which the pool has stopped growing, and the output keeps its address


class TorchAttention:
    def __init__(self, back_end: str, problem: Problem, device: Device) -> None:
        import torch
        from torch.nn.attention import SDPBackend

        self._torch, self._problem = torch, problem
        self._back_end = getattr(SDPBackend, back_end)
        self._device = torch.device("cuda", ordinal_of(device))
        backend = cuda_backend(device)
        self._stream = torch.cuda.ExternalStream(int(backend.context.stream), self._device)
        self._timer = backend.timer()
        torch.backends.cuda.matmul.allow_tf32 = problem.dtype == "tf32"

        # No back end takes FP8, and bf16 holds each of its values.
        self._dtype = "bf16" if problem.dtype in FP8_TYPES else problem.dtype
        element = getattr(torch, numpy_type(self._dtype).name)
        self._inputs = [
            torch.zeros(shape, dtype=element, device=self._device)
            for shape in attention_terms.shapes(problem)
        ]
        self._keywords = attention_terms.keywords(torch, problem, self._device, element)
        self._out: Any = None
        with torch.cuda.device(self._device):
            self._pool = torch.cuda.MemPool()
        self._warm_up()

    def prepare(self, operands: Operands) -> Terms:
        for tensor, values in zip(self._inputs, (operands.a, operands.b, operands.v), strict=True):
            raw = np.array(values, numpy_type(self._dtype)).reshape(-1).view(np.uint8)
            self._bytes_of(tensor).copy_(self._torch.from_numpy(raw))
        self._torch.cuda.synchronize(self._device)
        out_dtype = "fp32" if self._dtype == "tf32" else self._dtype
        return Terms(note=terms_note(self._problem, self._dtype, out_dtype))

    def poison_output(self) -> None:
        self._out.untyped_storage().fill_(POISON)
        self._torch.cuda.synchronize(self._device)

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        with self._settings():
            return self._timer.sample(self._enqueue, iterations, cold)

    def output(self) -> Output:
        problem = self._problem
        values = self._bytes_of(self._out.contiguous()).cpu().numpy().view(numpy_type(self._dtype))
        return Output(values.reshape(problem.batch, problem.m, problem.k))

    def close(self) -> None:
        torch, self._out = self._torch, None  # before its pool
        vars(self).clear()
        torch.cuda.empty_cache()

    def _warm_up(self) -> None:
        torch = self._torch
        torch.cuda.synchronize(self._device)
        with warnings.catch_warnings(record=True) as caught, self._settings():
            warnings.simplefilter("always")
            try:
                for _ in range(WARM_UP_CALLS):
                    self._enqueue()
                reason = None
            except torch.OutOfMemoryError:
                reason = "the card has too little memory for it"
            except RuntimeError as error:
                if not (reason := refusal(str(error), [str(each.message) for each in caught])):
                    raise
        torch.cuda.synchronize(self._device)
        if reason:
            self.close()
            raise UnsupportedError(reason)

    @contextlib.contextmanager
    def _settings(self) -> Iterator[None]:
        torch = self._torch
        with (
            torch.cuda.stream(self._stream),
            torch.cuda.use_mem_pool(self._pool, self._device),
            torch.nn.attention.sdpa_kernel(self._back_end),
        ):
            yield

    def _enqueue(self) -> None:
        self._out = None  # so that the next takes its place
        self._out = self._torch.nn.functional.scaled_dot_product_attention(
            *self._inputs, **self._keywords
        )

    def _bytes_of(self, tensor: Any) -> Any:
        return tensor.view(-1).view(self._torch.uint8)


def refusal(error: str, warned: list[str]) -> str | None:
    """Why PyTorch found no kernel, if that is the error. It warns of every back end in turn."""
    if not re.search("No (available kernel|viable backend|execution plans)", error):
        return None
    reasons = (re.sub(r"\s*\(Triggered internally.*", "", text, flags=re.S) for text in warned)
    own = [text for text in reasons if not re.search("not used because|runtime disabled", text)]
    return " ".join((own[0] if own else error).split())


def peer(name: str, back_end: str, summary: str) -> Peer:
    """`back_end` names a member of PyTorch's SDPBackend."""
    return dataclasses.replace(
        gemm_cuda.PEER,
        name=name,
        summary=f"scaled_dot_product_attention {summary}",
        open=functools.partial(TorchAttention, back_end),
        ops=("attention",),
    )
