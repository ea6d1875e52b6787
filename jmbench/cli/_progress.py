"""Tells how a run is going, on standard error: a bar on a terminal, and plain lines in a log."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterator

from jmbench.record import Record
from jmbench.reports.cases import has_real_time
from jmbench.reports.text import printable


@contextlib.contextmanager
def progress(total: int) -> Iterator[Callable[[Record], None]]:
    if not sys.stderr.isatty():
        counter = itertools.count(1)
        yield lambda record: print(f"[{next(counter)}/{total}] {_line(record)}", file=sys.stderr)
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    last = TextColumn("{task.description}", markup=False)
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), last)
    # It redraws once a second, so that it takes next to nothing from a kernel on the CPU.
    with Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=1
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda record: bar.update(task, advance=1, description=_line(record))


def _line(record: Record) -> str:
    time = f", {record.ms_per_iteration:.4g} ms" if has_real_time(record) else ""
    return printable(f"{record.case_id}: {record.status}{time}")
