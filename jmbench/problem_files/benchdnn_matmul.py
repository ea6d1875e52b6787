"""What one problem and one value of each option mean to benchdnn's matmul driver."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from jmbench.dtypes import our_type
from jmbench.errors import InputError
from jmbench.problem import Epilogue
from jmbench.problem_files.benchdnn_terms import (
    DIMS,
    NEUTRAL,
    Dims,
    layout_letter,
    left_over,
    parse_dims,
    parse_problem,
    spelt,
)
from jmbench.problem_files.request import Request, Unsupported, input_types
from jmbench.problem_files.source import extent

FORMS = {
    "dt": (r"(\w+(:\w+:\w+)?)?", "one type or SRC:WEI:DST"),
    "grouped": (r"([0-9]:[0-9]{1,9}:[0-9]+(\+[0-9]+)*(:[0-9]+)?)?", "DIM:GROUPS:SIZE+SIZE+..."),
    "bia-mask": (r"[0-9]{0,9}", "a whole number"),
    "strides": (rf"(({DIMS})?:({DIMS})?:({DIMS})?)?", "SRC:WEI:DST, such as 16x1:8x1:"),
}
# Each post-op's epilogue, and the alpha that it must have for that.
POST_OPS = {
    "relu": (Epilogue.RELU, 0.0),
    "swish": (Epilogue.SILU, 1.0),
    "gelu_tanh": (Epilogue.GELU, None),
    "gelu_erf": (Epilogue.GELU_ERF, None),
}
POST_OP_DEFAULTS = (0.0, 0.0, 1.0)  # alpha, beta and scale
DEFAULT_BIAS_MASK = 2  # the second dimension


@dataclass(frozen=True)
class Shapes:
    a: Dims
    b: Dims
    c: Dims
    name: str | None


def request(word: str, options: dict[str, str]) -> Request:
    """Takes from `options` those that it knows; what is left is what we lack."""
    grouped = options.pop("grouped", "")
    shapes = _shapes(word, is_grouped=bool(grouped))
    *batches, m, n = shapes.c
    fields: dict[str, Any] = {"m": m, "n": n, "k": shapes.a[-1], "batch": math.prod(batches)}
    bias_mask = int(options.pop("bia-mask", "") or DEFAULT_BIAS_MASK)
    a, b, c = _orders(shapes, options)
    fields |= _types(options.pop("dt", "") or "f32", options.pop("attr-fpmath", ""))
    fields |= {
        "name": shapes.name,
        "broadcast": _broadcast(shapes),
        "layout": _layout(a, b),
        "bias": _bias(options.pop("bia-dt", ""), bias_mask, shapes.c),
        "epilogue": _epilogue(options.pop("attr-post-ops", "")),
    }
    refusals = []
    if grouped:
        dimension, groups, sizes = grouped.split(":")[:3]
        fields["broadcast"] = "none"
        if dimension == "0" and shapes.b[:-2] == [int(groups)]:
            fields |= {"experts": int(groups), "group_sizes": sizes}
        else:
            refusals.append(f"--grouped={dimension}:{groups} is not rows of A, each with its B")
    if c.letter != "n":
        refusals.append(f"{c.option} is not row-major, as our C always is")
    return Request(fields, refusals + left_over(options))


def _shapes(word: str, is_grouped: bool) -> Shapes:
    a, b, stated, name = parse_problem(word, '8x64:64x32 or 2x8x4:2x4x6n"name"')
    if is_grouped and len(a) == 2 and a[-1] == b[-2]:
        return Shapes(a, b, [a[0], b[-1]], name)  # B or C has a dimension for the groups
    if len(a) != len(b) or a[-1] != b[-2]:
        raise InputError(f"{spelt(a)} and {spelt(b)} differ in K or in their number of dimensions")
    hint = "; for attention, put --sdpa first" if stated and stated[-2] == b[-1] else ""
    batches = list(zip(a[:-2], b[:-2], strict=True))
    if any(x != y and 1 not in (x, y) for x, y in batches):
        raise InputError(f"the batches of {spelt(a)} and {spelt(b)} do not broadcast{hint}")
    c = [*(y if x == 1 else x for x, y in batches), a[-2], b[-1]]
    if stated and stated != c:
        raise InputError(f"{spelt(a)} times {spelt(b)} is {spelt(c)}, not {spelt(stated)}{hint}")
    extent("the batch", str(math.prod(c[:-2])), least=0)
    return Shapes(a, b, c, name)


def _types(dt: str, fpmath: str) -> dict[str, str | Unsupported]:
    a, b, c = dt.split(":") if ":" in dt else [dt] * 3
    types, mode = input_types(a, b), fpmath.partition(":")[0]
    if types["dtype"] == "fp32" and mode not in NEUTRAL:
        unsupported = Unsupported(f"--attr-fpmath={fpmath} is not supported")
        types["dtype"] = mode if mode == "tf32" else unsupported
    return types | {"out_dtype": our_type(c)}


def _broadcast(shapes: Shapes) -> str | Unsupported:
    a, b = shapes.a[:-2], shapes.b[:-2]
    if a == b:
        return "none"
    if 1 in (math.prod(a), math.prod(b)):
        return "a" if math.prod(a) == 1 else "b"
    pair = f"{spelt(a)} and {spelt(b)}"
    return Unsupported(
        f"batches of {pair} broadcast in part; a batch can share only one whole A or B"
    )


class _Order(NamedTuple):
    letter: str  # empty if it is neither plain nor transposed
    option: str  # which asked for it


def _orders(shapes: Shapes, options: dict[str, str]) -> Iterator[_Order]:
    """Of A, B and C."""
    every = options.pop("strides", "") or "::"
    tensors = {"stag": shapes.a, "wtag": shapes.b, "dtag": shapes.c}
    for (option, dims), strides in zip(tensors.items(), every.split(":"), strict=True):
        tag = options.pop(option, "")
        if strides:
            yield _Order(_letter_of_strides(dims, parse_dims(strides)), f"--strides={every}")
        else:
            yield _Order(layout_letter(tag, len(dims)), f"--{option}={tag}")


def _letter_of_strides(dims: Dims, strides: Dims) -> str:
    *batches, rows, columns = dims
    of_batches = [math.prod(dims[axis + 1 :]) for axis in range(len(batches))]
    for letter, last in (("n", [columns, 1]), ("t", [1, rows])):
        steps = zip(dims, strides, of_batches + last, strict=False)
        if len(strides) == len(dims) and all(size == 1 or x == y for size, x, y in steps):
            return letter
    return ""


def _layout(a: _Order, b: _Order) -> str | Unsupported:
    for order in (a, b):
        if not order.letter:
            return Unsupported(f"{order.option} is no dense layout, plain or transposed")
    return a.letter + b.letter


def _bias(dtype: str, mask: int, c: list[int]) -> bool | Unsupported:
    if dtype in ("", "undef"):
        return False
    dims = [size if mask >> axis & 1 else 1 for axis, size in enumerate(c)]
    if math.prod(dims[:-1]) == 1 and dims[-1] == c[-1]:
        return True
    return Unsupported(f"--bia_mask={mask} is not one bias per column")


def _epilogue(post_ops: str) -> str | Unsupported:
    if not post_ops:
        return Epilogue.NONE.value
    unsupported = Unsupported(f"--attr-post-ops={post_ops} is none of our epilogues")
    name, *texts = post_ops.removeprefix("eltwise_").split(":")
    try:
        alpha, _, scale = [*map(float, texts), *POST_OP_DEFAULTS[len(texts) :]]
        epilogue, needed_alpha = POST_OPS[name]
    except (KeyError, ValueError):
        return unsupported
    return epilogue.value if scale == 1 and needed_alpha in (None, alpha) else unsupported
