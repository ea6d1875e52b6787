"""Runs a session with its progress in view, and shows what came of it."""

import shlex
import sys
from typing import TYPE_CHECKING, Any

from jmbench.cli._files import emit

if TYPE_CHECKING:
    from jmbench.record import Run
    from jmbench.runner.session import SessionOf


def command_line() -> str:
    return shlex.join(["jmbench", *sys.argv[1:]])


def execute(session: "SessionOf[Any, Any]") -> "Run":
    from jmbench.cli._progress import progress

    try:
        with progress(len(session.remaining)) as on_record:
            return session.execute(on_record)
    except KeyboardInterrupt:
        if session.path:
            words = ["jmbench", *{session.COMMAND} - {"run"}, "--resume", session.path]
            print(f"To finish: {shlex.join(words)}", file=sys.stderr)
        raise


def show(session: "SessionOf[Any, Any]", run: "Run", table: str) -> None:
    from jmbench.reports.frame import to_csv
    from jmbench.results import dumps

    options = session.options
    if options.csv:
        emit(to_csv([run]), options.csv)
    if options.json == "-":
        emit(dumps(run))
    if "-" in (options.json, options.csv):
        print(table, file=sys.stderr)
    else:
        emit(table)
    if session.path:
        print(f"Saved to {session.path}", file=sys.stderr)
