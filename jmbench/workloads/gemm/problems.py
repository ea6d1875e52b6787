"""`C = epilogue(A @ B + bias)`, where A is m by k and B is k by n.

`layout` has a letter for A and one for B: `n` is row-major, `t` is stored transposed.
`broadcast` names the operand of which the whole batch shares one matrix.
`weights` is B's format where that is not `dtype`. Blocks lie along K, so their layout is `t`.
With `activations`, A is rounded to that format before it is multiplied.
"""

from jmbench.dtypes import FP8_TYPES, WEIGHT_BLOCKS, out_dtypes_of
from jmbench.errors import InputError
from jmbench.problem import EPILOGUES, Epilogue, Problem, Rules, require_choice

INTEGER_EPILOGUES = sorted(epilogue.value for epilogue in Epilogue if epilogue.is_exact)


def settle(problem: Problem) -> dict[str, str]:
    if problem.heads != 1:
        raise InputError("heads are for --op attention")
    dtype, is_integer = problem.dtype, problem.dtype == "int8"
    out_dtype = problem.out_dtype or out_dtypes_of(dtype)[0]
    require_choice(f"out-dtype for {dtype}", out_dtype, out_dtypes_of(dtype))
    epilogue = problem.epilogue or ("none" if is_integer else "gelu")
    epilogues = INTEGER_EPILOGUES if is_integer else EPILOGUES
    require_choice(f"epilogue for {dtype}", epilogue, epilogues)
    settled = {"out_dtype": out_dtype, "epilogue": epilogue}

    if problem.activations and dtype != "bf16":
        raise InputError(f"--activations {problem.activations} quantises bf16, not {dtype}")
    if problem.activations and not problem.weights:
        raise InputError(f"--activations {problem.activations} needs --weights, such as q4_0")
    if weights := problem.weights:
        activations = FP8_TYPES if weights in FP8_TYPES else ("bf16",)
        require_choice(f"dtype for {weights} weights", dtype, activations)
        if block := WEIGHT_BLOCKS.get(weights):
            if problem.k % block.weights:
                raise InputError(
                    f"k is {problem.k}; {weights} needs whole blocks of {block.weights} weights"
                )
            settled["layout"] = problem.layout[0] + "t"
    return settled


RULES = Rules(
    options=(
        "batch",
        "broadcast",
        "out_dtype",
        "layout",
        "epilogue",
        "bias",
        "weights",
        "activations",
    ),
    settle=settle,
    shape_forms=("MxNxK",),
    shape_help="MxNxK, such as 1024x4096x512",
    default_size=2048,
    shape_of_size=lambda size: (size, size, size),
    fields_of_shape=lambda shape: dict(zip("mnk", shape, strict=True)),
    shape_of_fields=lambda problem: (problem.m, problem.n, problem.k),
)
