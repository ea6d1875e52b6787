"""One back end of PyTorch's scaled_dot_product_attention, on the CPU.

It allocates its own output, in the type of its inputs.
"""

import dataclasses
import functools
from typing import Any

from jmbench.backends import host
from jmbench.backends.device import Device
from jmbench.contender import Operands, Output, Sample, Terms
from jmbench.errors import UnsupportedError
from jmbench.peers._host import fastest_input_type, time_calls
from jmbench.peers._peer import Peer, terms_note
from jmbench.peers.pytorch import attention_terms, gemm_cpu, on_cpu
from jmbench.problem import Problem

# The math back end holds the scores and the weights in fp32, and a byte for each of their masks.
MATH_BYTES_PER_SCORE = 10


class TorchAttention:
    def __init__(self, back_end: str, problem: Problem, device: Device) -> None:
        needed = MATH_BYTES_PER_SCORE * problem.batch * problem.m * problem.n
        if back_end == "MATH" and needed > host.available_memory():
            raise UnsupportedError(f"its scores need {needed / 2**30:,.1f} GiB of memory")
        host.keep_freed_memory()
        torch = on_cpu.load()
        from torch.nn.attention import SDPBackend

        self._torch, self._problem = torch, problem
        self._back_end = getattr(SDPBackend, back_end)
        self._openmp = on_cpu.openmp_of(torch)
        # The math back end would widen 16 bits at every call.
        self._dtype = "fp32" if back_end == "MATH" else fastest_input_type(problem.dtype)
        self._inputs: list[Any] = []
        self._result: Any = None

    def prepare(self, operands: Operands) -> Terms:
        assert operands.v is not None
        arrays, shapes = (operands.a, operands.b, operands.v), attention_terms.shapes(self._problem)
        self._inputs = [
            on_cpu.to_tensor(self._torch, array, self._dtype).reshape(shape)
            for array, shape in zip(arrays, shapes, strict=True)
        ]
        element = self._inputs[0].dtype
        self._keywords = attention_terms.keywords(self._torch, self._problem, "cpu", element)
        return Terms(note=terms_note(self._problem, self._dtype, self._dtype))

    def poison_output(self) -> None:
        self._result = None

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        with self._torch.inference_mode(), self._torch.nn.attention.sdpa_kernel(self._back_end):
            return time_calls(self._compute, iterations, cold, self._openmp)

    def output(self) -> Output:
        values = on_cpu.to_array(self._torch, self._result, self._dtype)
        return Output(values.reshape(self._problem.batch, self._problem.m, -1))

    def close(self) -> None:
        self._inputs, self._result = [], None

    def _compute(self) -> None:
        self._result = None  # so that the new output takes the old one's memory
        self._result = self._torch.nn.functional.scaled_dot_product_attention(
            *self._inputs, **self._keywords
        )


def peer(name: str, back_end: str, summary: str) -> Peer:
    """`back_end` names a member of PyTorch's SDPBackend."""
    return dataclasses.replace(
        gemm_cpu.PEER,
        name=name,
        summary=f"scaled_dot_product_attention {summary}",
        open=functools.partial(TorchAttention, back_end),
        ops=("attention",),
    )
