"""One back end of PyTorch's scaled_dot_product_attention, on an NVIDIA card."""

import contextlib
import dataclasses
import functools
import re
import warnings
from collections.abc import Iterator
from typing import Any

from jmbench.backends.device import Device
from jmbench.contender import Operands, Terms
from jmbench.dtypes import FP8_TYPES
from jmbench.errors import UnsupportedError
from jmbench.peers._peer import Peer, terms_note
from jmbench.peers.pytorch import attention_terms, gemm_cuda
from jmbench.peers.pytorch.pooled import PooledCall
from jmbench.problem import Problem


class TorchAttention(PooledCall):
    def __init__(self, back_end: str, problem: Problem, device: Device) -> None:
        from torch.nn.attention import SDPBackend

        # No back end takes FP8, and bf16 holds each of its values.
        super().__init__(problem, device, "bf16" if problem.dtype in FP8_TYPES else problem.dtype)
        torch = self._torch
        torch.backends.cuda.matmul.allow_tf32 = problem.dtype == "tf32"
        self._back_end = getattr(SDPBackend, back_end)
        self._inputs = [self._zeros(each, self._dtype) for each in attention_terms.shapes(problem)]
        element = self._inputs[0].dtype
        self._keywords = attention_terms.keywords(torch, problem, self._device, element)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                self._warm_up()
            except RuntimeError as error:
                if not (reason := refusal(str(error), [str(each.message) for each in caught])):
                    raise
                self.close()
                raise UnsupportedError(reason) from None

    def prepare(self, operands: Operands) -> Terms:
        assert operands.v is not None
        for tensor, values in zip(self._inputs, (operands.a, operands.b, operands.v), strict=True):
            self._write(tensor, values, self._dtype)
        out_dtype = "fp32" if self._dtype == "tf32" else self._dtype
        return Terms(note=terms_note(self._problem, self._dtype, out_dtype))

    @contextlib.contextmanager
    def _settings(self) -> Iterator[None]:
        with super()._settings(), self._torch.nn.attention.sdpa_kernel(self._back_end):
            yield

    def _call(self) -> Any:
        attention = self._torch.nn.functional.scaled_dot_product_attention
        return attention(*self._inputs, **self._keywords)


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
