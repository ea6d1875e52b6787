"""numba-dpex: what a tiled kernel written in Python gets. It runs in a process of its own."""

import atexit
import functools
import multiprocessing
import subprocess
import time
from pathlib import Path
from typing import Any, assert_never

import numpy as np

from jmbench.backends.device import Device
from jmbench.backends.discovery import backend_for
from jmbench.contender import (
    GUARD_BYTES,
    POISON,
    Array,
    Operands,
    Output,
    Sample,
    Terms,
    as_stored,
    between_guards,
)
from jmbench.errors import UnavailableError, UnsupportedError
from jmbench.peers._peer import Peer, is_cpu_or_intel_gpu, terms_note
from jmbench.peers.dpex import environment
from jmbench.problem import Epilogue, Problem

SCRIPT = Path(__file__).with_name("helper.py")


class Helper:
    """The process. It stays for the next problem, so that the kernel is compiled once."""

    def __init__(self, device: Device) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        with theirs:
            arguments = [str(SCRIPT), str(theirs.fileno()), device.id]
            try:
                self.process = subprocess.Popen(
                    [environment.python(), "-I", "-W", "ignore", *arguments],
                    env=environment.variables(device.id),
                    stdin=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                )
            except OSError as error:  # the Python that it was made from may be gone
                raise UnavailableError(
                    f"{error}; delete {environment.DOWNLOAD.prefix} and run: {PEER.how_to_get}"
                ) from error
        atexit.register(self._stop)

    def ask(self, key: int, method: str, *arguments: Any) -> Any:
        try:
            self._connection.send((key, method, arguments))
            succeeded, result = self._connection.recv()
        except (EOFError, OSError) as error:
            helper_for.cache_clear()
            status = self.process.wait()
            raise RuntimeError(f"numba-dpex's process ended with status {status}") from error
        if not succeeded:
            raise UnavailableError(f"numba-dpex: {result}")
        return result

    def _stop(self) -> None:
        self.process.kill()
        self.process.wait()


helper_for = functools.cache(Helper)


class DpexGemm:
    def __init__(self, problem: Problem, device: Device) -> None:
        if problem.dtype == "int8":
            raise UnsupportedError("the numba-dpex kernel is written for floating point")
        self._problem, self._device = problem, device
        self._shape = (problem.batch, problem.m, problem.n)
        self._ask = functools.partial(helper_for(device).ask, id(self))
        self._ask("open", self._shape, GUARD_BYTES, _helpers_name(problem.activation))

    def prepare(self, operands: Operands) -> Terms:
        problem = self._problem
        a, b = as_stored(operands.a, problem.layout[0]), operands.b.astype(np.float32)
        start = time.perf_counter()
        b = np.ascontiguousarray(b)
        pack_ms = (time.perf_counter() - start) * 1e3 if problem.layout[1] == "t" else None
        bias = np.zeros(problem.n) if operands.bias is None else operands.bias
        self._ask("prepare", *map(_portable, (a, b, bias)), problem.layout[0] == "t")
        return Terms(pack_ms=pack_ms, note=terms_note(problem, "fp32", "fp32"))

    def poison_output(self) -> None:
        self._ask("fill", POISON)

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        seconds = 0.0
        for count in [1] * iterations if cold else [iterations]:
            if cold:
                backend: Any = backend_for(self._device)
                backend.empty_caches()
            seconds += self._ask("time", count, not cold)
        ms = seconds * 1e3 / iterations
        return Sample(ms, ms)

    def output(self) -> Output:
        return between_guards(np.frombuffer(self._ask("read"), np.uint8), np.float32, self._shape)

    def close(self) -> None:
        self._ask("close")


def _helpers_name(epilogue: Epilogue) -> str:
    """The helper cannot import jmbench, so this lists what its `activate` knows."""
    match epilogue:
        case Epilogue.NONE | Epilogue.RELU | Epilogue.GELU | Epilogue.GELU_ERF | Epilogue.SILU:
            return epilogue.value
        case _:
            assert_never(epilogue)


def _portable(array: Array) -> tuple[bytes, tuple[int, ...]]:
    """The NumPy over there is too old to unpickle an array from this one."""
    return array.astype(np.float32, copy=False).tobytes(), array.shape


PEER = Peer(
    name="numba-dpex",
    summary="a work-group-tiled kernel written in Python, with the epilogue fused",
    how_to_get="jmbench peers install numba-dpex",
    runs_on=is_cpu_or_intel_gpu,
    is_installed=lambda: environment.DOWNLOAD.is_complete,
    open=DpexGemm,
    downloads=(environment.DOWNLOAD,),
    details=lambda: [f"{environment.VERSION} in {environment.DOWNLOAD.prefix}"],
)
PEERS = {"dpex": PEER}
