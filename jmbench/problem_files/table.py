"""CSV: finds a header with m, n and k among its columns, and the rows below it."""

import csv
import re
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

from jmbench.dtypes import our_type
from jmbench.errors import InputError
from jmbench.problem_files import table_row
from jmbench.problem_files.request import Request
from jmbench.problem_files.source import Source, quoted
from jmbench.problem_files.table_columns import COLUMNS, OF_RESULTS, columns_of

if TYPE_CHECKING:
    import pandas as pd

DELIMITERS = ",;\t| "
HEADER_WITHIN_LINES = 100
TOTALS = ("total", "totals", "subtotal", "grand total")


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
    columns = columns_of(titles)
    with source.at(number):
        meanings = ["batch" if name == "batch_count" else name for name in columns]
        if twice := [name for name in COLUMNS if meanings.count(name) > 1]:
            raise InputError(f"there are two columns {twice[0]}")
    holds_results = "case_id" in columns
    known = (*COLUMNS, *OF_RESULTS) if holds_results else COLUMNS
    if unknown := [quoted(name) for name in columns if name and name not in known]:
        warnings.warn(f"{source.path}: ignoring the columns {', '.join(unknown)}", stacklevel=1)

    seen = set()
    for number, cells in rows:
        if any(cell.lower().rstrip(":") in TOTALS for cell in cells):
            warnings.warn(f"{source.path}, line {number}: ignoring a row of totals", stacklevel=1)
        elif any(cells) and columns_of(cells) != columns:
            with source.at(number):
                if any(cells[len(columns) :]):
                    raise InputError(f"it has more cells than the header's {len(columns)}")
                row = table_row.Row(dict(zip(columns, cells, strict=False)), delimiter)
                request = table_row.request(row)
            if holds_results:  # which have a row for each kernel and peer
                if repr(request) in seen:
                    continue
                seen.add(repr(request))
            yield request


def text_of(frame: "pd.DataFrame") -> str:
    frame = frame.reset_index() if any(frame.index.names) else frame
    if not {"m", "n", "k"} <= set(columns_of([str(title) for title in frame.columns])):
        raise InputError("a DataFrame of problems needs the columns m, n and k")
    if "case_id" in frame:  # the figures and samples are most of its size
        frame = frame.drop(columns=[*set(OF_RESULTS) - set(table_row.OUTCOME)], errors="ignore")
    frame = frame.map(lambda cell: our_type(cell) if isinstance(cell, type) else cell)
    return frame.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)


def _find_header(source: Source) -> tuple[int, str] | None:
    for index, line in enumerate(source.lines[:HEADER_WITHIN_LINES]):
        for delimiter in DELIMITERS:
            columns = set(columns_of(line.split(delimiter))) - {""}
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
