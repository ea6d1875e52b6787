"""Runs a low-bit problem on a peer that lacks its format: as bf16, with B decoded beforehand."""

import dataclasses

import numpy as np

from jmbench.backends.device import Device
from jmbench.contender import Contender, Operands, Output, Sample, Terms
from jmbench.dtypes import FP8_TYPES, rounded_to
from jmbench.errors import UnsupportedError
from jmbench.peers._peer import Peer
from jmbench.problem import Problem
from jmbench.workloads.gemm import q8_1


def open_peer(peer: Peer, problem: Problem, device: Device) -> Contender:
    if not problem.is_low_bit:
        return peer.open(problem, device)
    note = f"bf16 on the decoded {problem.b_format} weights"
    if peer.has_fp8 and problem.dtype in FP8_TYPES:
        try:
            return peer.open(problem, device)
        except UnsupportedError as refusal:
            note += f" ({refusal})"
    if problem.activations:
        note += f" and {problem.activations} activations"
    plain = dataclasses.replace(problem, dtype="bf16", weights=None, activations=None)
    return AsBf16(peer.open(plain, device), note, rounds_a=bool(problem.activations))


class AsBf16:
    def __init__(self, inner: Contender, note: str, rounds_a: bool = False) -> None:
        self._inner, self._note, self._rounds_a = inner, note, rounds_a

    def prepare(self, operands: Operands) -> Terms:
        a = q8_1.rounded(operands.a) if self._rounds_a else operands.a
        b = operands.decoded(operands.b)
        if operands.scales is not None:
            b = b.astype(np.float32) * operands.scales.prod()
        plain = Operands(
            rounded_to(a, "bf16"), rounded_to(b, "bf16"), operands.bias, ends=operands.ends
        )
        terms = self._inner.prepare(plain)
        return dataclasses.replace(terms, note="; ".join(filter(None, [self._note, terms.note])))

    def poison_output(self) -> None:
        self._inner.poison_output()

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        return self._inner.sample(iterations, cold)

    def output(self) -> Output:
        return self._inner.output()

    def close(self) -> None:
        self._inner.close()
