"""What benchdnn's drivers spell alike: problems, tags, and options that ask for nothing."""

import re
import string

from jmbench.errors import InputError
from jmbench.problem_files.source import case_name, extent, quoted

DIMS = r"[0-9]+(?:x[0-9]+){1,11}"
PROBLEM = re.compile(
    rf'({DIMS}):({DIMS})(?::({DIMS}))?_?(?:n(?:"([^"]*)"|([^"]*)))?', re.IGNORECASE
)
# The values with which an option that we lack asks for nothing.
NEUTRAL = ("", "::", "strict")

Dims = list[int]


def parse_problem(word: str, example: str) -> tuple[Dims, Dims, Dims, str | None]:
    """Three tensors' dimensions, of which the last may be empty, and the name."""
    if not (parts := PROBLEM.fullmatch(word)):
        raise InputError(f"{quoted(word)} is not a problem such as {example}")
    first, second, third = (parse_dims(dims or "") for dims in parts.group(1, 2, 3))
    return first, second, third, case_name(parts[4] or parts[5] or "")


def parse_dims(text: str) -> Dims:
    return [extent("a dimension", each, least=0) for each in re.findall("[0-9]+", text)]


def spelt(dims: Dims) -> str:
    return "x".join(map(str, dims))


def layout_letter(tag: str, rank: int) -> str:
    """A tag lists the dimensions from the outermost; its x stands for those it does not name."""
    plain = string.ascii_lowercase[:rank]
    order = tag.replace("x", "".join(letter for letter in plain if letter not in tag))
    if tag in ("", "any") or order == plain:
        return "n"
    return "t" if order == plain[:-2] + plain[-1] + plain[-2] else ""


def left_over(options: dict[str, str]) -> list[str]:
    return [
        f"--{name}={value} is not supported"
        for name, value in options.items()
        if value not in NEUTRAL
    ]
