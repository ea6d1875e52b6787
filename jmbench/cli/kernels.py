"""`jmbench kernels`."""

import click

from jmbench.cli._files import emit
from jmbench.cli._options import json_option, listed


@click.command("kernels", short_help="List the kernels, or say which can run a problem.")
@click.option("--why", metavar="PROBLEM", help="A size or MxNxK: can each kernel run it here?")
@listed("--op", "NAME", "With --why: the operation. For attention PROBLEM is BxHxSxD.")
@listed("--dtype", "TYPE", "With --why: the problem's type.")
@listed("--weights", "FORMAT", "With --why: B's format.")
@listed("--layout", "NAME", "With --why: the problem's layout.")
@listed("--device", "NAME", "With --why: the device.")
@listed("--emulate", "FAMILY", "With --why: the family to emulate.")
@json_option
def command(why: str | None, json: str | None, **where: tuple[str, ...]) -> None:
    """List the kernels that were built. Without --why this needs no device."""
    from jmbench.kernels.listing import kernel_rows, reason_rows
    from jmbench.reports.layout import Sheet, render_sheet
    from jmbench.results import strict_json

    if why is None:
        rows, titles = kernel_rows(), ["kernel", "families", "engine", "dtypes", "summary"]
    else:
        from jmbench.runner.options import Options
        from jmbench.runner.planning.problems import list_runnable_problems
        from jmbench.runner.planning.sweep import find_targets

        options = Options.from_keywords({"shape" if "x" in why.lower() else "size": why, **where})
        problems = list_runnable_problems(options)
        rows = [row for t in find_targets(options) for p in problems for row in reason_rows(p, t)]
        titles = ["problem", "device", "kernel", "can_run", "reason"]
    if json:
        emit(strict_json({"kernels": rows}, indent=1), json)
    else:
        columns = {title: [_cell(row[title]) for row in rows] for title in titles}
        emit(render_sheet(Sheet("", columns), "terminal"))


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return " ".join(value) if isinstance(value, list) else str(value or "")
