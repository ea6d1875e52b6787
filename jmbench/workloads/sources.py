"""The seeded streams of values that every workload's data is drawn from."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from jmbench.contender import Array

# No zero among them, so that no term of a sum can go missing unseen.
SMALL_INTEGERS = np.array([-3, -2, -1, 1, 2, 3])
TABLE_BITS = 10
CHUNK = 2**17  # stays in the cache
SHARE = 2**23  # of one thread
HASH_MULTIPLIERS = (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35)


@dataclass(frozen=True)
class Source:
    """Element i is picked from the table by a hash of i and the key.

    That is quicker than drawing and rounding each one, and a reproducer can repeat it in C++.
    """

    table: Array
    key: int

    def draw(self, count: int) -> Array:
        values = np.empty(count, self.table.dtype)
        starts = range(0, count, SHARE)
        if len(starts) <= 1:
            self._fill(values, 0)
        else:
            with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
                list(pool.map(lambda start: self._fill(values[start:][:SHARE], start), starts))
        return values

    def _fill(self, values: Array, first: int) -> None:
        offsets = np.arange(min(values.size, CHUNK), dtype=np.uint32)
        for start in range(0, values.size, CHUNK):
            part = values[start : start + CHUNK]
            bits = offsets[: part.size] + np.uint32((first + start) % 2**32)
            for multiplier in HASH_MULTIPLIERS:
                bits ^= np.uint32(self.key) ^ (bits >> 15)
                bits *= np.uint32(multiplier)
            self.table.take(bits >> (32 - TABLE_BITS), out=part, mode="wrap")
