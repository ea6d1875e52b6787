"""The command line. Each command has a module of its own, which defines `command`."""

import contextlib
import functools
import importlib
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import click

from jmbench.errors import InputError, JmbenchError, suggestion

INTERRUPTED = 130
BROKEN_PIPE = 141
# For --help. A command that is not named here joins the first group.
GROUPS = {
    "Commands that measure": ("run", "model", "conform", "tiles", "tune"),
    "Commands that read results": ("report", "compare", "export"),
    "Commands for work on a kernel or a compiler": ("new-kernel", "emulate", "inspect", "repro"),
    "Commands that show what is here": ("devices", "kernels", "peers"),
}


@contextlib.contextmanager
def _minding_the_pipe() -> Iterator[None]:
    """click would turn a closed pipe into status 1, which here means a fault."""
    try:
        yield
    except BrokenPipeError:
        raise click.exceptions.Exit(BROKEN_PIPE) from None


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

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if (name := args[0]) not in self.list_commands(ctx):
            is_size = name[:1].isdigit()
            hint = f" (did you mean --{'shape' if 'x' in name else 'size'} {name}?)"
            hint = hint if is_size else suggestion(name, self.list_commands(ctx))
            raise InputError(f"there is no command {name!r}{hint}; see jmbench --help")
        return super().resolve_command(ctx, args)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] not in ("-h", "--help", "--version")):
            args = ["run", *args]
        with _minding_the_pipe():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _minding_the_pipe():
            return super().invoke(ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        others = sorted(set(self.list_commands(ctx)).difference(*GROUPS.values()))
        for title, names in GROUPS.items():
            commands = filter(None, [self.get_command(ctx, name) for name in (*names, *others)])
            rows = [(str(c.name), c.get_short_help_str(80)) for c in commands if not c.hidden]
            others = []
            with formatter.section(title):
                formatter.write_dl(rows)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        run = self.get_command(ctx, "run")
        assert run is not None
        formatter.write_paragraph()
        formatter.write_text("Each command has its own --help. These are the options of run.")
        run.format_options(ctx, formatter)


def _show_version(ctx: click.Context, parameter: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        from jmbench.cli._version import version_text

        click.echo(version_text())
        ctx.exit()


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version, commit, compiler and runtime.",
)
def jmbench() -> None:
    """Check and time SYCL joint_matrix kernels.

    \b
    Examples:
      jmbench --size 2048                  # check and time a bf16 GEMM
      jmbench --size 2048 --peers          # beside the vendor's library
      jmbench --size 256 --emulate pvc     # check a GPU's kernel on the CPU
      jmbench conform                      # which parts of joint_matrix work?
      jmbench compare base.json new.json   # did it get slower?
    """


class _Terminated(BaseException):
    """Unwinds the stack as Ctrl-C does, so that no child or half-made file is left."""


def main() -> None:
    say_once = functools.cache(_say)  # a problem file is read more than once
    warnings.showwarning = lambda message, *_, **__: say_once(f"warning: {message}")
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # it was closed from the start
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        status = _run()
    except _Terminated:
        signal.raise_signal(signal.SIGTERM)
        status = 128 + signal.SIGTERM  # the first process of a container survives that
    finally:
        signal.signal(signal.SIGTERM, previous)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)


def _run() -> int | None:
    """A command returns its exit status, or None for 0."""
    try:
        status: int | None = jmbench.main(prog_name="jmbench", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        return _fail(error.format_message(), InputError.exit_status)
    except JmbenchError as error:
        return _fail(str(error), error.exit_status)
    except (click.Abort, KeyboardInterrupt):
        return _fail("interrupted", INTERRUPTED)
    except BrokenPipeError:
        return BROKEN_PIPE
    except OSError as error:
        what = error.filename or "input or output failed"
        return _fail(f"{what}: {error.strerror or error}", InputError.exit_status)
    return status


def _terminate(number: int, frame: object) -> None:
    signal.signal(number, signal.SIG_DFL)
    raise _Terminated


def _fail(message: str, status: int) -> int:
    _say(message)
    return status


def _say(message: str) -> None:
    with contextlib.suppress(OSError):
        print(f"jmbench: {message}", file=sys.stderr)
