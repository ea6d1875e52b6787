"""`jmbench tiles`."""

from typing import Any

import click

from jmbench.cli._cells import cell_options, run_cells


@click.command("tiles", short_help="Time mad, load and store on every combination.")
@cell_options
@click.option("--min-time", metavar="S", type=float, help="Time budget for a cell; default 0.2.")
def command(**values: Any) -> int:
    """Give each combination's throughput and latency, and each tile's rates of load and store."""
    from jmbench.conformance.session import TilesSession

    return run_cells(TilesSession, values)
