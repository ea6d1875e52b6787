"""`jmbench tune`."""

import itertools
import shlex
import sys
from typing import Any

import click

from jmbench.cli._options import given, listed, problem_options
from jmbench.errors import InputError
from jmbench.record import Record


@click.command("tune", short_help="Search for the fastest kernel and blocking, and save it.")
@problem_options
@listed("--kernel", "GLOB", "Search only these kernels.")
@click.option(
    "--kernel-file", metavar="FILE", help="Search your own kernel's knobs, and save nothing."
)
@click.option("--budget", metavar="S", type=float, default=60, help="Per problem; default 60.")
@click.option("--min-time", metavar="S", type=float, help="For the final comparison; default 1.")
@click.option("--timeout", metavar="S", type=float, help="A call this long is a hang; default 300.")
def command(budget: float, **values: Any) -> int:
    """Search kernels and blocking, and save a winner for `jmbench run` to use.

    It is saved for this device and driver, the type, and the problem's class of shapes.
    """
    from jmbench.kernels import tuning
    from jmbench.runner import parsing
    from jmbench.runner.measuring.supervisor import Supervisor
    from jmbench.runner.options import Options
    from jmbench.runner.planning.problems import list_runnable_problems
    from jmbench.runner.planning.sweep import file_defaults, find_targets
    from jmbench.runner.tuner import Tuner

    parsing.seconds("budget", budget)
    options = Options.from_keywords(given(values))
    if options.kernel and options.kernel_file:
        raise InputError("tune takes --kernel or --kernel-file, not both")
    list_runnable_problems(options)  # before any compile, so that bad input is told at once
    targets = find_targets(options)
    problems, status = list_runnable_problems(options, file_defaults(options, targets)), 0
    with Supervisor() as supervisor:
        for target, problem in itertools.product(targets, problems):
            outcome = Tuner(problem, target, options, _log).search(supervisor, budget)
            key = tuning.key_of(problem, target)
            print(f"{problem.shape} {problem.dtype} on {target.label}: {outcome.tried} candidates")
            print(f"  default  {_summary(outcome.default.record)}")
            if winner := outcome.winner:
                print(f"  tuned    {_summary(winner.record)}")
            else:
                print("  Nothing was clearly faster, so the default stands.")
            if not options.kernel_file:
                choice = winner.choice if winner else None
                entry = tuning.Entry(*key, choice.kernel.name, choice.preferred) if choice else None
                tuning.replace_entry(key, entry)
                if entry:
                    print(f"  Saved for shape class {key.shape_class} in {tuning.tuning_path()}")
            elif winner and (blocking := winner.choice.spell(winner.choice.preferred)):
                print(f"  Run it with: --blocking {shlex.quote(blocking)}")
            for fault in outcome.faults:
                print(f"  {fault.status.upper()}: {fault.reason}\n  reproduce: {fault.reproduce}")
                status = 1
    return status


def _summary(record: Record) -> str:
    outcome = f"{record.ms_per_iteration:.4g} ms" if record.ms_per_iteration else record.status
    return f"{outcome:>11}  {record.kernel} {record.blocking or ''}"


def _log(record: Record) -> None:
    print(_summary(record), file=sys.stderr)
