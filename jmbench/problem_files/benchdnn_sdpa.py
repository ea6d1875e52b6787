"""What one problem and one value of each option mean to benchdnn's sdpa driver."""

import math
import re
import warnings

from jmbench.dtypes import our_type
from jmbench.errors import InputError
from jmbench.problem_files.attention import Attention, Mask
from jmbench.problem_files.benchdnn_terms import layout_letter, left_over, parse_problem
from jmbench.problem_files.request import Request, Unsupported
from jmbench.problem_files.source import quoted

FORMS = {"dt": (r"(\w+(:\w+:\w+:\w+)?)?", "one type or Q:K:V:DST")}
MASKS = {
    "": Mask.NONE,
    "none": Mask.NONE,
    "causal_top_left": Mask.CAUSAL,
    "causal_bottom_right": Mask.CAUSAL_END,
}
# With these values an option changes nothing in the result.
HARMLESS = {"dir": "fwd_i", "scale": "library|mul|div", "mdt": ".*"}


def request(word: str, options: dict[str, str]) -> Request:
    """Takes from `options` those that it knows; what is left is what we lack."""
    q, k, v, name = parse_problem(word, "1x8x16x64:1x8x64x32:1x8x32x64")
    if not len(q) == len(k) == len(v) or q[-1] != k[-2] or k[-1] != v[-2]:
        raise InputError(f"{quoted(word)} is not Q:K:V, as BxHxSqxD:BxHxDxSk:BxHxSkxD")
    rank, refusals = len(q), []
    if q[:-3] != k[:-3] or k[:-2] != v[:-2]:
        refusals.append("the batches of Q, K and V differ")
    if (mask := options.pop("mask", "")) not in MASKS:
        refusals.append(f"--mask={mask} is not supported")
    for option in ("qtag", "ktag", "vtag", "dtag"):
        letter = layout_letter(tag := options.pop(option, ""), rank)
        if letter != "n" and (option, letter) != ("ktag", "t"):
            refusals.append(f"--{option}={tag} is no plain {rank}D layout")
    for option, pattern in HARMLESS.items():
        if re.fullmatch(pattern, options.get(option, "")):
            options.pop(option, None)
    fields = {"name": name, "dtype": _operand_type(options.pop("dt", "") or "f32")}
    return Attention(
        sequences=math.prod(q[:-3]),
        heads=math.prod(q[-3:-2]),
        kv_heads=math.prod(k[-3:-2]),
        queries=q[-2],
        keys=k[-1],
        head_size=q[-1],
        value_size=v[-1],
        mask=MASKS.get(mask, Mask.NONE),
    ).request(fields, refusals + left_over(options))


def _operand_type(dt: str) -> str | Unsupported:
    q, k, v, output = map(our_type, dt.split(":") if ":" in dt else [dt] * 4)
    if not q == k == v or output not in (q, "fp32"):
        return Unsupported(f"no kernel mixes the types of --dt={dt}")
    if output != "fp32":
        warnings.warn(f"--dt={dt}: attention writes fp32 here, and not {output}", stacklevel=1)
    return q
