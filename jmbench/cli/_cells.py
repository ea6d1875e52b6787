"""What `conform` and `tiles` share."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from jmbench.cli._options import Command, flag, given, listed
from jmbench.cli._session import command_line, execute, show

if TYPE_CHECKING:
    from jmbench.conformance.session import CellSession

FAMILIES = "amx pvc dg2 bmg nvidia cdna"


def cell_options(command: Command) -> Command:
    options: list[Callable[[Command], Command]] = [
        listed("--device", "NAME", "cpu, gpu, all, a filter such as level_zero:gpu:0, or cuda:0."),
        listed("--emulate", "FAMILY", f"On software tiles: {FAMILIES}."),
        listed("--compile-only", "FAMILY", "Only build, with the family's real back end."),
        listed("--only", "GLOB", "Only the cells with such a name. Repeat it for more."),
        flag("--list", "Name the cells and run none."),
        click.option("--expect-fail", metavar="FILE", help="Known faults, which do not mean 1."),
        click.option("--timeout", metavar="S", type=float, help="A hang; default 30."),
        click.option("--seed", metavar="N", help="Of the data; default 0."),
        click.option("--shard", metavar="I/N", help="Run part I of N, counted from 1."),
        listed("--tag", "KEY=VALUE", "Keep this with the results."),
        click.option("--json", metavar="PATH", help="Save the results here; - is standard output."),
        click.option("--csv", metavar="PATH", help="Also write CSV; - is standard output."),
        flag("--no-save", "Do not save the run under results/."),
        click.option("--resume", metavar="FILE", help="Finish the run that this file began."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def run_cells(kind: "type[CellSession]", values: dict[str, Any]) -> int:
    from jmbench.reports.compare.comparison import names_of
    from jmbench.reports.compare.gate import make_gate, matches
    from jmbench.reports.table import render_table

    known = make_gate(None, values.pop("expect_fail")).expected
    session = kind(given(values), command_line())
    run = execute(session)
    if session.options.list:
        show(session, run, "\n".join(str(record.name) for record in run.results))
        return 0
    show(session, run, render_table([run]))
    others = [r for r in run.results if not any(matches(each, names_of(r)) for each in known)]
    return dataclasses.replace(run, results=others).exit_status if others else 0
