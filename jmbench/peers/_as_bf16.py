"""Runs a low-bit problem on a peer that lacks its format: as bf16, with B decoded beforehand."""

import dataclasses

import numpy as np

from jmbench.backends.device import Device
from jmbench.contender import Contender, Operands, Output, Sample, Terms
from jmbench.dtypes import FP8_TYPES, rounded_to
from jmbench.errors import UnsupportedError
from jmbench.peers._peer import Peer
from jmbench.problem import Problem


def open_peer(peer: Peer, problem: Problem, device: Device) -> Contender:
    if not problem.is_low_bit:
        return peer.open(problem, device)
    note = f"bf16 on the decoded {problem.b_format} weights"
    if peer.has_fp8 and problem.dtype in FP8_TYPES:
        try:
            return peer.open(problem, device)
        except UnsupportedError as refusal:
            note += f" ({refusal})"
    return AsBf16(peer.open(dataclasses.replace(problem, dtype="bf16", weights=None), device), note)


class AsBf16:
    def __init__(self, inner: Contender, note: str) -> None:
        self._inner, self._note = inner, note

    def prepare(self, operands: Operands) -> Terms:
        b = operands.b
        if operands.scales is not None:
            b = b.astype(np.float32) * operands.scales.prod()
        plain = Operands(rounded_to(operands.a, "bf16"), rounded_to(b, "bf16"), operands.bias)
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
