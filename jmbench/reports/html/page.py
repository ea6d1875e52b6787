"""One HTML page with no script and nothing to fetch, so that it opens from any CI artifact."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from jmbench.record import Run, Status
from jmbench.reports.cases import device_of, oldest_first, peer_scores, tags_of
from jmbench.reports.cells import cell_sheets, without_cells
from jmbench.reports.environment import differences, facts_of
from jmbench.reports.footnotes import fault_footnotes
from jmbench.reports.html import charts
from jmbench.reports.layout import Sheet
from jmbench.reports.table import results_sheet
from jmbench.reports.text import printable

CHARTS_PER_SECTION = 24
OPEN_TABLE_ROWS = 200
FAULT = re.compile(r".* \(regression\)|\d+/\d+")  # a verdict, or the faults in a place of the grid


class Section(NamedTuple):
    anchor: str
    title: str
    explanation: str
    charts: list[charts.Plot | charts.Bars]
    is_cut_short: bool


def render_page(runs: Sequence[Run]) -> str:
    runs = oldest_first(runs)
    records = [record for run in runs for record in run.results]
    counts = Counter(record.status for record in records)
    environments = [run.environment for run in runs]
    changes = [[], *(differences(*pair) for pair in itertools.pairwise(environments))]
    cells, runs = cell_sheets(runs, most_rows=None), without_cells(runs)
    sheet = results_sheet(runs)
    faults = fault_footnotes([record for run in runs for record in run.results])
    return _template("page.html").render(
        devices=list(dict.fromkeys(filter(None, map(device_of, records)))),
        counts={status: counts[status] for status in Status if counts[status]},
        scores=peer_scores(runs),
        faults=faults,
        cells=cells,
        colours=charts.colours_of(runs),
        sections=[section for section in _sections(runs) if section.charts],
        sheet=sheet,
        rows=list(zip(*sheet.columns.values(), strict=True)),
        is_table_open=len(records) <= OPEN_TABLE_ROWS,
        footnotes=sheet.footnotes[: len(sheet.footnotes) - len(faults)],
        runs=list(zip(environments, map(tags_of, environments), changes, strict=False)),
        facts=facts_of(environments[-1]) if runs else {},
    )


def render_sheets_page(title: str, sheets: Sequence[Sheet]) -> str:
    return _template("sheets.html").render(title=title, sheets=sheets)


def _template(name: str) -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("jmbench.reports.html"),
        autoescape=True,
        finalize=_without_control_characters,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["zip"] = zip
    templates.tests["fault"] = FAULT.fullmatch
    return templates.get_template(name)


def _sections(runs: Sequence[Run]) -> list[Section]:
    return [
        _section(
            "Speed",
            "The latest figure for each case. Whiskers are the median's 95% interval.",
            charts.speed_charts(runs),
        ),
        _section(
            "Against peers",
            "The geometric mean over problems, whose number is in brackets. Whiskers reach the "
            "worst and the best problem. Right of the dashed line is faster than every peer.",
            charts.peer_charts(runs),
        ),
        _section(
            "Roofline",
            "Under the slope a case is bound by memory; under the flat part, by compute. "
            "Operands that stay in cache can lift a case over the slope.",
            charts.roofline_charts(runs),
        ),
        _section(
            "History", "The problems that moved most come first.", charts.history_charts(runs)
        ),
    ]


def _section(title: str, explanation: str, found: Iterator[charts.Plot | charts.Bars]) -> Section:
    shown = list(itertools.islice(found, CHARTS_PER_SECTION))
    anchor = title.lower().replace(" ", "-")
    return Section(anchor, title, explanation, shown, next(found, None) is not None)


def _without_control_characters(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(str(value), keep_lines=True) if is_text else value
