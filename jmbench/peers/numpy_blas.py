"""NumPy: its BLAS's sgemm, then the epilogue as a second pass."""

import numpy as np

from jmbench.backends.device import Device
from jmbench.contender import Operands, Output, Sample, Terms
from jmbench.errors import UnsupportedError
from jmbench.peers._host import GuardedArray, time_calls
from jmbench.peers._peer import Peer, is_cpu, terms_note
from jmbench.peers._second_pass import SecondPass
from jmbench.problem import Problem


class NumpyGemm:
    def __init__(self, problem: Problem, device: Device) -> None:
        if problem.dtype == "int8":
            raise UnsupportedError("NumPy has no integer BLAS")
        self._problem = problem
        self._c = GuardedArray((problem.batch, problem.a_rows, problem.n), np.float32)
        self._second_pass = SecondPass(problem, self._c.values)

    def prepare(self, operands: Operands) -> Terms:
        self._a, self._b = operands.a.astype(np.float32), operands.b.astype(np.float32)
        self._bias, self._products = operands.bias, [(self._a, self._b, self._c.values)]
        if operands.ends is not None:
            a, c = (np.split(x[0], operands.ends[:-1]) for x in (self._a, self._c.values))
            self._products = [each for each in zip(a, self._b, c, strict=True) if len(each[0])]
        return Terms(note=terms_note(self._problem, "fp32", "fp32", *self._second_pass.notes))

    def poison_output(self) -> None:
        self._c.poison()

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        return time_calls(self._compute, iterations, cold)

    def output(self) -> Output:
        return self._c.output()

    def close(self) -> None:
        self._second_pass.close()

    def _compute(self) -> None:
        for a, b, c in self._products:
            np.matmul(a, b, out=c)
        self._second_pass.run(self._bias)


PEERS = {
    "numpy_blas": Peer(
        name="numpy",
        summary="OpenBLAS's sgemm, with the epilogue as a second pass",
        how_to_get="pip install numpy",
        runs_on=is_cpu,
        is_installed=lambda: True,
        open=NumpyGemm,
        ops=("gemm", "grouped_gemm"),
    )
}
