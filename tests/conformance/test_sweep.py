"""Which cells there are, and their data. Nothing is compiled here."""

import dataclasses
import fnmatch
import functools

import numpy as np
import pytest

from jmbench.conformance import reference
from jmbench.conformance.cells import PADDING, Operand
from jmbench.conformance.loops import loop_cells
from jmbench.conformance.source import namespace_of, unit_text
from jmbench.conformance.sweep import Sweep
from jmbench.kernels.families import EMULATED_AS, recorded_device

each_family = pytest.mark.parametrize("family", EMULATED_AS)


@functools.cache
def sweep_of(family):
    return Sweep(recorded_device(EMULATED_AS[family]))


@functools.cache
def cells_of(family):
    return sweep_of(family).cells()


@each_family
def test_every_combination_has_a_mad_and_two_loops(family):
    labels = {combination.label for combination in sweep_of(family).model.combinations}
    cells = [*cells_of(family), *loop_cells(sweep_of(family))]
    for feature in ("mad", "throughput", "latency"):
        assert {cell.combinations[0] for cell in cells if cell.feature == feature} == labels
    assert len({cell.name for cell in cells}) == len(cells)


@pytest.mark.parametrize(
    "pattern",
    [
        "mad/bf16,bf16,fp32,fp32/8x16x16/row,packed,row/sg16",
        "mad/bf16,bf16,fp32,fp32/1x16x16/row,packed,row/sg16",
        "mad/bf16,bf16,fp32,bf16/*",
        *(f"mad/{a},{b},*" for a in ("int8", "uint8") for b in ("int8", "uint8")),
        *(f"mad/*/{layouts}/sg16" for layouts in ("col,*", "row,row,row", "row,col,row", "*,col")),
        *(f"mad/*/{way}" for way in ("sg32", "in_place", "local", "runtime_stride", "annotated")),
        "mad/*/sub_groups",
        *(f"{call}/*/{use}/*" for call in ("fill", "store", "apply") for use in ("a", "b")),
        "apply/fp16/16x16/accumulator/sg16",
        *(f"{call}_checked/*" for call in ("load", "store", "fill")),
        *(f"{call}/*" for call in ("prefetch", "apply_two", "apply_coordinates", "round_to_tf32")),
        "copy/fp32,bf16/8x16/accumulator,a/sg16",
    ],
)
def test_each_axis_appears(pattern):
    assert fnmatch.filter((cell.name for cell in cells_of("pvc")), pattern)


def test_all_sizes_spells_out_every_range():
    assert sum(c.feature == "mad" and not c.variation for c in sweep_of("pvc").cells(True)) == 144


def test_a_newer_runtimes_rows_are_covered_or_listed_as_not():
    model = sweep_of("dg2").model
    wider = dataclasses.replace(model.combinations[0], nsize=32)
    strange = dataclasses.replace(wider, atype="fp4")
    cells = Sweep(dataclasses.replace(model, combinations=(wider, strange))).cells()
    reasons = {cell.combinations[0]: cell.skip_reason for cell in cells}
    assert reasons[wider.label] is None and reasons[strange.label].startswith("not covered")


@each_family
def test_the_types_hold_every_input_and_result_exactly(family):
    for cell in cells_of(family)[:: 7 if family in ("pvc", "bmg") else 2]:
        inputs = reference.inputs_of(cell, seed=0)
        arrays = {"d": reference.expected_of(cell, inputs, cell.numbers)}
        for name, values in (arrays | inputs).items():
            assert (values.astype(cell.operands[name].dtype) == values).all(), (cell.name, name)


def test_packed_memory_has_a_word_of_each_column_together():
    offsets = Operand("b", "bf16", "b", 4, 2, "packed").offsets
    assert offsets.tolist() == [[0, 2], [1, 3], [64, 66], [65, 67]]


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda tile: tile, None),
        (lambda tile: tile.swapaxes(1, 2), "the result is wrong"),
        (lambda tile: np.roll(tile, 1, axis=2), "the result is wrong"),
        (lambda tile: tile[:, [0] * 16], "the result is wrong"),
        (lambda tile: np.where(np.eye(16), PADDING, tile), "it left a part of its tile unwritten"),
    ],
)
def test_the_data_shows_an_element_out_of_place(spoil, said):
    cell = next(cell for cell in cells_of("amx") if cell.name.startswith("store/fp32"))
    tile, d = reference.inputs_of(cell, seed=0)["c"], cell.operands["d"]
    found = reference.first_difference(d, d.images(spoil(tile)), d.images(tile))
    assert (found and found.splitlines()[0]) == said


@each_family
def test_no_two_cells_have_the_same_kernel_name_whatever_their_libraries(family):
    cells = [*sweep_of(family).cells(True), *loop_cells(sweep_of(family))]
    assert len(set(map(namespace_of, cells))) == len(cells)
    assert f"namespace {namespace_of(cells[1])} " in unit_text(cells[1:2], family)
