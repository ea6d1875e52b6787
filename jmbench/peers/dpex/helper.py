"""The numba-dpex kernel, and the process that runs it. This is a script for that environment.

A request is (key of a Product, method, arguments), in Python's own types. The answer is
(True, result), or (False, reason) if the case cannot run.
"""
# mypy: disable-error-code="import-not-found, untyped-decorator"

import contextlib
import ctypes
import math
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import dpctl
import dpctl.memory
import dpctl.tensor
import numba_dpex as dpex
import numpy as np
from numba_dpex import kernel_api as kapi

PR_SET_PDEATHSIG = 1
QUICK_S = 0.02  # under this, waking the threads would show in a call's time
LONGEST_SETTLING_S = 0.5
POLL_S = 0.0005
SIDE = 16  # a work-group is SIDE by SIDE work-items
ROWS, COLUMNS = 8, 4  # of C, which each work-item accumulates in registers
TILE_M, TILE_N, TILE_K = SIDE * ROWS, SIDE * COLUMNS, 32
EPILOGUES = ("none", "relu", "gelu", "gelu_erf", "silu")
NONE, RELU, GELU, GELU_ERF, SILU = range(len(EPILOGUES))
# A bare literal would be a float64, and would drag the arithmetic with it.
ZERO, HALF, ONE, ROOT_HALF, NAN = map(np.float32, (0, 0.5, 1, math.sqrt(0.5), math.nan))
LINEAR, CUBIC = (np.float32(2 * math.sqrt(2 / math.pi) * term) for term in (1, 0.044715))


@dpex.device_func
def activate(x: Any, epilogue: int) -> Any:
    if epilogue == NONE:
        return x
    if epilogue == RELU:
        return max(x, ZERO)
    if epilogue == GELU_ERF:
        return HALF * x * (ONE + math.erf(x * ROOT_HALF))
    if epilogue == GELU:
        return x / (ONE + math.exp(-x * (LINEAR + CUBIC * x * x)))
    if epilogue == SILU:
        return x / (ONE + math.exp(-x))
    return NAN  # a kernel cannot raise, but this fails the check


@dpex.kernel
def gemm(
    item: Any, a: Any, b: Any, bias: Any, c: Any, a_tile: Any, b_tile: Any, epilogue: int
) -> None:
    """A work-group walks along K, staging a tile of A and one of B in local memory."""
    m, n, k = c.shape[1], c.shape[2], a.shape[2]
    # Unlike in SYCL, neighbours in the first dimension share a vector. The other order is scalar.
    x, y, matrix = item.get_local_id(0), item.get_local_id(1), item.get_global_id(2)
    group = item.get_group()
    left, top = group.get_group_id(0) * TILE_N, group.get_group_id(1) * TILE_M
    a_matrix, b_matrix = matrix % a.shape[0], matrix % b.shape[0]
    accumulators = kapi.PrivateArray((ROWS, COLUMNS), np.float32, fill_zeros=True)
    for step in range((k + TILE_K - 1) // TILE_K):
        for i in range(TILE_M // SIDE):
            for j in range(TILE_K // SIDE):
                row, inner = top + i * SIDE + y, step * TILE_K + j * SIDE + x
                value = a[a_matrix, row, inner] if row < m and inner < k else ZERO
                a_tile[(i * SIDE + y) * TILE_K + j * SIDE + x] = value
        for i in range(TILE_K // SIDE):
            for j in range(TILE_N // SIDE):
                inner, column = step * TILE_K + i * SIDE + y, left + j * SIDE + x
                value = b[b_matrix, inner, column] if inner < k and column < n else ZERO
                b_tile[(i * SIDE + y) * TILE_N + j * SIDE + x] = value
        kapi.group_barrier(group)
        for inner in range(TILE_K):
            for i in range(ROWS):
                value = a_tile[(i * SIDE + y) * TILE_K + inner]
                for j in range(COLUMNS):
                    accumulators[i, j] += value * b_tile[inner * TILE_N + j * SIDE + x]
        kapi.group_barrier(group)
    for i in range(ROWS):
        for j in range(COLUMNS):
            row, column = top + i * SIDE + y, left + j * SIDE + x
            if row < m and column < n:
                c[matrix, row, column] = activate(accumulators[i, j] + bias[column], epilogue)


@dpex.dpjit
def repeat(count: int, space: Any, arguments: Any) -> None:
    for _ in range(count):
        dpex.call_kernel(gemm, space, *arguments)


class Product:
    """One problem's memory on the device."""

    def __init__(self, queue: Any, shape: tuple[int, int, int], guard: int, epilogue: str) -> None:
        batch, m, n = shape
        self._queue, self._epilogue = queue, EPILOGUES.index(epilogue)
        self._guarded = dpctl.memory.MemoryUSMDevice(4 * batch * m * n + 2 * guard, queue=queue)
        self._c = dpctl.tensor.usm_ndarray(shape, "f4", buffer=self._guarded, offset=guard // 4)
        items = (math.ceil(n / TILE_N) * SIDE, math.ceil(m / TILE_M) * SIDE, batch)
        self._space = kapi.NdRange(items, (SIDE, SIDE, 1))
        self._seconds = math.inf

    def prepare(self, a: Any, b: Any, bias: Any, transpose_a: bool) -> None:
        a, b, bias = (
            dpctl.tensor.asarray(np.frombuffer(data, "f4").reshape(shape), sycl_queue=self._queue)
            for data, shape in (a, b, bias)
        )
        tiles = (kapi.LocalAccessor(side * TILE_K, np.float32) for side in (TILE_M, TILE_N))
        self._arguments = (a.mT if transpose_a else a, b, bias, self._c, *tiles, self._epilogue)

    def fill(self, byte: int) -> None:
        self._guarded.memset(byte)

    def time(self, count: int, wake: bool) -> float:
        if wake and self._seconds < QUICK_S:
            repeat(1, self._space, self._arguments)  # the threads went to sleep after the last call
        start = time.perf_counter()
        repeat(count, self._space, self._arguments)
        seconds = time.perf_counter() - start
        self._seconds = seconds / count
        return seconds

    def read(self) -> bytes:
        return bytes(self._guarded.tobytes())


def wait_for_idle_threads() -> None:
    """The parent's timer cannot see this process's threads, which spin on after a launch."""
    end, ours = time.perf_counter() + LONGEST_SETTLING_S, str(threading.get_native_id())
    while time.perf_counter() < end:
        with contextlib.suppress(OSError):  # a thread ended while it was being read
            others = [task for task in Path("/proc/self/task").iterdir() if task.name != ours]
            if all(") R " not in (task / "stat").read_text() for task in others):
                return
        time.sleep(POLL_S)


def default_queue(device: str) -> Any:
    """A LocalAccessor always belongs to this queue, and a kernel's arguments must share one."""
    default = dpctl.SyclDevice()
    if default.filter_string != device:
        raise dpctl.SyclDeviceCreationError(device)
    return dpctl.tensor.Device.create_device(default).sycl_queue


def serve(parent: Connection, device: str) -> None:
    products: dict[int, Product] = {}
    while True:
        key, method, arguments = parent.recv()
        try:
            result = None
            if method == "open":
                products[key] = Product(default_queue(device), *arguments)
            elif method == "close":
                products.pop(key, None)
            else:
                result = getattr(products[key], method)(*arguments)
            answer = (True, result)
        except dpctl.SyclDeviceCreationError:
            answer = (False, f"its older SYCL runtime does not offer {device} as its default")
        except (MemoryError, dpctl.memory.USMAllocationError):
            answer = (False, "not enough memory")
        wait_for_idle_threads()
        parent.send(answer)


if __name__ == "__main__":
    # This also ends a kernel in mid-flight. A parent that is already gone reads as an end of file.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    with contextlib.suppress(EOFError):
        serve(Connection(int(sys.argv[1])), sys.argv[2])
