"""Cells from their source to their records."""

import dataclasses
import random
import shutil

import pytest
from support import needs_compiler

from jmbench.conformance import batches
from jmbench.conformance.reference import exact_numbers
from jmbench.conformance.reproducer import write_cell
from jmbench.conformance.running import Launched
from jmbench.conformance.session import ConformSession, TilesSession
from jmbench.errors import InputError
from jmbench.kernels import building
from jmbench.record import SUCCESSES, Status
from jmbench.results import load_run
from jmbench.toolchain.intel_gpu import find_ocloc

# Each is a file of the software, a piece of it, what replaces that, and the cells that must notice.
PLANTED = {
    "swapped layout": ("tile.hpp", "Cell{column, row}", "Cell{row, column}", ",col"),
    "applied twice": ("oneapi.hpp", "{ change(x); }", "{ change(x), change(x); }", "apply/"),
    "wrong sign": (
        "oneapi.hpp",
        "as_factor<B>(b.elements.own[i * kAcross + slot % kAcross])",
        "as_factor<B>(b.elements.own[i * kAcross + slot % kAcross]) * "
        "(std::is_same_v<B, sycl::half> ? -1 : 1)",
        "mad/fp16",
    ),
}


def session_of(kind=ConformSession, **keywords):
    return kind({"no_save": True, **keywords}, "jmbench")


def cells_of(kind=ConformSession, **keywords):
    return [case.cell for case in session_of(kind, **keywords).remaining]


def one_of_each(cells, key):
    random.Random(1).shuffle(cells)
    return [cell.name for cell in {key(cell): cell for cell in cells}.values()]


def outcomes(kind=ConformSession, **keywords):
    return {record.name: record for record in session_of(kind, **keywords).execute().results}


@needs_compiler
@pytest.mark.parametrize(
    ("kind", "family", "key"),
    [
        (ConformSession, "pvc", lambda cell: (cell.operation, cell.variation)),
        (ConformSession, "amx", lambda cell: cell.feature),
        (TilesSession, "dg2", lambda cell: (cell.operation, cell.template)),
    ],
    ids=["conform-pvc", "conform-amx", "tiles-dg2"],
)
def test_a_seeded_sample_passes_in_emulation(kind, family, key):
    names = one_of_each(cells_of(kind, emulate=family), key)
    records = outcomes(kind, emulate=family, only=names).values()
    assert {r.name: (r.status, r.reason) for r in records} == dict.fromkeys(names, ("passed", None))
    assert {(r.engine, r.ms_per_iteration) for r in records} == {("emulated", None)}


@needs_compiler
def test_a_loop_is_timed_on_other_data_than_its_whole_numbers():
    cells = cells_of(TilesSession, emulate="dg2")
    names = one_of_each(cells, lambda cell: (cell.operation, cell.template))  # as above: cached
    cases = session_of(TilesSession, emulate="dg2", only=names).remaining
    kernels = batches.Batches("dg2", True).build([case.cell for case in cases])
    index = [case.cell.operation for case in cases].index("throughput")
    launched = Launched(dataclasses.replace(cases[index], kernel=kernels[index]))
    numbers = exact_numbers(cases[index].cell)
    program = launched.load(numbers)
    program.sample(1, False)
    assert launched.fault(numbers) is None
    launched.load_noise()
    program.sample(1, False)
    assert launched.fault(numbers).startswith("the result is wrong")


@needs_compiler
def test_planted_faults_turn_their_own_cells(tmp_path, monkeypatch):
    headers = shutil.copytree(building.include_dir(), tmp_path / "include")
    for name, piece, replacement, _ in PLANTED.values():
        path = headers / "software" / name
        assert piece in path.read_text()
        path.write_text(path.read_text().replace(piece, replacement))
    monkeypatch.setattr(building, "include_dir", lambda: headers)
    only = ["mad/bf16*/8x8x16/row,[pc]*/sg8", "mad/fp16*/in_place", "apply*/int32/*"]
    records = outcomes(emulate="dg2", only=only)
    turned = {name for name in records if any(fault[-1] in name for fault in PLANTED.values())}
    assert {name for name, record in records.items() if record.status != "passed"} == turned
    assert (len(turned), len(records)) == (4, 7)


@needs_compiler
@pytest.mark.skipif(not find_ocloc(), reason="needs ocloc")
def test_compiled_cells_are_unchecked_and_a_run_resumes(tmp_path):
    path, plain = tmp_path / "cells.json", "mad/bf16,bf16,fp32,fp32/8x16x16/row,packed,row/sg16"
    records = outcomes(compile_only="pvc", only=[plain, "prefetch/bf16/8x16/a/*"], json=path)
    assert [record.status for record in records.values()] == [Status.UNCHECKED] * 2
    assert session_of(resume=path).remaining == []
    with pytest.raises(InputError, match="`jmbench conform --resume` finishes it"):
        session_of(TilesSession, resume=path)
    assert [record.op for record in load_run(path).results] == ["conform"] * 2


def test_emulated_and_real_code_are_cached_apart():
    real = batches.Recipe("the same text")
    emulated = dataclasses.replace(real, emulates="pvc")
    assert building.fingerprint(real) != building.fingerprint(emulated)


@pytest.mark.parametrize("is_named", [True, False])
def test_a_cell_that_does_not_compile_costs_only_itself(is_named, tmp_path, monkeypatch):
    cells, compiled = cells_of(emulate="dg2")[:8], []
    bad = cells[5].name

    def build(recipe):
        compiled.append(recipe)
        if f'"{bad}"' in recipe.text:
            raise building.CompileError("it", f"{bad if is_named else 'clang'}:3: error: no such")
        return [cell for cell in cells if f'"{cell.name}"' in recipe.text]

    monkeypatch.setattr(batches, "build", build)
    monkeypatch.setattr(batches, "cache_dir", lambda: tmp_path)
    built = batches.Batches("dg2", True).build(cells)
    assert built[5].startswith("it does not compile: no such")
    assert built[:5] + built[6:] == cells[:5] + cells[6:]
    compiled.clear()
    assert batches.Batches("dg2", True).build(cells) == built
    assert not [recipe for recipe in compiled if f'"{bad}"' in recipe.text]


def test_shards_share_the_cells_out():
    parts = [cell.name for part in "123" for cell in cells_of(emulate="amx", shard=f"{part}/3")]
    assert sorted(parts) == sorted(cell.name for cell in cells_of(emulate="amx"))


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"emulate": "amx", "only": "mda/*"}, "no cell is named 'mda/"),
        ({"emulate": "amx", "compile_only": "amx"}, "choose one of"),
        ({"compile_only": "tpu"}, "tpu"),
    ],
)
def test_bad_options_are_refused(keywords, said):
    with pytest.raises(InputError, match=said):
        session_of(**keywords)


@needs_compiler
@pytest.mark.parametrize("kind", [ConformSession, TilesSession])
def test_a_reproducer_is_one_short_file_of_plain_sycl(kind, tmp_path):
    cases = session_of(kind, compile_only="dg2").remaining
    for case in {(case.cell.template, case.cell.variation): case for case in cases}.values():
        commands = write_cell(case.record(Status.FAILED), 0, tmp_path)
        (text,) = [path.read_text() for path in tmp_path.iterdir()]
        assert text.count("\n") < 100 and '#include "' not in text
        assert commands[0].startswith("${CXX:-")


@pytest.mark.parametrize(
    "device",
    [
        pytest.param("cpu", marks=pytest.mark.hardware("amx")),
        pytest.param("cuda", marks=pytest.mark.hardware("nvidia")),
    ],
)
def test_the_plain_products_pass_on_hardware(device):
    plain = [cell.name for cell in cells_of(device=device) if cell.variation == "in_place"]
    assert all(r.status in SUCCESSES for r in outcomes(device=device, only=plain).values())
    timed = outcomes(TilesSession, device=device, only="throughput/bf16*").values()
    assert all(record.tflops > 0 and record.status == Status.PASSED for record in timed)
