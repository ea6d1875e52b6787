"""A decoder-only transformer, as far as its matrix operations go."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from jmbench.problem_files.request import Request

OUTPUT = "output"  # the matrix that gives the logits


@dataclass(frozen=True)
class Matrix:
    name: str
    n: int
    k: int
    count: int  # in the whole model
    terms: dict[str, Any] = field(default_factory=dict)  # Problem's: types, bias, epilogue, experts


@dataclass(frozen=True, kw_only=True)
class Decoder:
    layers: int
    heads: int
    kv_heads: int
    head_size: int
    window: int | None
    windowed_layers: int
    matrices: Sequence[Matrix]

    def requests(self, tokens: int, context: int) -> Iterator[Request]:
        windowed = self.windowed_layers if self.window and self.window < context else 0
        attention = {"op": "attention", "m": tokens, "n": context, "k": self.head_size}
        attention |= {"batch": self.heads, "heads": self.heads, "kv_heads": self.kv_heads}
        attention |= {"causal_end": True, "tokens": tokens}
        if windowed < self.layers:
            yield Request({**attention, "name": "attention", "count": self.layers - windowed})
        if windowed:
            yield Request(
                {**attention, "name": "sliding", "count": windowed, "window": self.window}
            )
        for matrix in filter(lambda each: each.count, self.matrices):
            # Only the last token's logits are needed to go on.
            shape = {"m": 1 if matrix.name == OUTPUT else tokens, "n": matrix.n, "k": matrix.k}
            op = "grouped_gemm" if "experts" in matrix.terms else "gemm"
            labels = {"name": matrix.name, "count": matrix.count, "tokens": tokens}
            terms = {"op": op, "layout": "nt", "epilogue": "none"} | matrix.terms
            yield Request({**shape, **labels, **terms})
