"""Lays out a heading, a table and footnotes for a terminal or as Markdown."""

import io
import shutil
import sys
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from jmbench.problem import require_choice
from jmbench.reports.text import markdown_code, markdown_text, printable

STYLES = ("terminal", "markdown")
WIDTH = 110  # of prose
GAP = 2  # between columns

Columns = dict[str, list[str]]


class Footnote(NamedTuple):
    text: str
    command: str | None = None


@dataclass(frozen=True)
class Sheet:
    """Plain text throughout: whoever lays it out does the escaping."""

    heading: str
    columns: Columns
    numeric: Collection[str] = ()  # the columns to align on the right
    footnotes: Sequence[Footnote] = field(default_factory=list)
    optional: Sequence[str] = ()  # the columns that a narrow terminal may lose, in that order


def render_sheet(sheet: Sheet, style: str) -> str:
    require_choice("style", style, STYLES)
    if style == "markdown":
        heading, table = markdown_text(sheet.heading), _markdown_table(sheet)
        footnotes = map(_markdown_footnote, sheet.footnotes)
    else:
        heading, table = fitted(printable(sheet.heading)), _terminal_table(sheet)
        footnotes = map(_terminal_footnote, sheet.footnotes)
    return "\n\n".join(filter(None, (heading, table, "\n".join(footnotes))))


def render_sheets(sheets: Sequence[Sheet], style: str) -> str:
    return "\n\n".join(filter(None, (render_sheet(sheet, style) for sheet in sheets)))


def without_empty(columns: Columns) -> Columns:
    return {title: cells for title, cells in columns.items() if any(cells)}


def fitted(text: str, indent: str = "  ") -> str:
    """Wraps the lines that are too long for the terminal, each under its own indentation."""
    if (width := _terminal_width()) is None:
        return text
    return "\n".join(
        textwrap.fill(
            line, width, subsequent_indent=line[: len(line) - len(line.lstrip())] + indent
        )
        for line in text.split("\n")
    )


def _terminal_width() -> int | None:
    """None for a pipe or a file, which gets everything."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def _terminal_table(sheet: Sheet) -> str:
    columns = {title: [*map(printable, cells)] for title, cells in sheet.columns.items()}
    if not any(columns.values()):
        return ""
    widths = {title: max(map(len, [title, *cells])) for title, cells in columns.items()}
    most = _terminal_width() or sys.maxsize

    def excess() -> int:
        return sum(widths[title] + GAP for title in columns) - GAP - most

    left_out = []
    for title in sheet.optional:
        if excess() > 0 and title in columns:
            del columns[title]
            left_out.append(title)
    if excess() > 0:
        table = _folded(columns, sheet.numeric, most)
    else:
        table = _aligned(columns, sheet.numeric, widths)
    lines = [line.rstrip() for line in table.splitlines()]
    if left_out:
        lines.append(fitted(f"(Left out to fit: {', '.join(left_out)}. A pipe gets them all.)"))
    return "\n".join(lines)


def _aligned(columns: Columns, numeric: Collection[str], widths: dict[str, int]) -> str:
    import pandas as pd

    padded = {}
    for title, cells in columns.items():
        pad, width = str.rjust if title in numeric else str.ljust, widths[title]
        padded[pad(title, width) + " "] = [pad(text, width) + " " for text in cells]
    return pd.DataFrame(padded).to_string(index=False)


def _folded(columns: Columns, numeric: Collection[str], width: int) -> str:
    """The widest cells go on in further lines."""
    from rich.console import Console
    from rich.table import Table

    table, text = Table(box=None, pad_edge=False), io.StringIO()
    for title in columns:
        table.add_column(title, justify="right" if title in numeric else "left", overflow="fold")
    for row in zip(*columns.values(), strict=True):
        table.add_row(*row)
    Console(file=text, width=width, color_system=None, markup=False, emoji=False).print(table)
    return text.getvalue()


def _markdown_table(sheet: Sheet) -> str:
    cells = (map(markdown_text, [title, *column]) for title, column in sheet.columns.items())
    rows = list(zip(*cells, strict=True))
    if len(rows) < 2:
        return ""
    rows.insert(1, tuple("--:" if title in sheet.numeric else ":--" for title in sheet.columns))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _terminal_footnote(footnote: Footnote) -> str:
    first, *rest = printable(footnote.text, keep_lines=True).rstrip().split("\n")
    width = min(_terminal_width() or WIDTH, WIDTH)
    lines = textwrap.wrap(
        first, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    lines = [*map(fitted, lines), *(fitted(f"  | {line}", "|   ") for line in rest)]
    if footnote.command:  # left whole, so that it can be copied
        lines.append(f"  reproduce: {printable(footnote.command)}")
    return "\n".join(lines)


def _markdown_footnote(footnote: Footnote) -> str:
    lines = [markdown_text(line) for line in footnote.text.splitlines()]
    if footnote.command:
        lines.append(f"Reproduce: {markdown_code(footnote.command)}")
    return "- " + "<br>".join(lines)
