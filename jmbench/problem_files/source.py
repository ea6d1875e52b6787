"""A problem file's text, and errors that name a place in it."""

import contextlib
import io
import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from jmbench.errors import InputError
from jmbench.problem_files import foreign

MAX_BYTES = 8 << 20
LONGEST_QUOTE = 80
LONGEST_PATH = 1000
WORD = re.compile(r'(?:"[^"]{0,1000}"|\S)+')


@dataclass(frozen=True)
class Source:
    path: Path
    lines: list[str]  # each with its "\n"
    size: int

    @classmethod
    def load(cls, path: Path, hints: bool = True) -> "Source":
        """With `hints`, a file of a kind that is known to hold no problems is refused as such."""
        try:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except (OSError, ValueError) as error:
            raise unreadable(path, error) from error
        if hints and (hint := foreign.what_it_is(data)):
            raise InputError(f"{path} is {hint}")
        return cls.of(path, data)

    @classmethod
    def of(cls, path: Path, data: bytes) -> "Source":
        if len(data) > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB, the most for a problem file")
        text = data.decode(json.detect_encoding(data), errors="replace")
        return cls(path, io.StringIO(text, newline=None).readlines(), len(data))

    def words(self) -> Iterator[tuple[int, list[str]]]:
        """The number and the words of each line that has any before its # comment."""
        for number, line in enumerate(self.lines, 1):
            words = WORD.findall(line)
            end = next((i for i, word in enumerate(words) if word.startswith("#")), len(words))
            if end:
                yield number, words[:end]

    @contextlib.contextmanager
    def at(self, line: int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.path}, line {line}: {error}") from error


def unreadable(path: Path, error: OSError | ValueError) -> InputError:
    cause = getattr(error, "strerror", None) or error
    return InputError(f"cannot read {quoted(str(path), LONGEST_PATH)}: {cause}")


def quoted(text: str, longest: int = LONGEST_QUOTE) -> str:
    return repr(text if len(text) <= longest else f"{text[:longest]}...")


def extent(what: str, text: str, least: int = 1) -> int:
    """One that is too large for a kernel is no fault of the file's: only its case is skipped."""
    if not re.fullmatch(r"\+?[0-9]{1,18}", text) or int(text) < least:
        raise InputError(
            f"{what} is {quoted(text)}; it must be a whole number from {least}, of up to 18 digits"
        )
    return int(text)


def case_name(text: str) -> str | None:
    if "\N{REPLACEMENT CHARACTER}" in text:
        raise InputError(f"the name {quoted(text)} is not UTF-8; save the file as UTF-8")
    # A name is part of `case_id`, so the same name must give the same characters.
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split()) or None
