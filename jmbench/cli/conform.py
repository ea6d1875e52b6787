"""`jmbench conform`."""

from typing import Any

import click

from jmbench.cli._cells import cell_options, run_cells
from jmbench.cli._options import flag


@click.command("conform", short_help="Test every joint_matrix operation on every combination.")
@cell_options
@flag("--all-sizes", "Try every size in a range, and not only its ends.")
def command(**values: Any) -> int:
    """Test each operation of joint_matrix on each combination that the device reports.

    Every test is one small kernel, called a cell. Exits 1 if one does not build, crashes, hangs or
    gives a wrong result.
    """
    from jmbench.conformance.session import ConformSession

    return run_cells(ConformSession, values)
