"""Numbers as short text, and users' text made harmless for each kind of output."""

import math
import re

_MARKDOWN_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#@!]|(?<![^\W_])_|_(?![^\W_])")
_FORMULA_STARTS = ("=", "+", "-", "@")


def printable(text: str, keep_lines: bool = False) -> str:
    """Spells control characters out, so that they can neither drive a terminal nor break XML."""
    if text.isprintable():
        return text
    if keep_lines:
        return "\n".join(map(printable, text.replace("\r\n", "\n").split("\n")))
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def markdown_text(text: str) -> str:
    return _MARKDOWN_MARKUP.sub(r"\\\g<0>", printable(text))


def markdown_code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {printable(text)} {fence}"


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    text = printable(text, keep_lines=True)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def figure(value: float | None, digits: int = 4) -> str:
    """At least `digits` significant digits, with an exponent only at the extremes."""
    if value is None or not math.isfinite(value):
        return ""
    if value == 0 or not 1e-6 <= abs(value) < 1e9:
        return f"{value:.{digits}g}"
    exponent = math.floor(math.log10(abs(value)))
    decimals = max(0, digits - 1 - exponent)
    return f"{value:.{decimals}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def some_of(names: list[str], limit: int = 3) -> str:
    names = list(dict.fromkeys(names))
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
