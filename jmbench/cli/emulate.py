"""`jmbench emulate`."""

import shlex
from pathlib import Path

import click

from jmbench.errors import InputError
from jmbench.problem import require_choice


@click.command("emulate", short_help="Run a whole SYCL program on joint_matrix in software.")
@click.argument("family")
@click.argument("file", required=False)
@click.argument("flags", nargs=-1, metavar="[-- FLAGS]")
@click.option("--cflags", is_flag=True, help="Print the flags for a build of your own instead.")
def command(family: str, file: str | None, flags: tuple[str, ...], cflags: bool) -> int:
    """Build FILE, unchanged, and run it on the CPU as if on FAMILY: amx pvc dg2 bmg nvidia cdna.

    FLAGS go to the compiler. The exit status is the program's, or 1 if it broke a hardware rule.
    """
    from jmbench.kernels.building import emulation_flags
    from jmbench.kernels.families import FAMILIES
    from jmbench.workbench.emulation import run_program

    require_choice("family", family, FAMILIES)
    if cflags == (file is not None):
        raise InputError("emulate takes either a C++ file or --cflags")
    if file is not None:
        return run_program(family, Path(file), flags)
    print(shlex.join(emulation_flags(family)))
    return 0
