"""`softmax(Q @ K.T / sqrt(D)) @ V`, for each head of each batch.

m counts queries and n keys, k is the head size D, and `batch` includes `heads`.
With `causal`, query i sees keys 0 to i.
"""

from jmbench.dtypes import DTYPES
from jmbench.errors import InputError
from jmbench.problem import Extents, Problem, Rules, Shape, require_choice

# As in Stable Diffusion XL. `--size` sets the length alone.
USUAL_BATCH, USUAL_HEADS, USUAL_LENGTH, USUAL_HEAD_SIZE = 2, 10, 4096, 64
OPERAND_TYPES = tuple(dtype for dtype in DTYPES if dtype != "int8")


def settle(problem: Problem) -> dict[str, str]:
    require_choice("dtype for attention", problem.dtype, OPERAND_TYPES)
    if problem.batch % max(problem.heads, 1):
        raise InputError(f"a batch of {problem.batch} is not whole sets of {problem.heads} heads")
    return {}


def fields_of_shape(shape: Shape) -> dict[str, int]:
    batch, heads, *lengths, head_size = shape
    queries, keys = lengths[0], lengths[-1]
    return {"batch": batch * heads, "heads": heads, "m": queries, "n": keys, "k": head_size}


def shape_of_fields(problem: Extents) -> Shape:
    batch = problem.batch // max(problem.heads, 1)  # a damaged file may have no heads
    return (batch, problem.heads, problem.m, problem.n, problem.k)


RULES = Rules(
    options=("causal",),
    settle=settle,
    shape_forms=("BxHxSxD", "BxHxSqxSkxD"),
    shape_help="BxHxSxD or BxHxSqxSkxD for attention",
    default_size=USUAL_LENGTH,
    shape_of_size=lambda size: (USUAL_BATCH, USUAL_HEADS, size, USUAL_HEAD_SIZE),
    fields_of_shape=fields_of_shape,
    shape_of_fields=shape_of_fields,
)
