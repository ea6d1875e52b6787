"""Attention as other tools describe it, with what ours lacks."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from jmbench.problem_files.request import Request


class Mask(Enum):
    NONE = auto()
    CAUSAL = auto()  # aligned to the first key
    CAUSAL_END = auto()  # aligned to the last key


@dataclass(frozen=True, kw_only=True)
class Attention:
    sequences: int
    heads: int
    kv_heads: int
    queries: int
    keys: int
    head_size: int
    value_size: int
    mask: Mask

    def request(self, fields: dict[str, Any], refusals: list[str]) -> Request:
        if self.value_size != self.head_size:
            refusals = [f"V's head size is {self.value_size}, and ours is that of Q", *refusals]
        shape = {"m": self.queries, "n": self.keys, "k": self.head_size}
        shape |= {"batch": self.sequences * self.heads, "heads": self.heads}
        # With as many queries as keys the two masks are one, and a last query sees every key.
        at_end = self.mask == Mask.CAUSAL_END and self.queries != self.keys
        is_masked = self.mask != Mask.NONE and not (at_end and self.queries == 1)
        terms = {"kv_heads": self.kv_heads, "causal": is_masked, "causal_end": is_masked and at_end}
        return Request({"op": "attention", **shape, **terms, **fields}, refusals)
