"""Asks a kernel's own C++ how it would run a problem."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jmbench.backends import runtime
from jmbench.kernels.catalogue import Kernel, shape_text
from jmbench.kernels.defaults import Blocking
from jmbench.kernels.target import Target
from jmbench.problem import Problem


@dataclass(frozen=True)
class Choice:
    """A kernel and its blocking. It may adapt what is `preferred` to the shape, but not `fixed`."""

    kernel: Kernel
    preferred: Blocking = field(default_factory=dict)
    fixed: Blocking = field(default_factory=dict)
    tuned: bool = False
    fixes_sub_group_block: bool = False  # the user chose this instance by its `sg`

    def spell(self, blocking: Mapping[str, object]) -> str | None:
        sg = {"sg": shape_text(self.kernel.sub_group_block)} if self.fixes_sub_group_block else {}
        return blocking_text({**sg, **blocking})


def plan(
    choice: Choice,
    problem: Problem,
    target: Target,
    buffers: Mapping[str, tuple[int, int]] | None = None,
) -> Any:
    """The module's Plan. Without `buffers` (address and size by name) only its sizes mean much."""
    native = runtime.native()
    request = native.Problem(
        m=problem.m,
        n=problem.n,
        k=problem.k,
        batch=problem.batch,
        a_batch=problem.a_batch,
        b_batch=problem.b_batch,
        a_transposed=problem.layout[0] == "t",
        b_transposed=problem.layout[1] == "t",
        bias=problem.bias,
        epilogue=getattr(native.Epilogue, problem.epilogue),
        out_type=getattr(native.Type, problem.out_dtype),
        weights=getattr(native.Weights, problem.weights or "plain"),
        causal=problem.causal,
    )
    model = target.model
    limits = native.Device(model.compute_units, model.max_group_size, model.local_bytes)
    kernel = _library(choice.kernel.library)[choice.kernel.index]
    return kernel.plan(request, limits, choice.preferred, choice.fixed, buffers or {})


def blocking_text(blocking: Mapping[str, object]) -> str | None:
    """As `--blocking` takes it."""
    first = [name for name in ("sg", "wg_m", "wg_n", "wg_k") if name in blocking]
    order = first + sorted(blocking.keys() - first)
    return " ".join(f"{name}={blocking[name]}" for name in order) or None


@functools.cache
def _library(path: Path) -> list[Any]:
    try:
        return list(runtime.native().load_kernels(str(path)))
    except RuntimeError as error:
        raise runtime.mismatch(str(error)) from error
