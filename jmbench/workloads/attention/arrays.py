"""Turns the arguments of `jmbench.attention` into a problem and its operands."""

import math
from typing import Any

from jmbench.contender import Array, Operands
from jmbench.errors import InputError
from jmbench.problem import Problem
from jmbench.workloads.arrays import ARRAY_TYPES, ArrayCall, rounded


def attention_call(q: Array, k: Array, v: Array, dtype: str | None, **terms: Any) -> ArrayCall:
    """`terms` are Problem's fields for the mask and the scale."""
    _require_shapes(q, k, v)
    *leading, queries, head_size = q.shape
    problem = Problem(
        max(queries, 1),
        max(k.shape[-2], 1),
        max(head_size, 1),
        max(math.prod(leading), 1),
        dtype=dtype or _operand_type(q, k, v),
        op="attention",
        heads=leading[-1] if leading and q.size else 1,
        kv_heads=k.shape[-3] if leading and q.size else None,
        **terms,
    )

    def stacked(x: Array) -> Array:
        return rounded(x, problem.dtype).reshape(-1, *x.shape[-2:])

    return ArrayCall(problem, lambda: Operands(stacked(q), stacked(k), v=stacked(v)), q.shape)


def _require_shapes(q: Array, k: Array, v: Array) -> None:
    if min(q.ndim, k.ndim, v.ndim) < 2:
        fault = "each needs a sequence and a head size"
    elif k.shape != v.shape:
        fault = "k and v differ"
    elif q.ndim != k.ndim or q.shape[:-3] != k.shape[:-3]:
        fault = "their batches differ"
    elif q.shape[:-2] != k.shape[:-2] and (not k.shape[-3] or q.shape[-3] % k.shape[-3]):
        fault = "the heads of k do not divide those of q"
    elif q.shape[-1] != k.shape[-1]:
        fault = "their head sizes differ"
    elif q.size and not k.size:
        fault = "a softmax needs at least one key"
    else:
        return
    raise InputError(
        f"q is {q.shape}, k is {k.shape} and v is {v.shape}: {fault}; "
        "give q as (B, H, Sq, D), and k and v as (B, Hkv, Sk, D)"
    )


def _operand_type(q: Array, k: Array, v: Array) -> str:
    types = {name: ours for name, ours in ARRAY_TYPES.items() if ours not in ("int8", "e5m2")}
    if len({x.dtype.name for x in (q, k, v)}) > 1 or q.dtype.name not in types:
        raise InputError(
            f"q is {q.dtype}, k is {k.dtype} and v is {v.dtype}; give all three one of "
            f"{', '.join(types)}, or pass dtype= to have them rounded"
        )
    return types[q.dtype.name]
