"""PyTorch's grouped product on a Hopper card: one CUTLASS kernel, which reads the groups' ends."""

from typing import Any

from jmbench.backends.device import Device
from jmbench.contender import Operands, Terms, as_stored
from jmbench.errors import UnsupportedError
from jmbench.peers._peer import terms_note
from jmbench.peers.pytorch.pooled import PooledCall
from jmbench.problem import Epilogue, Problem

ALIGNMENT = 8  # elements, of every row
MOST_GROUPS = 1023


class TorchGrouped(PooledCall):
    def __init__(self, problem: Problem, device: Device) -> None:
        if not device.architecture.endswith("sm_90"):
            raise UnsupportedError("PyTorch's grouped product is timed only on Hopper")
        if problem.activation != Epilogue.NONE:
            raise UnsupportedError("PyTorch's grouped product has no epilogue")
        if problem.n % ALIGNMENT or problem.k % ALIGNMENT or problem.b_batch > MOST_GROUPS:
            raise UnsupportedError(
                f"PyTorch's grouped product needs an N and a K that are multiples of {ALIGNMENT}, "
                f"and at most {MOST_GROUPS} groups"
            )
        super().__init__(problem, device, "bf16")
        self._a = self._zeros((problem.a_rows, problem.k), "bf16")
        self._b = self._zeros((problem.b_batch, problem.n, problem.k), "bf16")
        self._ends = self._zeros((problem.b_batch,), "int32").fill_(problem.a_rows)
        self._warm_up()

    def prepare(self, operands: Operands) -> Terms:
        assert operands.ends is not None
        self._write(self._a, operands.a, "bf16")
        self._write(self._b, as_stored(operands.b, "t"), "bf16")
        self._write(self._ends, operands.ends, "int32")
        return Terms(note=terms_note(self._problem, "bf16", "bf16"))

    def _call(self) -> Any:
        return self._torch._grouped_mm(self._a, self._b.mT, offs=self._ends)
