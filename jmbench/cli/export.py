"""jmbench export"""

import click

from jmbench.cli._files import emit, refuse_to_overwrite


@click.command("export")
@click.argument("files", nargs=-1, required=True)
@click.option(
    "--format",
    "format_name",
    required=True,
    metavar="NAME",
    help="junit, gbench, compute-benchmarks or triton-xpu.",
)
@click.option("--output", "-o", default="-", metavar="PATH", help="Default: standard output.")
def command(files: tuple[str, ...], format_name: str, output: str) -> None:
    """Write result files in a format that a CI system reads."""
    from jmbench.reports.exports import export
    from jmbench.results import load_runs

    refuse_to_overwrite(output, files)
    emit(export(load_runs(files), format_name.lower()), output)
