"""`jmbench repro`."""

import shlex
from pathlib import Path

import click


@click.command("repro", short_help="Write one case as a C++ program that checks itself.")
@click.argument("file")
@click.option("--case", metavar="ID", required=True, help="A case_id, or a part only one has.")
@click.option("--out", metavar="DIR", required=True, help="A new or empty folder.")
def command(file: str, case: str, out: str) -> None:
    """Write a case of the result FILE as a C++ program, with its build line and device code."""
    from jmbench.workbench.reproducer import write_reproducer

    commands = write_reproducer(file, case, Path(out))
    print(f"cd {shlex.quote(out)}", *commands, sep="\n")
