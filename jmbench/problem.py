"""What is to be computed, apart from any device or kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from jmbench.errors import InputError

OPS = ("gemm",)
DTYPES = ("bf16", "fp16", "tf32", "fp32", "int8")
OUT_DTYPES = ("fp32", "bf16", "fp16", "int32")
EPILOGUES = ("gelu", "gelu_erf", "relu", "silu", "none")
LAYOUTS = ("nn", "nt", "tn", "tt")
BROADCASTS = ("none", "a", "b")
ELEMENT_BYTES = {"bf16": 2, "fp16": 2, "tf32": 4, "fp32": 4, "int8": 1, "int32": 4}
MAX_EXTENT = 2**31 - 1


@dataclass(frozen=True)
class Problem:
    """`C = epilogue(A @ B + bias)`, where A is m by k and B is k by n.

    `layout` has a letter for A and one for B: `n` is row-major, `t` is stored transposed.
    `broadcast` names the operand of which the whole batch shares one matrix.
    An empty `out_dtype` or `epilogue` becomes the default for `dtype`.
    """

    CHOICES: ClassVar = {
        "op": OPS,
        "dtype": DTYPES,
        "out_dtype": OUT_DTYPES,
        "layout": LAYOUTS,
        "epilogue": EPILOGUES,
        "broadcast": BROADCASTS,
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

    def __post_init__(self) -> None:
        is_integer = self.dtype == "int8"
        object.__setattr__(self, "out_dtype", self.out_dtype or ("int32" if is_integer else "fp32"))
        object.__setattr__(self, "epilogue", self.epilogue or ("none" if is_integer else "gelu"))
        if self.batch == 1:
            object.__setattr__(self, "broadcast", "none")
        for extent in ("m", "n", "k", "batch"):
            if not 1 <= (value := getattr(self, extent)) <= MAX_EXTENT:
                raise InputError(f"{extent} is {value}; it must be from 1 to {MAX_EXTENT}")
        for field in self.CHOICES:
            self.require_known(field, getattr(self, field))
        require_choice(f"out-dtype for {self.dtype}", self.out_dtype, out_dtypes_of(self.dtype))
        epilogues = ("none", "relu") if is_integer else EPILOGUES
        require_choice(f"epilogue for {self.dtype}", self.epilogue, epilogues)

    @classmethod
    def require_known(cls, field: str, value: str) -> None:
        require_choice(field.replace("_", "-"), value, cls.CHOICES[field])

    @property
    def a_batch(self) -> int:
        return 1 if self.broadcast == "a" else self.batch

    @property
    def b_batch(self) -> int:
        return 1 if self.broadcast == "b" else self.batch

    @property
    def shape(self) -> str:
        product = f"{self.m}x{self.n}x{self.k}"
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
        return "-".join(parts)


@dataclass(frozen=True)
class RefusedProblem:
    """A problem from a file that asks for something we lack. It is reported as skipped."""

    problem: Problem  # as much of it as can be said
    reason: str


def out_dtypes_of(dtype: str) -> tuple[str, ...]:
    if dtype == "int8":
        return ("int32",)
    return ("fp32", dtype) if ELEMENT_BYTES[dtype] == 2 else ("fp32",)


def require_choice(what: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{value!r} is not a valid {what}; choose from {', '.join(choices)}")
