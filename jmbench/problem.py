"""What is to be computed, apart from any device or kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, assert_never

from jmbench.dtypes import (
    DTYPES,
    FORMATS,
    FP8_TYPES,
    OUT_DTYPES,
    WEIGHT_BLOCKS,
    WEIGHTS,
    out_dtypes_of,
)
from jmbench.errors import InputError

OPS = ("gemm", "attention")
LAYOUTS = ("nn", "nt", "tn", "tt")
BROADCASTS = ("none", "a", "b")
MAX_EXTENT = 2**31 - 1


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
    """`C = epilogue(A @ B + bias)`, where A is m by k and B is k by n.

    `layout` has a letter for A and one for B: `n` is row-major, `t` is stored transposed.
    `broadcast` names the operand of which the whole batch shares one matrix.
    An empty `out_dtype` or `epilogue` becomes the default for `dtype`.
    `weights` is B's format where that is not `dtype`. Blocks lie along K, so their layout is `t`.

    For attention, m counts queries and n keys, k is the head size, and `batch` includes `heads`.
    """

    CHOICES: ClassVar = {
        "op": OPS,
        "dtype": DTYPES,
        "out_dtype": OUT_DTYPES,
        "layout": LAYOUTS,
        "epilogue": EPILOGUES,
        "broadcast": BROADCASTS,
        "weights": WEIGHTS,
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
    op: str = "gemm"
    name: str | None = None
    weights: str | None = None
    heads: int = 1
    causal: bool = False

    def __post_init__(self) -> None:
        is_integer = self.dtype == "int8"
        if self.op == "attention":
            object.__setattr__(self, "epilogue", self.epilogue or "none")
        if self.weights == self.dtype:
            object.__setattr__(self, "weights", None)
        object.__setattr__(self, "out_dtype", self.out_dtype or ("int32" if is_integer else "fp32"))
        object.__setattr__(self, "epilogue", self.epilogue or ("none" if is_integer else "gelu"))
        if self.batch == 1:
            object.__setattr__(self, "broadcast", "none")
        for extent in ("m", "n", "k", "batch"):
            if not 1 <= (value := getattr(self, extent)) <= MAX_EXTENT:
                raise InputError(f"{extent} is {value}; it must be from 1 to {MAX_EXTENT}")
        for field in self.CHOICES:
            if (value := getattr(self, field)) is not None:
                self.require_known(field, value)
        require_choice(f"out-dtype for {self.dtype}", self.out_dtype, out_dtypes_of(self.dtype))
        epilogues = ("none", "relu") if is_integer else EPILOGUES
        require_choice(f"epilogue for {self.dtype}", self.epilogue, epilogues)
        if self.op == "attention":
            self._require_plain_attention()
        elif self.causal:
            raise InputError("--causal is for --op attention")
        if self.weights:
            self._settle_weights(self.weights)

    def _require_plain_attention(self) -> None:
        require_choice("dtype for attention", self.dtype, [t for t in DTYPES if t != "int8"])
        plain = {"out_dtype": "fp32", "layout": "nn", "epilogue": "none", "broadcast": "none"}
        for field, value in (plain | {"bias": False, "weights": None}).items():
            if getattr(self, field) != value:
                raise InputError(f"--{field.replace('_', '-')} is for --op gemm")

    def _settle_weights(self, weights: str) -> None:
        activations = FP8_TYPES if weights in FP8_TYPES else ("bf16",)
        require_choice(f"dtype for {weights} weights", self.dtype, activations)
        if block := WEIGHT_BLOCKS.get(weights):
            if self.k % block.weights:
                raise InputError(
                    f"k is {self.k}; {weights} needs whole blocks of {block.weights} weights"
                )
            object.__setattr__(self, "layout", self.layout[0] + "t")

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
        return 1 if self.broadcast == "b" else self.batch

    @property
    def b_format(self) -> str:
        return self.weights or self.dtype

    @property
    def is_low_bit(self) -> bool:
        return self.op == "gemm" and self.b_format in WEIGHTS

    @property
    def has_tensor_scales(self) -> bool:
        """If so, the product is multiplied by a scale for A and one for B, ahead of the bias."""
        return self.is_low_bit and FORMATS[self.b_format].has_tensor_scales

    @property
    def shape(self) -> str:
        product = f"{self.m}x{self.n}x{self.k}"
        if self.op == "attention":
            return f"{self.batch // self.heads}x{self.heads}x{product}"
        return product if self.batch == 1 else f"{self.batch}*{product}"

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
            parts.append("causal")
        return "-".join(parts)


@dataclass(frozen=True)
class RefusedProblem:
    """A problem from a file that asks for something we lack. It is reported as skipped."""

    problem: Problem  # as much of it as can be said
    reason: str


def require_choice(what: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{value!r} is not a valid {what}; choose from {', '.join(choices)}")
