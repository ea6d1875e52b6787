"""What `jmbench run` shows of a finished run."""

from jmbench.record import Run
from jmbench.reports.table import render_table


def table_and_status(run: Run) -> tuple[str, int]:
    return render_table([run]), run.exit_status
