"""`jmbench kernels`."""

import click

from jmbench.cli._files import emit
from jmbench.cli._options import json_option, listed
from jmbench.errors import InputError


@click.command("kernels", short_help="List the kernels, or say which can run a problem.")
@click.option("--why", metavar="PROBLEM", help="A size or MxNxK: can each kernel run it here?")
@listed("--op", "NAME", "With --why: the operation. For attention PROBLEM is BxHxSxD.")
@listed("--dtype", "TYPE", "With --why: the problem's type.")
@listed("--weights", "FORMAT", "With --why: B's format.")
@listed("--layout", "NAME", "With --why: the problem's layout.")
@listed("--device", "NAME", "With --why: the device.")
@listed("--emulate", "FAMILY", "With --why: the family to emulate.")
@click.option(
    "--kernel-file", metavar="FILE", help="With --why: ask about your own kernel instead."
)
@json_option
def command(why: str | None, json: str | None, **where: object) -> None:
    """List the kernels that were built. Without --why this needs no device."""
    from jmbench.kernels.catalogue import not_built_note
    from jmbench.kernels.listing import kernel_rows, reason_rows
    from jmbench.reports.layout import Sheet, render_sheet
    from jmbench.results import strict_json

    if why is None and where["kernel_file"]:
        raise InputError("--kernel-file needs --why, and a problem to ask about")
    if why is None:
        rows, titles = kernel_rows(), ["kernel", "families", "engine", "dtypes", "summary"]
        if note := not_built_note():
            click.echo(f"jmbench: {note}", err=True)
    else:
        from jmbench.runner.options import Options
        from jmbench.runner.planning.problems import list_runnable_problems
        from jmbench.runner.planning.sweep import file_defaults, find_targets

        options = Options.from_keywords({"shape" if "x" in why.lower() else "size": why, **where})
        targets = find_targets(options)
        problems = list_runnable_problems(options, file_defaults(options, targets))
        rows = [
            row for t in targets for p in problems for row in reason_rows(p, t, options.kernel_file)
        ]
        titles = ["problem", "device", "kernel", "can_run", "reason"]
    if json:
        emit(strict_json({"kernels": rows}, indent=1), json)
    else:
        columns = {title: [_cell(row[title]) for row in rows] for title in titles}
        emit(render_sheet(Sheet("", columns, optional=["dtypes"]), "terminal"))


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return " ".join(value) if isinstance(value, list) else str(value or "")
