"""A cell's data, and what it must write: small whole numbers, which every type holds exactly."""

import zlib
from collections.abc import Mapping

import numpy as np

from jmbench.conformance.cells import ACCUMULATOR, PADDING, Cell, Operand
from jmbench.contender import Array

# The largest magnitudes in the data. bf16 holds every whole number up to 256.
MOST = 127
MOST_CHANGED = 40  # so that what `apply` makes of it still fits in eight bits
MOST_NARROW_FACTOR, MOST_NARROW_SUM = 2, 60  # where sums have 16 bits
MOST_IN_A_LOOP = 1
FEW_STEPS = 2  # fewer than a loop has slots, and so few that 16-bit sums stay exact
FILL = 7
# Rounding to tf32 takes such a value up to a whole number, and cutting its bits off does not.
JUST_UNDER = 1 - 2.0**-13

Tiles = dict[str, Array]  # by operand, each as (count, rows, columns)


def inputs_of(cell: Cell, seed: int) -> Tiles:
    """Random, so that a transposed, repeated or misplaced element changes the result."""
    random = np.random.default_rng([seed, zlib.crc32(cell.name.encode())])
    tiles = {}
    for name, operand in cell.operands.items():
        if name != "d":
            most, is_unsigned = _largest(cell, operand), operand.type.startswith("uint")
            values = np.arange(1, 2 * most + 2 if is_unsigned and most == MOST else most + 1)
            values = values if is_unsigned else np.concatenate([-values, values])
            shape = (operand.count, operand.rows, operand.columns)
            tiles[name] = random.choice(values, shape).astype(float)
    if cell.operation == "round_to_tf32":
        tiles[cell.subject] *= JUST_UNDER
    return tiles


def exact_numbers(cell: Cell) -> Mapping[str, int]:
    return {**cell.numbers, "steps": FEW_STEPS} if cell.is_timed else cell.numbers


def expected_of(cell: Cell, tiles: Tiles, numbers: Mapping[str, int]) -> Array:
    """D's images, with the padding that must be left alone."""
    if cell.is_timed:
        result = _after_loop(cell, tiles, numbers["steps"])
    else:
        tiles = tiles | ({cell.subject: _changed(cell, tiles)} if cell.subject else {})
        result = tiles["a"] @ tiles["b"] + tiles["c"] if cell.multiplies else tiles[cell.subject]
    return cell.operands["d"].images(result)


def first_difference(output: Operand, found: Array, expected: Array) -> str | None:
    """`found` may hold `expected` many times over, once for each sub-group."""
    wrong = found.reshape(-1, *expected.shape) != expected.astype(output.dtype)
    if not wrong.any():
        return None
    repeat, image, offset = np.unravel_index(wrong.argmax(), wrong.shape)
    value = float(found.reshape(wrong.shape)[repeat, image, offset])
    if not (places := np.argwhere(output.offsets == offset)).size:
        return f"it wrote outside its tile\n{value:g} is at element {offset} of the buffer"
    cause = "it left a part of its tile unwritten" if value == PADDING else "the result is wrong"
    (row, column), *_ = places
    return (
        f"{cause}\n{wrong.sum():,} elements differ; at row {row}, column {column} there is "
        f"{value:.10g} for {expected[image, offset]:.10g}"
    )


def has_narrow_sums(cell: Cell) -> bool:
    sums = filter(None, (cell.operands.get("c"), cell.operands["d"], cell.between))
    return cell.multiplies and any(each.dtype.itemsize < 4 for each in sums)


def _largest(cell: Cell, operand: Operand) -> int:
    is_factor = operand.use != ACCUMULATOR
    if cell.multiplies and is_factor and cell.is_timed:
        return MOST_NARROW_FACTOR if operand.type.startswith("uint") else MOST_IN_A_LOOP
    if has_narrow_sums(cell):
        return MOST_NARROW_FACTOR if is_factor else MOST_NARROW_SUM
    is_changed = cell.feature in ("apply", "copy") and operand.name in (cell.subject, "e")
    return MOST_CHANGED if is_changed else MOST


def _changed(cell: Cell, tiles: Tiles) -> Array:
    """The subject, after the operation."""
    tile: Array = tiles[cell.subject]
    operand = cell.operands[cell.subject]
    match cell.operation:
        case "store" | "prefetch":
            return tile
        case "fill":
            return np.full_like(tile, FILL)
        case "fill_checked":
            return np.where(operand.inside, np.full_like(tile, FILL), 0)
        case "load_checked":
            return np.where(operand.inside, tile, 0)
        case "store_checked":
            return np.where(cell.operands["d"].inside, tile, np.nan)
        case "apply":
            loaded_and_filled = np.concatenate([tile, np.full_like(tile, FILL)])
            return np.asarray(2 * loaded_and_filled[: cell.operands["d"].count] + 1)
        case "apply_two":
            return np.asarray(tile + 2 * tiles["e"])
        case "apply_coordinates":
            rows, columns = np.indices(tile.shape[1:])
            return np.asarray(tile + (5 * rows + columns) % 67)
        case "round_to_tf32":
            return np.round(tile)
        case "copy":  # to an unsigned type, a negative number wraps
            return tiles["e"].astype(int).astype(operand.dtype).astype(float)
    raise NotImplementedError(cell.operation)


def _after_loop(cell: Cell, tiles: Tiles, steps: int) -> Array:
    if not cell.multiplies:
        is_reached = np.arange(cell.operands["d"].count)[:, None, None] < steps
        return np.where(is_reached, tiles["c"], np.nan)
    products = tiles["a"] @ tiles["b"] * (2 if cell.between else 1)
    slots = np.arange(steps * len(tiles["c"])).reshape(steps, -1) % len(products)
    times = (slots[..., None] == np.arange(len(products))).sum(axis=0)
    return np.asarray(tiles["c"] + np.tensordot(times, products, 1))
