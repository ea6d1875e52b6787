"""NumPy: its BLAS's sgemm, then the epilogue in place, in cache-sized parts on all threads."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from jmbench.backends import host
from jmbench.backends.device import Device
from jmbench.contender import Array, Operands, Output, Sample, Terms
from jmbench.errors import UnsupportedError
from jmbench.peers._host import GuardedArray, time_calls
from jmbench.peers._peer import Peer, is_cpu, type_notes
from jmbench.problem import Problem

PART_ELEMENTS = 2**16


class NumpyGemm:
    def __init__(self, problem: Problem, device: Device) -> None:
        if problem.dtype == "int8" or problem.epilogue == "gelu_erf":
            raise UnsupportedError("NumPy has no integer BLAS and no erf")
        self._problem = problem
        self._c = GuardedArray((problem.batch, problem.m, problem.n), np.float32)
        rows, step = self._c.values.reshape(-1, problem.n), max(PART_ELEMENTS // problem.n, 1)
        parts = [rows[start : start + step] for start in range(0, len(rows), step)]
        threads = min(host.threads(), len(parts))
        self._shares = [parts[thread::threads] for thread in range(threads)]
        self._pool = ThreadPoolExecutor(threads)

    def prepare(self, operands: Operands) -> Terms:
        self._a, self._b = operands.a.astype(np.float32), operands.b.astype(np.float32)
        self._bias = operands.bias
        notes = type_notes(self._problem, "fp32", "fp32")
        notes += ["the epilogue is a second pass"] if self._problem.epilogue != "none" else []
        return Terms(note="; ".join(notes) or None)

    def poison_output(self) -> None:
        self._c.poison()

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        return time_calls(self._compute, iterations, cold)

    def output(self) -> Output:
        return self._c.output()

    def close(self) -> None:
        self._pool.shutdown()

    def _compute(self) -> None:
        np.matmul(self._a, self._b, out=self._c.values)
        if self._problem.epilogue != "none" or self._bias is not None:
            spread = map if len(self._shares) == 1 else self._pool.map
            list(spread(self._finish, self._shares))

    def _finish(self, parts: list[Array]) -> None:
        for x in parts:
            if self._bias is not None:
                x += self._bias
            if self._problem.epilogue == "relu":
                np.maximum(x, 0, out=x)
            elif self._problem.epilogue != "none":
                _divide_by_one_plus_exp(x, self._problem.epilogue)


def _divide_by_one_plus_exp(x: Array, epilogue: str) -> None:
    """GELU and SiLU are both x / (1 + exp(-u)), and NumPy's exp is quicker than its tanh."""
    if epilogue == "gelu":
        scale = -2 * math.sqrt(2 / math.pi)
        u = x * x
        u *= 0.044715 * scale
        u += scale
        u *= x
    else:
        u = -x
    with np.errstate(over="ignore"):
        np.exp(u, out=u)
    u += 1
    x /= u


PEER = Peer(
    name="numpy",
    summary="OpenBLAS's sgemm, with the epilogue as a second pass",
    how_to_get="pip install numpy",
    runs_on=is_cpu,
    is_installed=lambda: True,
    open=NumpyGemm,
)
PEERS = {"numpy_blas": PEER}
