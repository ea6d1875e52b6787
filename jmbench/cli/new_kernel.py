"""`jmbench new-kernel`."""

import shlex

import click


@click.command("new-kernel", short_help="Write a short, working kernel to start from.")
@click.argument("name")
def command(name: str) -> None:
    """Write NAME.cpp, a short GEMM kernel that works on every family."""
    from jmbench.workbench.starter import write_starter

    path = shlex.quote(str(write_starter(name)))
    print(f"Wrote {path}. Run it with: jmbench --kernel-file {path} --size 512")
