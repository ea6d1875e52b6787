"""Reads option values, whether they come as the command line's text or as Python values."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from jmbench.errors import InputError
from jmbench.problem import MAX_EXTENT

MAX_CASES = 100_000
MAX_SECONDS = 2**31 // 1000  # the system counts a wait in 31 bits of milliseconds


def words(value: Any) -> list[str]:
    """The items of a comma list, or of any nesting of lists of them."""
    if value is None:
        return []
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [word for item in value for word in words(item)]
    return [word.strip() for word in str(value).split(",")]


def names(value: Any) -> list[str]:
    return list(dict.fromkeys(word.lower() for word in words(value)))


def path(option: str, value: object) -> str | None:
    """Unlike a name, a path keeps its commas and its capitals."""
    if value is not None and (not isinstance(value, str) or "\0" in value):
        raise InputError(f"--{option} takes a file's path, not {value!r}")
    return value


def paths(option: str, value: object) -> list[str]:
    if isinstance(value, list):
        return [each for item in value for each in paths(option, item)]
    return [] if (one := path(option, value)) is None else [one]


def switch(option: str, value: object) -> bool:
    """Python takes "false" for true, so text that does not plainly mean true is refused."""
    if isinstance(value, str) and value.lower() in ("true", "yes", "on", "1"):
        return True
    if value is None or isinstance(value, Real) or getattr(value, "ndim", None) == 0:
        return bool(value)
    if isinstance(value, str) and not value:
        return False
    raise InputError(f"{option.replace('-', '_')} takes True or False, not {value!r:.40}")


def whole_number(option: str, value: Any, least: int = 1) -> int:
    if not re.fullmatch(r"[+-]?[0-9]{1,18}", str(value).strip()):
        raise InputError(f"--{option} takes a whole number, not {value!r}")
    if not least <= int(value) <= MAX_EXTENT:
        raise InputError(f"--{option} must be from {least} to {MAX_EXTENT}, not {value}")
    return int(value)


def real(option: str, value: Any) -> float | None:
    try:
        return None if value is None else float(value)
    except (TypeError, ValueError):
        raise InputError(f"--{option} takes a number, not {value!r:.40}") from None


def seconds(option: str, value: Any) -> float:
    if not (isinstance(value, Real) and value <= MAX_SECONDS and float(value) > 0):
        raise InputError(
            f"--{option} takes a number of seconds above 0, to {MAX_SECONDS}, not {value!r:.40}"
        )
    return float(value)


def numbers(option: str, value: Any, least: int = 1) -> list[int]:
    """A comma list of numbers and of ranges FIRST:LAST:STEP, which include their end."""
    found: list[int] = []
    for word in words(value):
        parts = [whole_number(option, part, least) for part in word.split(":")]
        if len(parts) == 1:
            parts += [parts[0], 1]
        if len(parts) != 3 or parts[0] > parts[1] or parts[2] < 1:
            raise InputError(f"--{option} {word} is not a range FIRST:LAST:STEP that counts up")
        span = range(parts[0], parts[1] + 1, parts[2])
        require_within_limit(len(found) + len(span))
        found += span
    return list(dict.fromkeys(found))


def shapes(
    value: Any, ranks: tuple[int, ...] = (3,), form: str = "MxNxK, such as 1024x4096x512"
) -> list[tuple[int, ...]]:
    if isinstance(value, list | tuple) and value and isinstance(value[0], Integral):
        value = "x".join(map(str, value))
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(dict.fromkeys(shape for item in value for shape in shapes(item, ranks, form)))
    found = []
    for word in names(value):
        if not re.fullmatch(r"[0-9]+(x[0-9]+)*", word) or word.count("x") + 1 not in ranks:
            raise InputError(f"--shape takes {form}, not {word!r}")
        found.append(tuple(whole_number("shape", part) for part in word.split("x")))
    return found


def assignments(option: str, value: Any) -> dict[str, Any]:
    """KEY=VALUE, a list of them, or a mapping."""
    if isinstance(value, Mapping):
        return {str(key): item for key, item in value.items()}
    pairs = {}
    for text in [value] if isinstance(value, str) else value or []:
        key, equals, item = str(text).partition("=")
        if not key or not equals:
            raise InputError(f"--{option} takes KEY=VALUE, not {text!r}")
        pairs[key] = item
    return pairs


def blockings(value: Any) -> list[dict[str, Any]]:
    """Every combination of `wg_m=128,256 prefetch=0:4:2 sg=32x64x16`; one empty one for nothing."""
    if value and not isinstance(value, Mapping):
        text = value if isinstance(value, str) else " ".join(value)
        value = re.split(r"[\s,]+(?=[A-Za-z_]\w*=)", text.strip())
    lists: dict[str, list[Any]] = {
        name: shapes(items) if name == "sg" else numbers(f"blocking {name}", items, least=0)
        for name, items in assignments("blocking", value).items()
    }
    require_within_limit(math.prod(map(len, lists.values())))
    return [dict(zip(lists, each, strict=True)) for each in itertools.product(*lists.values())]


def shard(value: Any) -> tuple[int, int]:
    """Which part, counted from 1, of how many."""
    text = "/".join(map(str, value)) if isinstance(value, tuple | list) else str(value or "1/1")
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard takes I/N with I from 1 to N, not {text!r}")
    return int(match[1]), int(match[2])


def require_within_limit(cases: int) -> None:
    if cases > MAX_CASES:
        raise InputError(f"that is {cases:,} cases or more; one run takes at most {MAX_CASES:,}")
