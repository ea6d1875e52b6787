"""PyTorch on the CPU: oneDNN's linear layer with packed weights and a fused epilogue.

These are the operators that torch.compile emits for a frozen model. They allocate their own output,
in the type of their input.
"""

import time
from collections.abc import Callable
from typing import Any, assert_never

from jmbench.backends import host
from jmbench.backends.device import Device
from jmbench.contender import Operands, Output, Sample, Terms
from jmbench.errors import UnsupportedError
from jmbench.peers._host import time_calls
from jmbench.peers._peer import Peer, is_cpu, is_importable, terms_note
from jmbench.peers.pytorch import on_cpu
from jmbench.problem import Epilogue, Problem


class TorchLinear:
    def __init__(self, problem: Problem, device: Device) -> None:
        if problem.dtype == "int8":
            raise UnsupportedError("PyTorch's fused linear layer has no int32 output")
        if problem.b_batch > 1 and (problem.bias or problem.activation != Epilogue.NONE):
            raise UnsupportedError("PyTorch fuses no epilogue into a batched product")
        host.keep_freed_memory()
        torch = on_cpu.load()
        self._torch, self._problem = torch, problem
        self._openmp = on_cpu.openmp_of(torch)
        operators = torch.ops.mkldnn
        has_type = {
            "bf16": operators._is_mkldnn_bf16_supported(),
            "fp16": operators._is_mkldnn_fp16_supported(),
        }
        self._dtype = problem.dtype if has_type.get(problem.dtype) else "fp32"
        self._result: Any = None
        self._call: Callable[[], Any]

    def prepare(self, operands: Operands) -> Terms:
        problem, operators = self._problem, self._torch.ops.mkldnn
        a = on_cpu.to_tensor(self._torch, operands.a, self._dtype)
        b = on_cpu.to_tensor(self._torch, operands.b, self._dtype)
        start = time.perf_counter()
        if problem.b_batch > 1:
            self._call = lambda: self._torch.matmul(a, b)
        else:
            bias = None if operands.bias is None else self._torch.from_numpy(operands.bias)
            weight = operators._reorder_linear_weight(
                b[0].T.contiguous(), problem.batch * problem.m
            )
            attribute, algorithm = _post_op(problem.activation)
            linear = operators._linear_pointwise.default
            self._call = lambda: linear(a, weight, bias, attribute, [], algorithm)
        pack_ms = (time.perf_counter() - start) * 1e3 if problem.b_batch == 1 else None
        return Terms(pack_ms=pack_ms, note=terms_note(problem, self._dtype, self._dtype))

    def poison_output(self) -> None:
        self._result = None

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        return time_calls(self._compute, iterations, cold, self._openmp)

    def output(self) -> Output:
        return Output(on_cpu.to_array(self._torch, self._result, self._dtype))

    def close(self) -> None:
        self._result = None

    def _compute(self) -> None:
        self._result = None  # so that the new output takes the old one's memory
        self._result = self._call()


def _post_op(epilogue: Epilogue) -> tuple[str, str]:
    """oneDNN's name for it, and its algorithm."""
    match epilogue:
        case Epilogue.NONE:
            return "none", ""
        case Epilogue.RELU:
            return "relu", ""
        case Epilogue.GELU:
            return "gelu", "tanh"
        case Epilogue.GELU_ERF:
            return "gelu", "none"
        case Epilogue.SILU:
            return "swish", ""
        case _:
            assert_never(epilogue)


PEER = Peer(
    name="torch",
    summary="oneDNN's fused linear layer with packed weights",
    how_to_get="pip install torch",
    runs_on=is_cpu,
    is_installed=lambda: is_importable("torch"),
    open=TorchLinear,
)
