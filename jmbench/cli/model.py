"""`jmbench model`: `run`, on the problems of a language model."""

from typing import Any

import click

from jmbench.cli import run
from jmbench.cli._help import SectionedCommand
from jmbench.cli._options import listed

# All of run's options from --dtype on, but for those that the model settles.
_NAMES = [parameter.name for parameter in run.command.params]
_OF_RUN = [
    parameter
    for parameter in run.command.params[_NAMES.index("dtype") :]
    if parameter.name not in ("epilogue", "bias", "broadcast", "kernel_file")
]


@click.command(
    "model",
    cls=SectionedCommand,
    sections=run.SECTIONS,
    short_help="Time the matrix operations of a language model.",
)
@click.argument("model", metavar="PATH")
@listed("--tokens", "M", "The tokens in one pass; default 1,512, for decode and prefill.")
@click.option("--context", metavar="N", help="The keys that the last token sees; default 4096.")
def command(**values: Any) -> int:
    """Check and time the matrix operations of the model in a config.json or a GGUF file.

    \b
    Examples:
      jmbench model config.json --peers
      jmbench model config.json --weights q4_k --tokens 1 --context 32768
      jmbench model model-00001-of-00003.gguf
    """
    return run.check_and_time(values)


command.params += _OF_RUN
