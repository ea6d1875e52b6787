"""`jmbench run`, the default command."""

import sys
from typing import Any

import click

from jmbench.cli._help import SectionedCommand
from jmbench.cli._options import flag, given, listed, problem_options
from jmbench.cli._session import command_line, execute, show

SECTIONS = {
    "--size": "Which problems to run",
    "--dtype": "Their types and layouts",
    "--device": "What runs them, and where",
    "--cache": "How they are checked and timed",
    "--tag": "Where the results go",
}


@click.command(
    "run",
    cls=SectionedCommand,
    sections=SECTIONS,
    short_help="Check and time kernels. This is the default command.",
)
@problem_options
@listed("--kernel", "GLOB", "Kernels by name, or all. Default: the device's tuned ones.")
@click.option("--kernel-file", metavar="FILE", help="Build and run your own kernel.")
@listed("--emulate", "FAMILY", "On software tiles: amx pvc dg2 bmg nvidia cdna.")
@listed("--blocking", "KNOB=N", "Set a kernel's blocking; lists sweep: 'wg_m=128,256 wg_k=512'.")
@flag("--peers", "Also run NumPy, PyTorch and the other libraries that are installed.")
@listed("--peer", "NAME", "Also run these peers, and no others.")
@flag("--no-tuned", "Ignore what `jmbench tune` has saved.")
@flag("--require-matrix", "Refuse a device without matrix hardware.")
@listed("--usm", "KIND", "The kind of memory: device (default) or shared.")
@click.option("--shard", metavar="I/N", help="Run part I of N, counted from 1.")
@flag("--list", "Show the cases and run none.")
@listed("--cache", "STATE", "hot (default), or cold to empty the caches before each iteration.")
@click.option("--iterations", metavar="N", help="Time exactly this many iterations.")
@click.option("--min-time", metavar="S", type=float, help="Time budget for a case; default 1.")
@click.option("--repeat", metavar="N", help="Measure in N fresh processes.")
@click.option("--against", metavar="COMMAND", help="Take turns with that jmbench; 1 if slower.")
@flag("--interleave", "Time all problems in the same rounds, to compare them with each other.")
@click.option("--timeout", metavar="S", type=float, help="A call this long is a hang; default 300.")
@flag("--check-only", "Do not time.")
@flag("--no-check", "Do not check.")
@flag("--no-peak", "Do not measure the device's ceilings.")
@click.option("--seed", metavar="N", help="Of the data; default 0.")
@listed("--tag", "KEY=VALUE", "Keep this with the results.")
@click.option("--json", metavar="PATH", help="Save the results here; - is standard output.")
@click.option("--csv", metavar="PATH", help="Also write CSV; - is standard output.")
@flag("--no-save", "Do not save the run under results/.")
@click.option("--save-wrong", metavar="DIR", help="Save each wrong output and its reference here.")
@click.option("--resume", metavar="FILE", help="Finish the run that this file holds a part of.")
def command(**values: Any) -> int:
    """Check and time kernels. Options that take a name take a comma list too, and multiply out.

    \b
    Examples:
      jmbench --size 1024:4096:1024 --peers
      jmbench --shape 1x4096x4096 --layout nt --weights q4_k
      jmbench --op attention --shape 2x10x4096x64 --causal
      jmbench --problems shapes.csv --dtype bf16,int8 --json new.json
      jmbench --kernel-file mine.cpp --size 256 --emulate pvc
    """
    return check_and_time(values)


def check_and_time(values: dict[str, Any]) -> int:
    from jmbench.runner.session import Session

    session = Session(given(values), command_line())
    run = execute(session)

    from jmbench.cli._against import table_and_status

    table, status = table_and_status(run)
    show(session, run, table)
    has_wrong_values = any("elements are wrong" in (each.reason or "") for each in run.results)
    if has_wrong_values and not session.options.save_wrong:
        print("To keep a wrong output and its reference: --save-wrong DIR", file=sys.stderr)
    # A shard of a short sweep may be left with no case, and that is no fault.
    return 0 if session.options.list or not run.results else status
