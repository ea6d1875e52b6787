"""Asks a kernel's own C++ how it would run a problem."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import assert_never

from jmbench.backends import native, runtime
from jmbench.kernels.catalogue import Kernel, shape_text
from jmbench.kernels.defaults import Blocking
from jmbench.kernels.isolation import NoAnswerError, call_isolated
from jmbench.kernels.target import Target
from jmbench.problem import Epilogue, Problem

SIZING_S = 2.0


@dataclass(frozen=True)
class Choice:
    """A kernel and its blocking. It may adapt what is `preferred` to the shape, but not `fixed`."""

    kernel: Kernel
    preferred: Blocking = field(default_factory=dict)
    fixed: Blocking = field(default_factory=dict)
    tuned: bool = False
    fixes_sub_group_block: bool = False  # the user chose this instance by its `sg`
    note: str | None = None  # for its results: why this kernel, if that may surprise

    def spell(self, blocking: Mapping[str, object]) -> str | None:
        sg = {"sg": shape_text(self.kernel.sub_group_block)} if self.fixes_sub_group_block else {}
        return blocking_text({**sg, **blocking})


def plan(
    choice: Choice,
    problem: Problem,
    target: Target,
    buffers: Mapping[str, tuple[int, int]] | None = None,
) -> "native.Plan":
    """Without `buffers` (address and size by name) only its sizes mean much."""
    request = native.Problem(
        m=problem.a_rows,
        n=problem.n,
        k=problem.k,
        batch=problem.batch,
        a_batch=problem.a_batch,
        b_batch=problem.b_batch,
        a_transposed=problem.layout[0] == "t",
        b_transposed=problem.layout[1] == "t",
        bias=problem.bias,
        epilogue=_native_epilogue(problem.activation),
        out_type=getattr(native.Type, problem.out_dtype),
        weights=getattr(native.Weights, problem.weights or "plain"),
        causal=problem.causal,
        causal_end=problem.causal_end,
        window=problem.window or 0,
        scale=problem.scale or 0,
    )
    model = target.model
    limits = native.Device(model.compute_units, model.max_group_size, model.local_bytes)
    kernel = _library(choice.kernel.library)[choice.kernel.index]
    return kernel.plan(request, limits, choice.preferred, choice.fixed, buffers or {})


@dataclass(frozen=True)
class Sizing:
    refusal: str | None = None
    weights_bytes: int = 0
    scratch_bytes: int = 0
    blocking: Blocking = field(default_factory=dict)


def sizing(choice: Choice, problem: Problem, target: Target) -> Sizing:
    """Safe outside a worker. A user's `plan` that gives no answer is left for its case to meet."""

    def ask() -> Sizing:
        planned = plan(choice, problem, target)
        return Sizing(
            planned.refusal, planned.weights_bytes, planned.scratch_bytes, planned.blocking
        )

    if not choice.kernel.recipe:
        return ask()
    runtime.native()  # loaded once, and not in every fork
    try:
        return call_isolated(ask, SIZING_S)
    except NoAnswerError:
        return Sizing()


def _native_epilogue(activation: Epilogue) -> "native.Epilogue":
    """Spelt out, so that mypy finds an activation that the kernels lack."""
    match activation:
        case Epilogue.NONE:
            return native.Epilogue.none
        case Epilogue.GELU:
            return native.Epilogue.gelu
        case Epilogue.GELU_ERF:
            return native.Epilogue.gelu_erf
        case Epilogue.RELU:
            return native.Epilogue.relu
        case Epilogue.SILU:
            return native.Epilogue.silu
        case _:
            assert_never(activation)


def blocking_text(blocking: Mapping[str, object]) -> str | None:
    """As `--blocking` takes it."""
    first = [name for name in ("sg", "wg_m", "wg_n", "wg_k") if name in blocking]
    order = first + sorted(blocking.keys() - first)
    return " ".join(f"{name}={blocking[name]}" for name in order) or None


@functools.cache
def _library(path: Path) -> list["native.KernelInfo"]:
    try:
        return list(native.load_kernels(str(path)))
    except RuntimeError as error:
        raise runtime.mismatch(str(error)) from error
