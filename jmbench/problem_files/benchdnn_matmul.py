"""What one problem and one value of each option mean to benchdnn's matmul driver."""

import math
import re
import string
from dataclasses import dataclass
from typing import Any

from jmbench.errors import InputError
from jmbench.problem import Epilogue
from jmbench.problem_files.request import Request, Unsupported, input_types, our_type
from jmbench.problem_files.source import case_name, extent, quoted

DIMS = r"[0-9]+(?:x[0-9]+){1,11}"
PROBLEM = re.compile(
    rf'({DIMS}):({DIMS})(?::({DIMS}))?_?(?:n(?:"([^"]*)"|([^"]*)))?', re.IGNORECASE
)
FORMS = {
    "dt": (r"(\w+(:\w+:\w+)?)?", "one type or SRC:WEI:DST"),
    "bia-mask": (r"[0-9]{0,9}", "a whole number"),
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
# The values with which an option that we lack asks for nothing.
NEUTRAL = ("", "::", "strict")


@dataclass(frozen=True)
class Shapes:
    a: list[int]
    b: list[int]
    c: list[int]
    name: str | None


def parse_shapes(word: str) -> Shapes:
    if not (parts := PROBLEM.fullmatch(word)):
        raise InputError(
            f'{quoted(word)} is not a problem such as 8x64:64x32 or 2x8x4:2x4x6n"name"'
        )
    a, b, stated = (
        [extent("a dimension", each, least=0) for each in re.findall("[0-9]+", dims or "")]
        for dims in parts.group(1, 2, 3)
    )
    if len(a) != len(b) or a[-1] != b[-2]:
        raise InputError(f"{parts[1]} and {parts[2]} differ in K or in their number of dimensions")
    batches = list(zip(a[:-2], b[:-2], strict=True))
    if any(x != y and 1 not in (x, y) for x, y in batches):
        raise InputError(f"the batches of {parts[1]} and {parts[2]} do not broadcast")
    c = [*(y if x == 1 else x for x, y in batches), a[-2], b[-1]]
    if stated and stated != c:
        raise InputError(f"{parts[1]} times {parts[2]} is {'x'.join(map(str, c))}, not {parts[3]}")
    extent("the batch", str(math.prod(c[:-2])), least=0)
    return Shapes(a, b, c, case_name(parts[4] or parts[5] or ""))


def require_well_formed(option: str, values: list[str]) -> None:
    pattern, wording = FORMS.get(option, (".*", ""))
    for value in values:
        if not re.fullmatch(pattern, value):
            raise InputError(f"--{option} takes {wording}, not {quoted(value)}")


def request(shapes: Shapes, options: dict[str, str]) -> Request:
    """Takes from `options` those that it knows; what is left is what we lack."""
    *batches, m, n = shapes.c
    rank = len(shapes.c)
    extents = {"m": m, "n": n, "k": shapes.a[-1], "batch": math.prod(batches)}
    refusals = ["it has a dimension of 0"] if 0 in extents.values() else []
    fields: dict[str, Any] = {name: max(value, 1) for name, value in extents.items()}
    bias_mask = int(options.pop("bia-mask", "") or DEFAULT_BIAS_MASK)
    fields |= _types(options.pop("dt", "") or "f32", options.pop("attr-fpmath", ""))
    fields |= {
        "name": shapes.name,
        "broadcast": _broadcast(shapes),
        "layout": _layout(options.pop("stag", ""), options.pop("wtag", ""), rank),
        "bias": _bias(options.pop("bia-dt", ""), bias_mask, shapes.c),
        "epilogue": _epilogue(options.pop("attr-post-ops", "")),
    }
    if _layout_letter(dtag := options.pop("dtag", ""), rank) != "n":
        refusals.append(f"--dtag={dtag} is not row-major, as our C always is")
    for name, value in options.items():
        if value not in NEUTRAL:
            refusals.append(f"--{name}={value} is not supported")
    return Request(fields, refusals)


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
    pair = " and ".join("x".join(map(str, dims)) for dims in (a, b))
    return Unsupported(
        f"batches of {pair} broadcast in part; a batch can share only one whole A or B"
    )


def _layout(stag: str, wtag: str, rank: int) -> str | Unsupported:
    for option, tag in (("stag", stag), ("wtag", wtag)):
        if not _layout_letter(tag, rank):
            return Unsupported(f"--{option}={tag} is no plain or transposed {rank}D layout")
    return _layout_letter(stag, rank) + _layout_letter(wtag, rank)


def _layout_letter(tag: str, rank: int) -> str:
    """A tag lists the dimensions from the outermost; its x stands for those it does not name."""
    plain = string.ascii_lowercase[:rank]
    order = tag.replace("x", "".join(letter for letter in plain if letter not in tag))
    if tag in ("", "any") or order == plain:
        return "n"
    return "t" if order == plain[:-2] + plain[-1] + plain[-2] else ""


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
