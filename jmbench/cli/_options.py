"""The options that say which problems to run and where, for every command that takes them."""

from collections.abc import Callable
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from jmbench.dtypes import DTYPES, OUT_DTYPES, WEIGHTS
from jmbench.problem import BROADCASTS, EPILOGUES, LAYOUTS, OPS
from jmbench.problem_files import SUITES

Command = TypeVar("Command", bound=Callable[..., Any])


def listed(name: str, metavar: str, text: str) -> Callable[[Command], Command]:
    """An option that takes a comma list, and may be repeated."""
    return click.option(name, metavar=metavar, multiple=True, help=text)


def flag(name: str, text: str) -> Callable[[Command], Command]:
    return click.option(name, is_flag=True, help=text)


def problem_options(command: Command) -> Command:
    options: list[Callable[[Command], Command]] = [
        listed("--size", "N", "Square problems: 2048 (default), 1024,2048 or 1024:4096:1024."),
        listed("--shape", "MxNxK", "Any shape. For attention, BxHxSxD or BxHxSqxSkxD."),
        listed(
            "--problems", "FILE", "A benchdnn, sycl-tla, CSV or GGUF file; options override it."
        ),
        listed("--tokens", "M", "The values of M for a GGUF file's weights."),
        listed("--suite", "NAME", f"A built-in list: {' '.join(SUITES)}."),
        listed("--batch", "B", "This many matrices in one launch."),
        listed("--op", "NAME", f"The operation: {' '.join(OPS)}."),
        flag("--causal", "In attention, query i sees keys 0 to i."),
        flag("--causal-end", "The same mask aligned to the last key, as in decode."),
        listed("--window", "N", "A query sees its own key and the N-1 before it."),
        listed("--kv-heads", "N", "The heads share this many keys and values."),
        click.option("--scale", metavar="X", help="Of attention's scores; default 1/sqrt(D)."),
        listed("--experts", "E", "A grouped GEMM: each of M tokens goes to some of E matrices."),
        listed("--top-k", "K", "To how many of them; default 1."),
        listed("--dtype", "TYPE", f"Of A and B: {' '.join(DTYPES)}."),
        listed("--weights", "FORMAT", f"Of B, where it differs: {' '.join(WEIGHTS)}."),
        listed("--activations", "FORMAT", "q8_1: quantise A in the timing, and multiply in int8."),
        listed("--out-dtype", "TYPE", f"Of C: {' '.join(OUT_DTYPES)}."),
        listed("--epilogue", "NAME", f"{' '.join(EPILOGUES)}."),
        flag("--bias", "Add a bias to each column."),
        listed("--layout", "NAME", f"{' '.join(LAYOUTS)}; t is a transposed A or B."),
        listed("--broadcast", "NAME", f"The operand that a batch shares: {' '.join(BROADCASTS)}."),
        listed("--device", "NAME", "cpu, gpu, all, a filter such as level_zero:gpu:0, or cuda:0."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Only what the user typed, so that defaults have one home and a resumed run keeps its own."""
    source = click.get_current_context().get_parameter_source
    return {
        name: value for name, value in values.items() if source(name) != ParameterSource.DEFAULT
    }


def json_option(command: Command) -> Command:
    text = "Write JSON to PATH, or with no PATH or - to standard output."
    option = click.option("--json", metavar="[PATH]", is_flag=False, flag_value="-", help=text)
    return option(command)
