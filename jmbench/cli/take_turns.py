"""jmbench take-turns"""

import click


@click.command("take-turns", hidden=True)
def command() -> None:
    """Be the other side of `jmbench --against`, which starts this command itself."""
    from jmbench.runner.link import Leader

    leader = Leader()  # says hello before the slow imports

    from jmbench.runner.against import follow

    follow(leader)
