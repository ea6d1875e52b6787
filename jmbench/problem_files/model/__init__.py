"""The matrix operations of a language model, from its config.json or its GGUF file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from jmbench.errors import InputError
from jmbench.problem_files import gguf_model
from jmbench.problem_files.model import from_config, from_gguf
from jmbench.problem_files.request import Request

DEFAULT_CONTEXT = 4096


def read(path: Path, tokens: Sequence[int], context: int | None) -> Iterator[Request]:
    """One pass for each number of tokens, which are the last of `context`."""
    tokens = tokens or gguf_model.DEFAULT_TOKENS
    if context and context < max(tokens):
        raise InputError(f"--context {context} has no room for {max(tokens)} tokens; see --tokens")
    path = path / "config.json" if path.is_dir() else path
    model = from_gguf.read(path) if gguf_model.recognises(path) else from_config.read(path)
    for count in tokens:
        yield from model.requests(count, context or max(DEFAULT_CONTEXT, *tokens))
