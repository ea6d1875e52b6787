"""Makes the cells from a device's own matrix_combinations."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from jmbench.backends import native
from jmbench.backends.device import Combination, Device, Tile
from jmbench.conformance.cells import ACCUMULATOR, CPP_TYPES, Cell, Operand, packing_of
from jmbench.kernels.catalogue import shape_text
from jmbench.kernels.families import family_of

CPU_LANES = 16  # AMX takes a sub-group of any size
SEVERAL = 4  # sub-groups in a work-group
# An Intel GPU thread has 8 KB of registers, or twice that if its kernel asks.
REGISTER_BYTES = 8192

Operands = dict[str, Operand]


@dataclass(frozen=True)
class Row:
    """A combination at one of its sizes, with the operands of its plain case."""

    combination: Combination
    shape: Tile
    operands: Operands

    @property
    def name(self) -> str:
        return f"{','.join(self.combination.types)}/{shape_text(self.shape)}"


class Sweep:
    def __init__(self, model: Device) -> None:
        self.model = model
        self.hardware = hardware = native.features_of(str(family_of(model)))
        sizes = (
            s for s in model.sub_group_sizes if hardware.least_lanes <= s <= hardware.most_lanes
        )
        self.lanes = [CPU_LANES] if model.kind == "cpu" else sorted(sizes) or [hardware.least_lanes]
        known = [c for c in model.combinations if CPP_TYPES.keys() >= set(c.types)]
        self.unknown = [c for c in model.combinations if c not in known]
        self.rows = [self._row(c, next(self._shapes(c))) for c in known]

    def cells(self, all_sizes: bool = False) -> list[Cell]:
        cells = [self.not_covered("mad", combination) for combination in self.unknown]
        for row in self.rows:
            ends = list(self._shapes(row.combination))
            for shape in self._shapes(row.combination, all_sizes):
                sized = self._row(row.combination, shape)
                cells.append(self._mad(sized, "mad", is_inner_size=shape not in ends))
            cells += self._varied_mads(row)
        for tile, rows in self.tiles():
            cells += self._tile_cells(tile, rows)
        return list({cell.name: cell for cell in cells}.values())

    def tiles(self) -> Iterator[tuple[Operand, list[Row]]]:
        """Each tile with the rows that use it. The first of those has the widest accumulators."""
        users: dict[Operand, dict[str, Row]] = {}
        for row in self.rows:
            for operand in row.operands.values():
                tile = operand.but(name="c") if operand.name == "d" else operand
                users.setdefault(tile, {})[row.name] = row
        for tile, rows in users.items():
            yield tile, sorted(rows.values(), key=_narrowness)

    def layouts_of(self, tile: Operand) -> list[str]:
        can_be_packed = tile.use == "b" and self.hardware.has_vnni and packing_of(tile.type) > 1
        return ["packed"] * can_be_packed + ["row", "col"]

    def cell(self, name: str, rows: Sequence[Row], operands: Operands, **more: Any) -> Cell:
        is_large = sum(each.bytes * each.count for each in operands.values()) > REGISTER_BYTES
        fields = {"template": name.partition("/")[0], "lanes": self.lanes[0], **more}
        return Cell(
            name=name,
            combinations=tuple(row.combination.label for row in rows),
            shape=rows[0].shape,
            operands=operands,
            large_registers=is_large and self.hardware.has_checked_access,
            **fields,
        )

    def not_covered(self, operation: str, combination: Combination) -> Cell:
        return Cell(
            name=f"{operation}/{combination.label.replace(' ', '/')}",
            template="",
            feature=operation,
            combinations=(combination.label,),
            shape=combination.largest,
            lanes=self.lanes[0],
            operands={},
            skip_reason="not covered: it has a type that is newer than this jmbench",
        )

    def _shapes(self, combination: Combination, all_sizes: bool = False) -> Iterator[Tile]:
        """The largest, and then each extent at its least, or else every size."""
        largest = combination.largest
        steps = (1, 1, packing_of(combination.btype) if self.hardware.has_vnni else 1)
        exact = (combination.msize, combination.nsize, combination.ksize)
        ranges = [range(most, 0, -step) for most, step in zip(largest, steps, strict=True)]
        sizes = [[size] if size else each for size, each in zip(exact, ranges, strict=True)]
        if all_sizes:
            yield from itertools.product(*sizes)
            return
        m, n, k = largest
        least_m, least_n, least_k = (each[-1] for each in sizes)
        yield from dict.fromkeys([largest, (least_m, n, k), (m, least_n, k), (m, n, least_k)])

    def _row(self, combination: Combination, shape: Tile) -> Row:
        m, n, k = shape
        b = Operand("b", combination.btype, "b", k, n)
        operands = (
            Operand("a", combination.atype, "a", m, k),
            b.but(layout=self.layouts_of(b)[0]),
            Operand("c", combination.ctype, ACCUMULATOR, m, n),
            Operand("d", combination.dtype, ACCUMULATOR, m, n),
        )
        return Row(combination, shape, {operand.name: operand for operand in operands})

    def _mad(self, row: Row, feature: str, variation: str = "", **more: Any) -> Cell:
        layouts = ",".join(row.operands[name].layout for name in "abc")
        name = f"mad/{row.name}/{layouts}/sg{more.get('lanes', self.lanes[0])}/{variation}"
        return self.cell(
            name.rstrip("/"), [row], row.operands, feature=feature, variation=variation, **more
        )

    def _varied_mads(self, row: Row) -> Iterator[Cell]:
        def changed(names: str, **changes: Any) -> Row:
            operands = row.operands | {name: row.operands[name].but(**changes) for name in names}
            return dataclasses.replace(row, operands=operands)

        if row.combination.ctype == row.combination.dtype:
            yield self._mad(row, "mad", "in_place")
        for names in ("a", "b", "cd"):
            for layout in self.layouts_of(row.operands[names[0]])[1:]:
                yield self._mad(changed(names, layout=layout), "layout")
        yield self._mad(row, "memory", "local")
        strides = {f"{name}_stride": operand.stride for name, operand in row.operands.items()}
        yield self._mad(row, "memory", "runtime_stride", numbers=strides)
        if self.hardware.has_intel_extension:
            yield self._mad(row, "memory", "annotated")
        for lanes in self.lanes[1:]:
            yield self._mad(row, "sg", lanes=lanes)
        yield self._mad(changed("abcd", count=SEVERAL), "sg", "sub_groups", sub_groups=SEVERAL)

    def _tile_cells(self, tile: Operand, rows: list[Row]) -> Iterator[Cell]:
        """An A or a B is seen through a product, since not every family can store them."""
        hardware, is_accumulator = self.hardware, tile.use == ACCUMULATOR
        stored = {tile.name: tile, "d": tile.but(name="d")}
        shown = stored if is_accumulator else rows[0].operands

        def cell(operation: str, feature: str, operands: Operands) -> Cell:
            sides = [operands["e"], tile] if operation == "copy" else [tile]
            types, uses = (",".join(getattr(t, part) for t in sides) for part in ("type", "use"))
            name = f"{operation}/{types}/{tile.rows}x{tile.columns}/{uses}/sg{self.lanes[0]}"
            return self.cell(name, rows, operands, feature=feature, subject=tile.name)

        yield cell("fill", "move", shown)
        if is_accumulator or hardware.has_intel_extension:
            yield cell("store", "move", stored)
        if hardware.has_prefetch:
            yield cell("prefetch", "move", shown)
        if hardware.has_checked_access:
            for operation in ("load_checked", "fill_checked")[: 1 + is_accumulator]:
                yield cell(operation, "checked", shown | {tile.name: tile.but(overhangs=True)})
            yield cell("store_checked", "checked", stored | {"d": stored["d"].but(overhangs=True)})

        yield cell("apply", "apply", shown | {"d": shown["d"].but(count=1 + is_accumulator)})
        yield cell("apply_two", "apply", shown | {"e": tile.but(name="e")})
        if hardware.has_intel_extension:
            yield cell("apply_coordinates", "apply", shown)
        if tile.type == "tf32":
            yield cell("round_to_tf32", "apply", shown)

        yield cell("copy", "copy", shown | {"e": tile.but(name="e")})
        sums = max((row.operands[name] for row in rows for name in "cd"), key=lambda t: t.bytes)
        if hardware.has_intel_extension and (sums.rows, sums.columns) == (tile.rows, tile.columns):
            yield cell("copy", "copy", shown | {"e": sums.but(name="e")})


def _narrowness(row: Row) -> int:
    return -row.operands["c"].dtype.itemsize - row.operands["d"].dtype.itemsize
