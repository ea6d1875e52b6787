"""Writes a cell as one C++ file that checks itself, and includes nothing but SYCL."""

import dataclasses
import re
import shlex
from pathlib import Path

from jmbench.backends.device import Combination
from jmbench.conformance import reference
from jmbench.conformance.cells import PADDING, Cell, Operand
from jmbench.conformance.session import cells_of
from jmbench.conformance.source import render
from jmbench.conformance.sweep import Sweep
from jmbench.contender import Array
from jmbench.errors import InputError
from jmbench.inspection.ocloc import DEVICES
from jmbench.kernels import building
from jmbench.kernels.families import EMULATED_AS, recorded_device
from jmbench.record import Engine, Record
from jmbench.results import write_atomically

FLAGS = "-fsycl -O3 -ffp-model=precise"
TARGET_FLAGS = {
    "nvidia": "-fsycl-targets=nvidia_gpu_sm_80",
    "cdna": "-fsycl-targets=amd_gpu_gfx90a",
}


def write_cell(record: Record, seed: int, out: Path) -> list[str]:
    """Returns the commands that build and run it, with the compiler at hand unless CXX is set."""
    cell = _find_cell(record)
    numbers = reference.exact_numbers(cell)
    inputs = reference.inputs_of(cell, seed)
    images = {name: cell.operands[name].images(tiles) for name, tiles in inputs.items()}
    images["d"] = reference.expected_of(cell, inputs, numbers)
    text = render(
        "repro",
        cell=dataclasses.replace(cell, sub_groups=1) if cell.is_timed else cell,
        numbers=numbers,
        data={name: _lines(cell.operands[name], each) for name, each in images.items()},
        padding=PADDING,
        commands=_commands(record, "icpx", "./repro"),
    )
    out.mkdir(parents=True, exist_ok=True)
    write_atomically(out / "repro.cpp", text)
    compiler = shlex.join(building.compiler_itself())
    return _commands(record, compiler, building.with_program_variables("./repro"))


def _commands(record: Record, compiler: str, run: str) -> list[str]:
    build, family = f"${{CXX:-{compiler}}} {FLAGS} repro.cpp -o repro", str(record.family)
    if record.engine == Engine.EMULATED:
        return [f"{build} $(jmbench emulate {family} --cflags)", run]
    if family in DEVICES and str(record.device_id).startswith("recorded:"):
        ocloc = f"ocloc compile -spirv_input -device {DEVICES[family]} -file"
        return [f"{build} -save-offload-code=.", f"{ocloc} $(grep -l Repro *.spv)"]
    return [f"{build} {TARGET_FLAGS.get(family, '')}".rstrip(), run]


def _find_cell(record: Record) -> Cell:
    """From the combinations that the record names, so that it needs no device."""
    if record.family in EMULATED_AS:
        model = recorded_device(EMULATED_AS[record.family])
        own = tuple(filter(None, map(_combination, record.combinations or [])))
        others = tuple(each for each in model.combinations if each not in own)
        sweep = Sweep(dataclasses.replace(model, combinations=own + others))
        for all_sizes in (False, True):
            for cell in cells_of(record.op, sweep, all_sizes):
                if cell.name == record.name and not cell.skip_reason:
                    return cell
    raise InputError(f"this jmbench has no cell {record.name} for {record.family}")


def _combination(label: str) -> Combination | None:
    extent = r"(?:(\d{1,3})|\(1\.\.(\d{1,3})\))"
    if not (found := re.fullmatch(rf"(\w+),(\w+),(\w+),(\w+) {extent}x{extent}x{extent}", label)):
        return None
    a, b, c, d = found.groups()[:4]
    names = (f"{kind}{axis}size" for axis in "mnk" for kind in ("", "max_"))
    sizes = {name: int(size or 0) for name, size in zip(names, found.groups()[4:], strict=True)}
    return Combination(atype=a, btype=b, ctype=c, dtype=d, **sizes)


def _lines(operand: Operand, images: Array) -> str:
    """The lines of memory as a C++ list of lists, without the padding at their ends."""
    lines = images.reshape(-1, operand.stride)[:, : operand.origin.places + operand.extent.places]
    return ", ".join("{" + ",".join(f"{value:.17g}" for value in line) + "}" for line in lines)
