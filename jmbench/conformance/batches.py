"""Compiles cells many at a time, and remembers for each one its library or why it has none."""

import contextlib
import dataclasses
import hashlib
import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from jmbench.cache import cache_dir
from jmbench.conformance.cells import Cell
from jmbench.conformance.source import unit_text
from jmbench.errors import UnavailableError
from jmbench.kernels.building import CompileError, build, fingerprint
from jmbench.kernels.catalogue import Kernel, Recipe
from jmbench.kernels.custom import cuda_architecture
from jmbench.reports.text import counted
from jmbench.results import write_atomically

BATCH = 64  # reading SYCL's headers takes as long as some 40 cells do
# These say that the compiler was stopped from outside, and nothing about a cell.
MISHAPS = re.compile(r"Killed|Terminated|Interrupt|No space left|out of memory")
MOST_LINES = 12  # of what the compiler said


class Unit(NamedTuple):
    """A translation unit that has been tried. One that failed has a single cell."""

    text: str
    cells: list[str]  # their digests
    failure: str | None


class Batches:
    def __init__(self, family: str, is_emulated: bool) -> None:
        self._family = family
        self._empty = Recipe(
            unit_text([], family),
            cuda_architecture=cuda_architecture(family, is_emulated, for_hopper=False),
            emulates=family if is_emulated else None,
            flags=("-Xarch_host", "-O0", "-w"),
            title="a library without cells",
        )
        self._folder = cache_dir() / "cells" / fingerprint(self._empty)
        self._digests: dict[str, str] = {}
        self._units: dict[str, Unit] = {}
        for path in sorted(self._folder.glob("*.json")):
            with contextlib.suppress(OSError, ValueError, TypeError):  # then it is compiled again
                self._remember(Unit(**json.loads(path.read_text())))

    def split(self, cells: Sequence[Cell]) -> list[list[Cell]]:
        """Those that share a library stay together, and the new ones go in batches."""
        groups: dict[str | None, list[Cell]] = {}
        for cell in cells:
            unit = self._units.get(self._digest(cell))
            groups.setdefault(unit.text if unit else None, []).append(cell)
        return [g[i : i + BATCH] for g in groups.values() for i in range(0, len(g), BATCH)]

    def build(self, cells: Sequence[Cell]) -> list[Kernel | str]:
        """Each cell's kernel, or the reason why it has none."""
        if new := [cell for cell in cells if self._digest(cell) not in self._units]:
            self._compile(new)
        built: list[Kernel | str] = []
        for digest in map(self._digest, cells):
            unit = self._units[digest]
            built.append(unit.failure or build(self._recipe(unit))[unit.cells.index(digest)])
        return built

    def _compile(self, cells: list[Cell]) -> None:
        unit = Unit(unit_text(cells, self._family), [*map(self._digest, cells)], None)
        try:
            build(self._recipe(unit))
        except CompileError as error:
            if mishap := MISHAPS.search(error.output):
                raise UnavailableError(f"the compiler was stopped: {mishap[0]}") from error
            build(self._empty)  # if that fails too, no cell is to blame
            if len(cells) > 1:
                for part in _parts(cells, error.output):
                    self._compile(part)
                return
            unit = unit._replace(failure=_failure(error.output))
        self._folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self._folder / f"{unit.cells[0]}.json", json.dumps(unit._asdict()))
        self._remember(unit)

    def _remember(self, unit: Unit) -> None:
        self._units |= dict.fromkeys(unit.cells, unit)

    def _recipe(self, unit: Unit) -> Recipe:
        title = f"{counted(len(unit.cells), 'cell')} for {self._family}"
        return dataclasses.replace(self._empty, text=unit.text, title=title)

    def _digest(self, cell: Cell) -> str:
        if cell.name not in self._digests:
            text = unit_text([cell], self._family)
            self._digests[cell.name] = hashlib.sha256(text.encode()).hexdigest()[:24]
        return self._digests[cell.name]


def _parts(cells: list[Cell], output: str) -> list[list[Cell]]:
    """Each cell that the compiler names goes alone. If it names none, there are two halves."""
    named = [cell for cell in cells if re.search(rf"^{re.escape(cell.name)}:\d", output, re.M)]
    if not named:
        return [cells[: len(cells) // 2], cells[len(cells) // 2 :]]
    rest = [cell for cell in cells if cell not in named]
    return [[cell] for cell in named] + [rest] * bool(rest)


def _failure(output: str) -> str:
    error = re.search(r"\b(?:error|fatal)\s*: (.+)", output, re.I)
    head = f"it does not compile: {error[1] if error else 'the compiler gave no reason'}"
    return "\n".join([head, *output.splitlines()[:MOST_LINES]])
