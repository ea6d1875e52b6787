"""What `jmbench run` shows of a finished run."""

from jmbench.record import Run
from jmbench.reports.table import render_table


def table_and_status(run: Run) -> tuple[str, int]:
    """Under `--against`, the comparison follows the table, and a regression is a fault."""
    if not (run.environment.base and run.results):
        return render_table([run]), run.exit_status
    from jmbench.reports.compare.comparison import base_of, compare_runs
    from jmbench.reports.compare.comparison_table import render_comparison

    comparison = compare_runs([base_of(run)], [run], allow_different_devices=True)
    text = f"{render_table([run])}\n\n{render_comparison(comparison)}"
    return text, comparison.exit_status or run.exit_status
