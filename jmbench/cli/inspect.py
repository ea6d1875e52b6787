"""`jmbench inspect`."""

import dataclasses
from pathlib import Path

import click

from jmbench.cli._files import emit
from jmbench.cli._options import json_option, listed

OPTIONAL = (
    *("calls", "prefetches", "block_loads", "local_bytes", "eu_fusion", "tile"),
    *("matrix_instructions", "registers"),
)
OPTIONAL_WITH_LOOP = ("private_bytes", "spill_bytes", "loop_matrix_instructions", "instructions")
SHOWN_WITH_LOOP = ("instructions", "loop_instructions", "loop_matrix_instructions", "loop_cycles")


@click.command("inspect", short_help="Compile the kernels for a family, and count what comes out.")
@listed("--family", "NAME", "amx pvc bmg dg2 nvidia cdna, or all. Default: those with a tool.")
@listed("--kernel", "GLOB", "Only these kernels.")
@click.option("--kernel-file", metavar="FILE", help="Build and inspect your own kernel instead.")
@click.option("--asm", metavar="DIR", help="Keep each kernel's assembly in this folder.")
@click.option(
    "--loop", is_flag=True, help="Print each kernel's main loop, and keep it in the JSON."
)
@click.option("--fetch", is_flag=True, help="First download ocloc, if there is none.")
@json_option
def command(
    family: tuple[str, ...],
    kernel: tuple[str, ...],
    kernel_file: str | None,
    asm: str | None,
    loop: bool,
    fetch: bool,
    json: str | None,
) -> int:
    """Compile the shipped kernels with each family's real back end. This needs no device.

    Exits 1 if a kernel does not build, or if a matrix kernel has no matrix instruction.
    """
    from jmbench.backends.installed import build_info
    from jmbench.inspection.back_end import Counts
    from jmbench.inspection.survey import inspect_kernels
    from jmbench.reports.layout import Footnote, Sheet, render_sheet, without_empty
    from jmbench.results import SCHEMA, strict_json
    from jmbench.runner.parsing import names, words
    from jmbench.toolchain.intel_gpu import fetch_ocloc

    if fetch:
        fetch_ocloc()
    folder, users_file = (Path(path) if path else None for path in (asm, kernel_file))
    survey = inspect_kernels(names(family), words(kernel), folder, users_file)
    if not loop:
        for row in survey.rows:
            del row["loop"]
    if json:
        document = {
            "schema": SCHEMA,
            "compiler": build_info()["version"],
            "tools": survey.tools,
            "left_out": survey.left_out,
            "kernels": survey.rows,
        }
        emit(strict_json(document, indent=1), json)
    if json != "-":
        for row in survey.rows if loop else ():
            text = row["loop"] or "(no loop has a matrix instruction)"
            emit(f"== {row['family']} {row['kernel']} {row['dtype']} ==\n{text}\n")
        counts = [field.name for field in dataclasses.fields(Counts)]
        counts = [name for name in counts if loop or name not in SHOWN_WITH_LOOP]
        columns = {
            title: ["" if row[title] is None else str(row[title]) for row in survey.rows]
            for title in ("family", "kernel", "dtype", "tile", *counts, "status")
        }
        notes = [
            f"{r['family']} {r['kernel']} {r['dtype']}: {r['reason']}" for r in survey.failures
        ]
        notes += [f"{name}: {tool}" for name, tool in survey.tools.items()]
        notes += [f"{name} is left out: {why}" for name, why in survey.left_out.items()]
        footnotes = [Footnote(note) for note in notes]
        optional = [*OPTIONAL, *(OPTIONAL_WITH_LOOP if loop else ())]
        sheet = Sheet("", without_empty(columns), counts, footnotes, optional)
        emit(render_sheet(sheet, "terminal"))
    return 1 if survey.failures else 0
