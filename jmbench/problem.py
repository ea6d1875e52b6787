"""What is to be computed, apart from any device or kernel."""

import functools
import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, Protocol, assert_never

from jmbench.dtypes import (
    ACTIVATIONS,
    DTYPES,
    FORMATS,
    OUT_DTYPES,
    WEIGHTS,
)
from jmbench.errors import InputError, suggestion

OPS = ("gemm", "attention", "grouped_gemm")  # each is a folder of workloads/
DEFAULT_OP, GROUPED_OP = OPS[0], OPS[2]
LAYOUTS = ("nn", "nt", "tn", "tt")
BROADCASTS = ("none", "a", "b")
MAX_EXTENT = 2**31 - 1
# The fields that only some operations take, and the value that each has in the others.
NEUTRAL = {
    "out_dtype": "fp32",
    "layout": "nn",
    "epilogue": "none",
    "broadcast": "none",
    "bias": False,
    "weights": None,
    "activations": None,
    "causal": False,
    "causal_end": False,
    **dict.fromkeys(("kv_heads", "window", "scale", "experts", "top_k", "group_sizes")),
}

Shape = tuple[int, ...]  # as `--shape` takes it


class Epilogue(StrEnum):
    """The activations. Use `match` with `assert_never`, so that mypy finds a forgotten one."""

    GELU = "gelu"
    GELU_ERF = "gelu_erf"
    RELU = "relu"
    SILU = "silu"
    NONE = "none"

    @property
    def is_exact(self) -> bool:
        """Whether it rounds nothing, and so also suits integers."""
        match self:
            case Epilogue.NONE | Epilogue.RELU:
                return True
            case Epilogue.GELU | Epilogue.GELU_ERF | Epilogue.SILU:
                return False
            case _:
                assert_never(self)


EPILOGUES = tuple(epilogue.value for epilogue in Epilogue)


@dataclass(frozen=True)
class Problem:
    """One operation at one shape, with its types and options.

    What m, n and k count, and which of the other fields apply, is in the operation's own
    `workloads/<op>/problems.py`. An empty `out_dtype` or `epilogue` becomes the default.
    """

    CHOICES: ClassVar = {
        "op": OPS,
        "dtype": DTYPES,
        "out_dtype": OUT_DTYPES,
        "layout": LAYOUTS,
        "epilogue": EPILOGUES,
        "broadcast": BROADCASTS,
        "weights": WEIGHTS,
        "activations": ACTIVATIONS,
    }

    m: int
    n: int
    k: int
    batch: int = 1
    dtype: str = "bf16"
    out_dtype: str = ""
    layout: str = "nn"
    epilogue: str = ""
    bias: bool = False
    broadcast: str = "none"
    op: str = DEFAULT_OP
    name: str | None = None
    weights: str | None = None
    heads: int = 1
    causal: bool = False
    causal_end: bool = False
    kv_heads: int | None = None
    window: int | None = None
    scale: float | None = None
    experts: int | None = None
    top_k: int | None = None
    group_sizes: str | None = None
    activations: str | None = None
    # Of an operation of a model: how often it is done in one pass over so many tokens.
    count: int | None = None
    tokens: int | None = None

    def __post_init__(self) -> None:
        if self.experts is not None and self.op == DEFAULT_OP:
            self._set(op=GROUPED_OP)
        if self.weights == self.dtype:
            self._set(weights=None)
        if self.activations == self.dtype:
            self._set(activations=None)
        if self.batch == 1:
            self._set(broadcast="none")
        self._require_extents()
        unset = [field for field in ("out_dtype", "epilogue") if not getattr(self, field)]
        for field in self.CHOICES:
            if field not in unset and (value := getattr(self, field)) is not None:
                self.require_known(field, value)

        rules = rules_of(self.op)
        self._set(**{field: NEUTRAL[field] for field in unset if field not in rules.options})
        self._set(**rules.settle(self))
        for field, neutral in reversed(NEUTRAL.items()):  # so causal_end comes before causal
            if field not in rules.options and getattr(self, field) != neutral:
                raise InputError(is_for_other_ops(field))

    def _require_extents(self) -> None:
        for extent in ("m", "n", "k", "batch", "kv_heads", "window", "experts", "top_k"):
            if (value := getattr(self, extent)) is not None and not 1 <= value <= MAX_EXTENT:
                raise InputError(f"{extent} is {value}; it must be from 1 to {MAX_EXTENT}")

    def _set(self, **fields: object) -> None:
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    @classmethod
    def require_known(cls, field: str, value: str) -> None:
        require_choice(field.replace("_", "-"), value, cls.CHOICES[field])

    @property
    def activation(self) -> Epilogue:
        """`epilogue` as a member; the field stays a plain string, for files and frames."""
        return Epilogue(self.epilogue)

    @property
    def a_batch(self) -> int:
        return 1 if self.broadcast == "a" else self.batch

    @property
    def b_batch(self) -> int:
        """The matrices of B, or in attention those of K and of V."""
        if self.kv_heads:
            return self.batch // self.heads * self.kv_heads
        return self.experts or (1 if self.broadcast == "b" else self.batch)

    @property
    def a_rows(self) -> int:
        """A token is a row for each expert that it goes to."""
        return self.m * (self.top_k or 1)

    @property
    def b_format(self) -> str:
        return self.weights or self.dtype

    @property
    def is_low_bit(self) -> bool:
        return "weights" in rules_of(self.op).options and self.b_format in WEIGHTS

    @property
    def has_tensor_scales(self) -> bool:
        """If so, the product is multiplied by a scale for A and one for B, ahead of the bias."""
        return self.is_low_bit and FORMATS[self.b_format].has_tensor_scales

    @property
    def shape(self) -> str:
        return shape_of(self)

    @property
    def key(self) -> str:
        """Tells this problem from every other. Part of `case_id`, so it must never change."""
        parts = [self.op, f"{self.m}x{self.n}x{self.k}", self.dtype, self.out_dtype, self.layout]
        parts.append(self.epilogue)
        if self.batch > 1:
            parts.append(f"batch{self.batch}")
        if self.broadcast != "none":
            parts.append(f"shared_{self.broadcast}")
        if self.bias:
            parts.append("bias")
        if self.weights:
            parts.append(f"weights_{self.weights}")
        if self.heads > 1:
            parts.append(f"heads{self.heads}")
        if self.causal:
            parts.append("causal_end" if self.causal_end else "causal")
        numbers = ("kv_heads", "window", "scale", "experts", "top_k", "group_sizes")
        parts += [f"{name}{value}" for name in numbers if (value := getattr(self, name))]
        if self.activations:
            parts.append(f"activations_{self.activations}")
        return "-".join(parts)


class StatedProblem(Problem):
    """Has whatever extents a file gave it, so that it can be reported. It is never run."""

    def _require_extents(self) -> None:
        pass


@dataclass(frozen=True)
class RefusedProblem:
    """A problem from a file that asks for something we lack. It is reported as skipped."""

    problem: StatedProblem  # as much of it as can be said
    reason: str


class Extents(Protocol):
    """A Problem or a Record."""

    @property
    def op(self) -> str: ...
    @property
    def m(self) -> int: ...
    @property
    def n(self) -> int: ...
    @property
    def k(self) -> int: ...
    @property
    def batch(self) -> int: ...
    @property
    def heads(self) -> int: ...


@dataclass(frozen=True, kw_only=True)
class Rules:
    """How an operation's problems are asked for, and which of them are valid."""

    options: tuple[str, ...]  # those of NEUTRAL that it takes, and `batch` if that is no extent
    # Refuses an invalid problem, and returns the fields that it fills in or corrects.
    settle: Callable[[Problem], dict[str, Any]]

    shape_forms: tuple[str, ...]  # such as MxNxK; no two have as many extents
    shape_help: str
    default_size: int
    shape_of_size: Callable[[int], Shape]  # what `--size` stands for
    fields_of_shape: Callable[[Shape], dict[str, int]]
    shape_of_fields: Callable[[Extents], Shape]

    @property
    def ranks(self) -> list[int]:
        return [form.count("x") + 1 for form in self.shape_forms]


@functools.cache
def rules_of(op: str) -> Rules:
    """Found by name, as a plug-in is: the workloads are built on this module, not it on them."""
    rules: Rules = importlib.import_module(f"jmbench.workloads.{op}.problems").RULES
    return rules


def shape_of(extents: Extents) -> str:
    """As `--shape` takes it, after `B*` for a `--batch`. A newer file may have an unknown op."""
    rules = rules_of(extents.op if extents.op in OPS else DEFAULT_OP)
    text = "x".join(map(str, rules.shape_of_fields(extents)))
    return f"{extents.batch}*{text}" if "batch" in rules.options and extents.batch != 1 else text


def is_for_other_ops(option: str) -> str:
    ops = [op for op in OPS if option in rules_of(op).options]
    return f"--{option.replace('_', '-')} is for --op {' or '.join(ops)}"


def require_choice(what: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        invalid = f"{value!r} is not a valid {what}{suggestion(value, choices)}"
        raise InputError(f"{invalid}; choose from {', '.join(choices)}")


def shape_help(ops: Sequence[str]) -> str:
    """What --shape takes for these operations. Some share a form, which is named once."""
    return "; or ".join(dict.fromkeys(rules_of(op).shape_help for op in ops))
