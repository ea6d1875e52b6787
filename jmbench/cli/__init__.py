"""The command line. Each command has a module of its own, which defines `command`."""

import importlib
import os
import pkgutil
import sys
import warnings

import click

from jmbench.errors import InputError, JmbenchError

INTERRUPTED = 130
BROKEN_PIPE = 141


class Commands(click.Group):
    """Finds the commands among this package's modules; `run` is the default."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = (module.name for module in pkgutil.iter_modules(__path__))
        return [name.replace("_", "-") for name in modules if not name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] not in ("-h", "--help", "--version")):
            args = ["run", *args]
        return super().parse_args(ctx, args)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        run = self.get_command(ctx, "run")
        assert run is not None
        with formatter.section("Options of run, the default command"):
            rows = (parameter.get_help_record(ctx) for parameter in run.params)
            formatter.write_dl([row for row in rows if row])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="jmbench")
def jmbench() -> None:
    """Check and time SYCL joint_matrix kernels. Start with: jmbench --size 2048"""


def main() -> None:
    """A command returns its exit status, or None for 0."""
    warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
    try:
        status = jmbench.main(prog_name="jmbench", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        status = _fail(error.format_message(), InputError.exit_status)
    except JmbenchError as error:
        status = _fail(str(error), error.exit_status)
    except (click.Abort, KeyboardInterrupt):
        status = _fail("interrupted", INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = BROKEN_PIPE
    sys.exit(status)


def _fail(message: str, status: int) -> int:
    _say(message)
    return status


def _say(message: str) -> None:
    print(f"jmbench: {message}", file=sys.stderr)
