"""`jmbench new-kernel`."""

import shlex

import click


@click.command("new-kernel", short_help="Write a short, working kernel to start from.")
@click.argument("name")
@click.option(
    "--plain", is_flag=True, help="Write a function in plain joint_matrix, for AMX and PVC."
)
def command(name: str, plain: bool) -> None:
    """Write NAME.cpp, a short GEMM kernel that works on every family."""
    from jmbench.workbench.starter import write_starter

    path = shlex.quote(str(write_starter(name, plain)))
    print(f"Wrote {path}. Run it with: jmbench --kernel-file {path} --size 512")
