"""`softmax(scale * Q @ K.T) @ V`, for each head of each batch.

m counts queries and n keys, k is the head size D, and `batch` includes `heads`. With `kv_heads`,
runs of consecutive heads share a K and a V. `scale` is 1 / sqrt(D) unless it is given.

With `causal`, a query sees no key after its own position. That is i for query i, or with
`causal_end` i + n - m. A `window` limits it to that many keys, and alone implies `causal_end`.
"""

from typing import Any

from jmbench.dtypes import DTYPES
from jmbench.errors import InputError
from jmbench.problem import Extents, Problem, Rules, Shape, require_choice

# As in Stable Diffusion XL. `--size` sets the length alone.
USUAL_BATCH, USUAL_HEADS, USUAL_LENGTH, USUAL_HEAD_SIZE = 2, 10, 4096, 64
OPERAND_TYPES = tuple(dtype for dtype in DTYPES if dtype != "int8")
LEAST_SCALE, MOST_SCALE = 1e-6, 1e6


def settle(problem: Problem) -> dict[str, Any]:
    require_choice("dtype for attention", problem.dtype, OPERAND_TYPES)
    if problem.batch % max(problem.heads, 1):
        raise InputError(f"a batch of {problem.batch} is not whole sets of {problem.heads} heads")
    if problem.kv_heads and problem.heads % problem.kv_heads:
        raise InputError(f"--kv-heads {problem.kv_heads} does not divide the {problem.heads} heads")
    if problem.scale is not None and not LEAST_SCALE <= problem.scale <= MOST_SCALE:
        raise InputError(
            f"scale is {problem.scale}; it must be from {LEAST_SCALE} to {MOST_SCALE:g}"
        )
    at_end = problem.causal_end or bool(problem.window and not problem.causal)
    most_queries = problem.n if at_end else problem.n + (problem.window or problem.m) - 1
    if problem.m > most_queries:
        raise InputError(
            f"under this mask, {problem.m - most_queries} of the {problem.m} queries would see "
            f"none of the {problem.n} keys"
        )
    return {
        "causal": problem.causal or at_end,
        "causal_end": at_end,
        "kv_heads": None if problem.kv_heads == problem.heads else problem.kv_heads,
    }


def fields_of_shape(shape: Shape) -> dict[str, int]:
    batch, heads, *lengths, head_size = shape
    queries, keys = lengths[0], lengths[-1]
    return {"batch": batch * heads, "heads": heads, "m": queries, "n": keys, "k": head_size}


def shape_of_fields(problem: Extents) -> Shape:
    batch = problem.batch // max(problem.heads, 1)  # a damaged file may have no heads
    return (batch, problem.heads, problem.m, problem.n, problem.k)


RULES = Rules(
    options=("causal", "causal_end", "kv_heads", "window", "scale"),
    settle=settle,
    shape_forms=("BxHxSxD", "BxHxSqxSkxD"),
    shape_help="BxHxSxD or BxHxSqxSkxD for attention",
    default_size=USUAL_LENGTH,
    shape_of_size=lambda size: (USUAL_BATCH, USUAL_HEADS, size, USUAL_HEAD_SIZE),
    fields_of_shape=fields_of_shape,
    shape_of_fields=shape_of_fields,
)
