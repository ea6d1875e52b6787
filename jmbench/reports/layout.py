"""Lays out a heading, a table and footnotes for a terminal or as Markdown."""

import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from jmbench.problem import require_choice
from jmbench.reports.text import markdown_code, markdown_text, printable

STYLES = ("terminal", "markdown")
WIDTH = 110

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


def render_sheet(sheet: Sheet, style: str) -> str:
    require_choice("style", style, STYLES)
    if style == "markdown":
        heading, table = markdown_text(sheet.heading), _markdown_table(sheet)
        footnotes = map(_markdown_footnote, sheet.footnotes)
    else:
        heading, table = printable(sheet.heading), _terminal_table(sheet)
        footnotes = map(_terminal_footnote, sheet.footnotes)
    return "\n\n".join(filter(None, (heading, table, "\n".join(footnotes))))


def render_sheets(sheets: Sequence[Sheet], style: str) -> str:
    return "\n\n".join(filter(None, (render_sheet(sheet, style) for sheet in sheets)))


def without_empty(columns: Columns) -> Columns:
    return {title: cells for title, cells in columns.items() if any(cells)}


def _terminal_table(sheet: Sheet) -> str:
    import pandas as pd

    padded = {}
    for title, cells in sheet.columns.items():
        texts = [title, *map(printable, cells)]
        width = max(map(len, texts))
        pad = str.rjust if title in sheet.numeric else str.ljust
        padded[pad(title, width) + " "] = [pad(text, width) + " " for text in texts[1:]]
    frame = pd.DataFrame(padded)
    lines = [] if frame.empty else frame.to_string(index=False).split("\n")
    return "\n".join(line.rstrip() for line in lines)


def _markdown_table(sheet: Sheet) -> str:
    cells = (map(markdown_text, [title, *column]) for title, column in sheet.columns.items())
    rows = list(zip(*cells, strict=True))
    if len(rows) < 2:
        return ""
    rows.insert(1, tuple("--:" if title in sheet.numeric else ":--" for title in sheet.columns))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _terminal_footnote(footnote: Footnote) -> str:
    first, *rest = printable(footnote.text, keep_lines=True).rstrip().split("\n")
    lines = textwrap.wrap(
        first, WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    lines += [f"  | {line}" for line in rest]
    if footnote.command:
        lines.append(f"  reproduce: {printable(footnote.command)}")
    return "\n".join(lines)


def _markdown_footnote(footnote: Footnote) -> str:
    lines = [markdown_text(line) for line in footnote.text.splitlines()]
    if footnote.command:
        lines.append(f"Reproduce: {markdown_code(footnote.command)}")
    return "- " + "<br>".join(lines)
