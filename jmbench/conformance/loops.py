"""The cells of `jmbench tiles`: loops that are timed, and whose results depend on every step."""

import dataclasses
from collections.abc import Iterator

from jmbench.conformance.cells import ACCUMULATOR, Cell, Operand
from jmbench.conformance.sweep import Row, Sweep

# The independent accumulators of a sub-group: as many as fit in its registers beside A and B.
GPU_ACCUMULATORS, GPU_ACCUMULATOR_BYTES = 8, 8192
CPU_ACCUMULATORS = 2  # as for the peak: AMX can slow down as more tile registers are in use
GPU_SUB_GROUPS = 8  # in a work-group
SLOTS = 3  # the places in memory that a loop's loads or stores take in turn
# Many sub-groups take turns on each unit, so a launch takes far longer than launching does.
STEPS = 1 << 11
STEPS_OF_A_CHAIN = 1 << 15  # it runs alone; with more, the sums would not be exact in fp32


def loop_cells(sweep: Sweep) -> list[Cell]:
    cells = [sweep.not_covered("throughput", combination) for combination in sweep.unknown]
    for row in sweep.rows:
        cells += [
            _products(sweep, f"{kind}/{row.name}", [row]) for kind in ("throughput", "latency")
        ]
    for tile, rows in sweep.tiles():
        for layout in sweep.layouts_of(tile):
            cells += _transfers(sweep, tile.but(layout=layout, is_padded=False), rows)
    return cells


def _products(sweep: Sweep, name: str, rows: list[Row], loaded: Operand | None = None) -> Cell:
    row, is_chain = rows[0], name.startswith("latency")
    a, b, c, d = (row.operands[each].but(is_padded=False) for each in "abcd")
    live_bytes = c.bytes + (d.bytes if d.type != c.type else 0)
    count = min(max(GPU_ACCUMULATOR_BYTES // live_bytes, 1), GPU_ACCUMULATORS)
    count = 1 if is_chain else CPU_ACCUMULATORS if sweep.model.kind == "cpu" else count
    operands = {"a": a, "b": b, "c": c.but(count=count), "d": c.but(name="d", count=count)}
    numbers = {"steps": STEPS_OF_A_CHAIN if is_chain else STEPS}
    if loaded:
        operands[loaded.name] = loaded.but(count=SLOTS)
        numbers["slots"] = SLOTS
    cell = _loop(sweep, name, rows, operands, numbers, template="products")
    way_back = dataclasses.replace(row.combination, ctype=d.type, dtype=c.type)
    return dataclasses.replace(
        cell,
        subject=loaded.name if loaded else "",
        between=d if d.type != c.type else None,
        sub_groups=1 if is_chain else cell.sub_groups,
        skip_reason=None
        if way_back in sweep.model.combinations
        else "not covered: no combination leads back from D to C, so there can be no loop",
    )


def _transfers(sweep: Sweep, tile: Operand, rows: list[Row]) -> Iterator[Cell]:
    """A load that nothing uses would be removed, so A and B are multiplied, and C is stored."""
    name = f"{tile.type}/{tile.rows}x{tile.columns}/{tile.use}/{tile.layout}"
    numbers = {"steps": STEPS, "slots": SLOTS}
    target = tile.but(name="d", count=SLOTS)
    terms = {"template": "transfers", "subject": tile.name}
    if tile.use != ACCUMULATOR:
        yield _products(sweep, f"load/{name}", rows, tile)
        return
    copied = {"c": tile.but(count=SLOTS), "d": target.but(layout="row")}
    yield _loop(sweep, f"load/{name}", rows, copied, numbers, **terms)
    yield _loop(
        sweep, f"store/{name}", rows, {"c": tile.but(layout="row"), "d": target}, numbers, **terms
    )


def _loop(
    sweep: Sweep,
    name: str,
    rows: list[Row],
    operands: dict[str, Operand],
    numbers: dict[str, int],
    **more: str,
) -> Cell:
    sub_groups = 1 if sweep.model.kind == "cpu" else GPU_SUB_GROUPS
    feature = name.partition("/")[0]
    return sweep.cell(
        name, rows, operands, feature=feature, numbers=numbers, sub_groups=sub_groups, **more
    )
