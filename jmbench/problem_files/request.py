"""A case as a file asks for it, and what becomes of it once our options override it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from jmbench.dtypes import FP8_TYPES, WEIGHT_BLOCKS, our_type
from jmbench.errors import InputError
from jmbench.problem import GROUPED_OP, Problem, RefusedProblem, StatedProblem

MAY_BE_UNSUPPORTED = (
    *Problem.CHOICES,
    *("bias", "heads", "kv_heads", "causal", "causal_end", "window", "scale"),
    *("experts", "top_k", "group_sizes"),
)


@dataclass(frozen=True)
class Unsupported:
    """Stands for a value that a field of Problem cannot hold. An option can replace it."""

    reason: str


@dataclass(frozen=True)
class Request:
    fields: dict[str, Any]  # Problem's keywords, as far as the file gives them
    refusals: list[str] = field(default_factory=list)  # reasons that no option of ours removes


def input_types(a: str, b: str) -> dict[str, str | Unsupported]:
    dtype, weights = our_type(a), our_type(b)
    if dtype == weights:
        return {"dtype": dtype}
    if dtype in FP8_TYPES and weights in FP8_TYPES:
        return {"dtype": dtype, "weights": weights}
    return {"dtype": Unsupported(f"A is {a} and B is {b}, and no kernel mixes those")}


def with_defaults(fields: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """`defaults` are for one operation, and their out_dtype goes with their dtype."""
    merged = {**defaults, **fields}
    if merged.get("op") != defaults.get("op"):
        return dict(fields)
    if merged.get("dtype") != defaults.get("dtype") and "out_dtype" not in fields:
        merged.pop("out_dtype", None)
    return merged


def to_problem(request: Request, overrides: Mapping[str, Any]) -> Problem | RefusedProblem:
    fields = dict(request.fields)
    if overrides.get("weights") in WEIGHT_BLOCKS:
        overrides = {"dtype": "bf16", **overrides}
    if "dtype" in fields and overrides.get("dtype", fields["dtype"]) != fields["dtype"]:
        fields.pop("out_dtype", None)  # it went with the file's type
        if fields.get("weights") in FP8_TYPES:
            del fields["weights"]
    fields |= overrides
    if not request.refusals and not _objection(fields):
        return Problem(**fields)

    # Fields are added one at a time, so that a refused problem keeps all that can be said of it.
    accepted = {name: value for name, value in fields.items() if name not in MAY_BE_UNSUPPORTED}
    reasons = list(filter(None, [_objection(accepted)]))  # to an extent
    if fields.get("op") == GROUPED_OP and "experts" in fields:
        del fields["op"]  # the experts imply it, and without them it would be refused
    for name in filter(fields.__contains__, MAY_BE_UNSUPPORTED):
        if name == "out_dtype" and "dtype" in fields and "dtype" not in accepted:
            continue  # it cannot be judged without the input's type
        if reason := _objection({**accepted, name: fields[name]}, StatedProblem):
            reasons.append(reason)
        else:
            accepted[name] = fields[name]
    return RefusedProblem(StatedProblem(**accepted), "; ".join([*reasons, *request.refusals]))


def _objection(fields: dict[str, Any], kind: type[Problem] = Problem) -> str | None:
    for value in fields.values():
        if isinstance(value, Unsupported):
            return value.reason
    try:
        kind(**fields)
    except InputError as error:
        return str(error)
    return None
