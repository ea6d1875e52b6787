"""PyTorch on the CPU: oneDNN's linear layer with packed weights and a fused epilogue.

These are the operators that torch.compile emits for a frozen model. They allocate their own output,
in the type of their input.
"""

import time
from collections.abc import Callable
from typing import Any, assert_never

from jmbench.backends import host
from jmbench.backends.device import Device
from jmbench.contender import Array, Operands, Output, Sample, Terms
from jmbench.errors import UnsupportedError
from jmbench.peers._host import time_calls
from jmbench.peers._peer import Peer, is_cpu, is_importable, terms_note
from jmbench.peers.pytorch import on_cpu
from jmbench.problem import Epilogue, Problem


class TorchLinear:
    def __init__(self, problem: Problem, device: Device) -> None:
        if problem.dtype == "int8":
            raise UnsupportedError("PyTorch's fused linear layer has no int32 output")
        if (
            problem.batch > 1
            and problem.b_batch > 1
            and (problem.bias or problem.activation != Epilogue.NONE)
        ):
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
        problem, torch = self._problem, self._torch
        a = on_cpu.to_tensor(torch, operands.a, self._dtype)
        bias = None if operands.bias is None else torch.from_numpy(operands.bias)
        self._pack_ms: float | None = None
        if operands.ends is not None:
            # PyTorch's own grouped product is such a loop on a CPU, but packs nothing.
            groups = zip(a[0].tensor_split(operands.ends[:-1].tolist()), operands.b, strict=True)
            calls = [self._linear(rows, b, None) for rows, b in groups if len(rows)]
            self._call = lambda: [call() for call in calls]
        elif problem.b_batch > 1:
            b = on_cpu.to_tensor(torch, operands.b, self._dtype)
            self._call = lambda: torch.matmul(a, b)
        else:
            self._call = self._linear(a, operands.b[0], bias)
        return Terms(pack_ms=self._pack_ms, note=terms_note(problem, self._dtype, self._dtype))

    def poison_output(self) -> None:
        self._result = None

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        return time_calls(self._compute, iterations, cold, self._openmp)

    def output(self) -> Output:
        result = self._torch.cat(self._result)[None] if self._problem.experts else self._result
        return Output(on_cpu.to_array(self._torch, result, self._dtype))

    def close(self) -> None:
        self._result = None

    def _linear(self, a: Any, b: Array, bias: Any) -> Callable[[], Any]:
        operators = self._torch.ops.mkldnn
        plain = on_cpu.to_tensor(self._torch, b, self._dtype)
        start = time.perf_counter()
        weight = operators._reorder_linear_weight(plain.T.contiguous(), a.numel() // len(b))
        self._pack_ms = (self._pack_ms or 0) + (time.perf_counter() - start) * 1e3
        attribute, algorithm = _post_op(self._problem.activation)
        linear = operators._linear_pointwise.default
        return lambda: linear(a, weight, bias, attribute, [], algorithm)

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
    ops=("gemm", "grouped_gemm"),
)
