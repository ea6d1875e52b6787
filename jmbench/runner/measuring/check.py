"""Compares an output with the reference."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jmbench.contender import Array, Operands, Output
from jmbench.problem import Problem
from jmbench.runner.measuring.pattern import Pattern
from jmbench.workloads import kept_bytes, workload_of
from jmbench.workloads.reference import Block, last_place, take

SHORT_TYPES = {"bfloat16": "bf16", "float16": "fp16"}
SCAN_ELEMENTS = 2**20
LEAST_POOLED = 1000  # with fewer elements, a mean squared error is too much a matter of chance


@dataclass(frozen=True)
class Verdict:
    max_abs_error: float | None
    failure: str | None = None
    nmse: float | None = None  # where the reference sets it a limit


@dataclass(frozen=True, order=True)
class _Mismatch:
    position: tuple[int, int, int]
    got: float
    expected: float | None


class _PooledError:
    """The normalised mean squared error of the blocks that set it a limit."""

    def __init__(self) -> None:
        self.limit = math.inf
        self._count = 0
        self._error = self._signal = 0.0  # sums of squares

    def add(self, block: Block, error: Array) -> None:
        if block.nmse_limit < math.inf:
            self.limit = block.nmse_limit
            self._count += error.size
            self._error += float(np.square(error).sum())
            self._signal += float(np.square(block.expected).sum())

    @property
    def nmse(self) -> float | None:
        return self._error / self._signal if self._count >= LEAST_POOLED and self._signal else None

    @property
    def failure(self) -> str | None:
        if self.nmse is None or self.nmse < self.limit:
            return None
        return (
            f"the normalised mean squared error of {self._count} elements is {self.nmse:.2g} "
            f"on the random data; it must be under {self.limit:g}"
        )


class Checker:
    """Judges outputs for one data set. With `reuse`, it keeps a reference that is not too large."""

    def __init__(
        self, problem: Problem, operands: Operands, exact: bool, reuse: bool = False
    ) -> None:
        self._problem, self._operands, self._exact = problem, operands, exact
        self._workload = workload_of(problem)
        self._reuse = reuse and kept_bytes(problem) > 0
        self._kept: list[Block] = []

    def judge(self, output: Output, activation_bound: float | None = None) -> Verdict:
        if output.trespass:
            return Verdict(None, f"it {output.trespass}")
        if self._reuse and not self._kept:
            self._kept = list(self._reference())
        out_dtype = SHORT_TYPES.get(output.values.dtype.name, "fp32")
        largest, compared, wrong, mismatches = 0.0, 0, 0, []
        pooled, pattern = _PooledError(), Pattern(output.values.shape)
        for block in self._kept or self._reference():
            got = take(output.values, block.matrices, block.rows, block.columns)
            bound = block.slack + self._workload.error_bound(
                self._problem, block.expected, self._exact, activation_bound
            )
            with np.errstate(invalid="ignore"):
                error = np.abs(got.astype(np.float64) - block.expected)
            passes = error <= bound + last_place(block.expected, out_dtype)  # NaN does not
            largest = float(np.maximum(largest, error.max()))
            compared += passes.size
            pooled.add(block, error)
            if not passes.all():
                matrices, rows, columns = np.nonzero(~passes)
                wrong += rows.size
                pattern.add(block.matrices[matrices], block.rows[rows], block.columns[columns])
                i, j, k = matrices[0], rows[0], columns[0]
                position = (int(block.matrices[i]), int(block.rows[j]), int(block.columns[k]))
                mismatches.append(
                    _Mismatch(position, float(got[i, j, k]), float(block.expected[i, j, k]))
                )
        if not mismatches:
            compared = output.values.size
            wrong, mismatches = _not_finite(output.values, pattern)
        failure = self._describe(min(mismatches), wrong, compared) if mismatches else pooled.failure
        is_sampled = compared != output.values.size
        if wrong > 1 and (wrong < compared or is_sampled):
            failure = f"{failure}; {pattern.describe(is_sampled)}"
        return Verdict(largest if np.isfinite(largest) else None, failure, pooled.nmse)

    def save(self, output: Output, path: Path) -> None:
        """As NumPy's .npz, which has no bf16. What was not compared is NaN in `expected`."""
        got = output.values
        expected = np.full(got.shape, np.nan)
        for block in self._kept or self._reference():
            expected[np.ix_(block.matrices, block.rows, block.columns)] = block.expected
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, got=got.astype(np.float32) if got.itemsize < 4 else got, expected=expected)

    def _reference(self) -> Iterator[Block]:
        return self._workload.reference_blocks(self._problem, self._operands, self._exact)

    def _describe(self, mismatch: _Mismatch, wrong: int, compared: int) -> str:
        matrix, row, column = mismatch.position
        where = f"row {row}, column {column}"
        where = f"matrix {matrix}, {where}" if self._problem.batch > 1 else where
        data = "exact" if self._exact else "random"
        expected = "a finite number" if mismatch.expected is None else f"{mismatch.expected:.9g}"
        return (
            f"{wrong} of {compared} elements are wrong on the {data} data; "
            f"the first is at {where}: got {mismatch.got:.9g}, expected {expected}"
        )


def checksum(output: Output) -> int:
    """An output with the bits of one that passed needs no reference."""
    return zlib.crc32(np.ascontiguousarray(output.values).reshape(-1).view(np.uint8).data)


def _not_finite(values: Array, pattern: Pattern) -> tuple[int, list[_Mismatch]]:
    """Where only part of an output is compared, the rest must at least be finite."""
    flat, count, mismatches = values.reshape(-1), 0, []
    for start in range(0, flat.size, SCAN_ELEMENTS):
        found = np.flatnonzero(~np.isfinite(flat[start : start + SCAN_ELEMENTS]))
        if found.size:
            count += found.size
            places = np.unravel_index(start + found, values.shape)
            pattern.add(*places)
            matrix, row, column = (int(each[0]) for each in places)
            mismatches.append(_Mismatch((matrix, row, column), float(flat[start + found[0]]), None))
    return count, mismatches
