"""Attention as other tools describe it, with what ours lacks."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from jmbench.problem_files.request import Request


class Mask(Enum):
    NONE = auto()
    CAUSAL = auto()  # aligned to the first key, as ours is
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
        lacking = []
        if self.kv_heads != self.heads:
            lacking.append(grouped_queries(self.heads, self.kv_heads))
        if self.value_size != self.head_size:
            lacking.append(f"V's head size is {self.value_size}, and ours is always that of Q")
        is_causal = self.mask != Mask.NONE
        if self.mask == Mask.CAUSAL_END and self.queries != self.keys:
            if self.queries == 1:
                is_causal = False  # the last query sees every key
            else:
                lacking.append("a causal mask that is aligned to the last key is not supported")
        shape = {"m": self.queries, "n": self.keys, "k": self.head_size}
        shape |= {"batch": self.sequences * self.heads, "heads": self.heads}
        return Request(
            {"op": "attention", **shape, "causal": is_causal, **fields}, lacking + refusals
        )


def grouped_queries(heads: int, kv_heads: int) -> str:
    return f"grouped-query attention ({heads} heads on {kv_heads} of K and V) is not supported"
