"""CSV: columns m, n and k in any order, and others named like our options."""

import csv
import re
import warnings
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from jmbench.errors import InputError
from jmbench.problem import Problem
from jmbench.problem_files.request import Request, our_type
from jmbench.problem_files.source import Source, case_name, extent, quoted

DELIMITERS = ",;\t| "
HEADER_WITHIN_LINES = 100
EXTENTS = ("m", "n", "k", "batch")
COLUMNS = (*EXTENTS, "name", "bias", *Problem.CHOICES)
TOTALS = ("total", "totals", "subtotal", "grand total")
TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "none"), False),
}
# 1,024 or 1.024 or 1 024, perhaps with a fraction of zeros behind the other mark.
GROUPED = re.compile(r"([1-9][0-9]{0,2}([.,'_\s\u2019])[0-9]{3}(?:\2[0-9]{3})*)((?!\2)[.,]0+)?")


def recognises(source: Source) -> bool:
    header = _find_header(source)
    return header is not None and not source.lines[header[0]].lstrip().startswith("#")


def read(source: Source) -> Iterator[Request]:
    if not (header := _find_header(source)):
        raise InputError(
            f"{source.path} has no benchdnn or sycl-tla problem, and no header with m, n and k"
        )
    first, delimiter = header
    rows = _rows(source, first, delimiter)
    number, titles = next(rows)
    columns = [_column(title) for title in titles]
    with source.at(number):
        if twice := [name for name in COLUMNS if columns.count(name) > 1]:
            raise InputError(f"there are two columns {twice[0]}")
    if unknown := [quoted(name) for name in columns if name and name not in COLUMNS]:
        warnings.warn(f"{source.path}: ignoring the columns {', '.join(unknown)}", stacklevel=1)

    for number, cells in rows:
        if any(cell.lower().rstrip(":") in TOTALS for cell in cells):
            warnings.warn(f"{source.path}, line {number}: ignoring a row of totals", stacklevel=1)
        elif any(cells) and list(map(_column, cells)) != columns:
            with source.at(number):
                if any(cells[len(columns) :]):
                    raise InputError(f"it has more cells than the header's {len(columns)}")
                request = _request(dict(zip(columns, cells, strict=False)), delimiter)
            yield request


def _find_header(source: Source) -> tuple[int, str] | None:
    for index, line in enumerate(source.lines[:HEADER_WITHIN_LINES]):
        for delimiter in DELIMITERS:
            columns = set(map(_column, line.split(delimiter))) - {""}
            # Among other words, these three letters are more likely part of a title.
            if {"m", "n", "k"} <= columns and (delimiter != " " or columns <= set(COLUMNS)):
                return index, delimiter
    return None


def _rows(source: Source, first: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The header and the rows below it, each with the line on which it starts."""
    header, *below = source.lines[first:]
    lines = [header.lstrip(" #"), *("\n" if _is_comment(line) else line for line in below)]
    reader = csv.reader([*lines, "\n"], delimiter=delimiter, skipinitialspace=True)
    while reader.line_num < len(lines):
        number = first + reader.line_num + 1
        with source.at(number):
            try:
                cells = next(reader)
            except csv.Error as error:
                raise InputError(str(error)) from error
            if reader.line_num > len(lines):
                raise InputError("a quotation mark is never closed")
        yield number, [cell.strip() for cell in cells]


def _is_comment(line: str) -> bool:
    """Or a Markdown fence. A spreadsheet's #REF! or #N/A is a fault, and no comment."""
    return line.lstrip(" ").startswith(("#", "```")) and not re.match(r"#(N/A|[A-Z/0]+[!?])", line)


def _column(title: str) -> str:
    return re.sub(r"[\s-]+", "_", title.strip().strip("#\"'\ufeff- ").lower())


def _request(cells: dict[str, str], delimiter: str) -> Request:
    fields: dict[str, Any] = {"name": case_name(cells.get("name", ""))}
    for name in EXTENTS:
        if (text := cells.get(name, "")) or name != "batch":
            fields[name] = extent(name, _plain_number(name, text, delimiter))
    for name in Problem.CHOICES:
        if text := cells.get(name, "").lower():
            fields[name] = our_type(text) if name.endswith("dtype") else text
            if name in ("layout", "broadcast"):  # we have all there are, so another is a slip
                Problem.require_known(name, text)
    if text := cells.get("bias", "").lower():
        if text not in TRUTHS:
            raise InputError(f"bias is {quoted(text)}; it must be true or false")
        fields["bias"] = TRUTHS[text]
    return Request(fields)


def _plain_number(name: str, text: str, delimiter: str) -> str:
    """A size is whole, so a mark before three digits groups them, unless they are all zeros."""
    if re.fullmatch(r"[0-9]{1,3}[.,]000", text) and not ("," in text and delimiter == ","):
        short = text[:-4]
        raise InputError(f"{name} is {text}, which may be {short} or {short}000; write it plainly")
    if grouped := GROUPED.fullmatch(text):
        return grouped[1].replace(grouped[2], "")
    if re.fullmatch(r"[0-9]([.,][0-9]{1,30})?[eE]\+?[0-9]{1,2}", text):
        value = Decimal(text.replace(",", "."))
        if int(value.as_tuple().exponent) > 0:
            warnings.warn(f"{name} is read as {value:f}, but {text} may be rounded", stacklevel=1)
        text = f"{value:f}"
    return re.sub(r"(?<=[0-9])[.,]0+$", "", text)
