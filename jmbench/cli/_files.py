"""Shared by the commands that turn result files into something else."""

import os
import sys
from collections.abc import Iterable

from jmbench.errors import InputError


def emit(text: str, path: str = "-") -> None:
    """Writes to a file, or to standard output if `path` is `-`."""
    from jmbench.results import write_atomically

    text = text if text.endswith("\n") else text + "\n"
    if path != "-":
        write_atomically(path, text)
        return
    encoding = sys.stdout.encoding or "utf-8"
    sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))


def refuse_to_overwrite(output: str, inputs: Iterable[str]) -> None:
    from jmbench.results import json_files_at

    files = (file for path in inputs for file in json_files_at(path))
    if output != "-" and os.path.realpath(output) in map(os.path.realpath, files):
        raise InputError(f"{output} is one of the files being read; choose another name")
