"""A problem as the arguments of scaled_dot_product_attention."""

from typing import Any

import numpy as np

from jmbench.problem import Problem
from jmbench.workloads.attention.mask import keys_seen, scores_seen


def shapes(problem: Problem) -> list[tuple[int, int, int, int]]:
    """Of Q, K and V. Unmasked heads that share their keys become one, which reads them once."""
    sequences, kv_heads = problem.batch // problem.heads, problem.kv_heads or problem.heads
    heads = problem.heads if _is_masked(problem) else kv_heads
    keys = (sequences, kv_heads, problem.n, problem.k)
    return [(sequences, heads, problem.heads // heads * problem.m, problem.k), keys, keys]


def keywords(torch: Any, problem: Problem, device: Any, element: Any) -> dict[str, Any]:
    if not _is_masked(problem):
        return {"scale": problem.scale}
    terms: dict[str, Any] = {"scale": problem.scale, "enable_gqa": bool(problem.kv_heads)}
    if not problem.window and (problem.m == problem.n or not problem.causal_end):
        return terms | {"is_causal": True}
    first, end = keys_seen(problem, np.arange(problem.m)[:, None])
    keys = np.arange(problem.n)
    # Given as booleans, the mask would be turned into this at every call.
    mask = np.where((keys >= first) & (keys < end), np.float32(0), np.float32(-np.inf))
    return terms | {"attn_mask": torch.from_numpy(mask).to(device, element)}


def _is_masked(problem: Problem) -> bool:
    return scores_seen(problem) < problem.m * problem.n
