"""Says where the wrong elements of an output lie: in which matrices, rows, columns and tiles."""

import numpy as np

from jmbench.contender import Array
from jmbench.workloads.reference import SMALLEST_TILE

PERIODS = tuple(2**power for power in range(1, 10))
MOST_NAMED = 4


class Pattern:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._matrices, self._rows, self._columns = (np.zeros(size, bool) for size in shape)
        # One for each of the smallest tiles, with the matrices of a batch laid over each other.
        self._tiles = np.zeros([-(-size // SMALLEST_TILE) for size in shape[1:]], bool)

    def add(self, matrices: Array, rows: Array, columns: Array) -> None:
        """Takes the three coordinates of each wrong element."""
        self._matrices[matrices] = self._rows[rows] = self._columns[columns] = True
        self._tiles[rows // SMALLEST_TILE, columns // SMALLEST_TILE] = True

    def describe(self, is_sampled: bool) -> str:
        """A sample has a point in every tile, and so tells nothing finer than tiles."""
        rows, columns = self._rows, self._columns
        tile_rows, tile_columns = self._tiles.any(axis=1), self._tiles.any(axis=0)
        if is_sampled:
            rows = tile_rows.repeat(SMALLEST_TILE)[: rows.size]
            columns = tile_columns.repeat(SMALLEST_TILE)[: columns.size]
        text = f"{_indices(rows, 'row', 'rows')} and {_indices(columns, 'column', 'columns')}"
        if self._matrices.size > 1:
            text += f" of {_indices(self._matrices, 'matrix', 'matrices')}"
        if not np.array_equal(self._tiles, np.outer(tile_rows, tile_columns)):
            text += f", but only in {_tiles(self._tiles)}"
        return (
            f"those that were compared lie within {text}" if is_sampled else f"they lie in {text}"
        )


def _indices(wrong: Array, one: str, many: str) -> str:
    if wrong.all():
        return f"every {one}"
    runs, suffix = _runs(wrong), ""
    if len(runs) > 2:
        periods = (period for period in PERIODS if 2 * period <= wrong.size)
        if period := next((p for p in periods if np.array_equal(wrong[p:], wrong[:-p])), None):
            wrong, runs, suffix = wrong[:period], _runs(wrong[:period]), f" in every {period}"
    count = np.count_nonzero(wrong)
    if len(runs) > MOST_NAMED:
        return f"{count} {many} from {runs[0, 0]} to {runs[-1, 1] - 1}{suffix}"
    named = (f"{start}-{end - 1}" if end > start + 1 else f"{start}" for start, end in runs)
    return f"{many if count > 1 else one} {', '.join(named)}{suffix}"


def _runs(wrong: Array) -> Array:
    """The start and the end of each stretch of wrong ones."""
    return np.flatnonzero(np.diff(wrong, prepend=False, append=False)).reshape(-1, 2)


def _tiles(wrong: Array) -> str:
    """In the largest tiles that hold the same pattern."""
    wrong, height = _merged_rows(wrong)
    turned, width = _merged_rows(wrong.T)
    places = np.argwhere(turned.T)
    named = [f"({row * height}, {column * width})" for row, column in places[:MOST_NAMED]]
    more = " and more" if len(places) > MOST_NAMED else ""
    return f"{len(places)} of {turned.size} tiles of {height}x{width}, at {', '.join(named)}{more}"


def _merged_rows(wrong: Array) -> tuple[Array, int]:
    height = SMALLEST_TILE
    while len(wrong) > 1 and np.array_equal(wrong[:-1:2], wrong[1::2]):
        wrong, height = wrong[::2], 2 * height
    return wrong, height
