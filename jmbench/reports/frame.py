"""Records as a DataFrame or CSV, under the names that a result file uses."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from jmbench.record import Record, Run
from jmbench.reports.cases import peer_ratios, tags_of
from jmbench.reports.text import spreadsheet_text
from jmbench.results import SCHEMA, field_types, flat_fields, parse_run, strict_json

if TYPE_CHECKING:
    import pandas as pd

RUN_COLUMNS = ("run_id", "time", "compiler", "host", "tags")
PEER_COLUMNS = ("vs_peer", "vs_peer_low", "vs_peer_high")
ADDED_COLUMNS = (*PEER_COLUMNS, *RUN_COLUMNS)


def to_frame(runs: Sequence[Run]) -> "pd.DataFrame":
    import pandas as pd

    # Stated, so that a column's type does not depend on whether it happens to be empty.
    nullable = {float | None: "float64", int | None: "Int64", bool | None: "boolean"}
    dtypes = {
        name: nullable[hint] for name, hint in field_types(Record).items() if hint in nullable
    }
    frame = pd.DataFrame(_rows(runs), columns=_columns(runs))
    return frame.astype(dtypes | dict.fromkeys(PEER_COLUMNS, "float64"))


def from_frame(frame: "pd.DataFrame") -> list[Run]:
    """The reverse of `to_frame`, as far as a frame keeps the environment."""
    results: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
    for row in frame.astype(object).where(frame.notna(), None).to_dict("records"):
        shared = tuple(row.get(name) for name in RUN_COLUMNS[:-1])
        fields = {name: row[name] for name in field_types(Record) if name in row}
        results.setdefault(shared, []).append(fields)
    documents = (
        {
            "schema": SCHEMA,
            "environment": {k: v for k, v in zip(RUN_COLUMNS, key, strict=False) if v},
            "results": rows,
        }
        for key, rows in results.items()
    )
    return [parse_run(document, "the DataFrame") for document in documents]


def to_csv(runs: Sequence[Run]) -> str:
    columns = _columns(runs)
    return csv_text([columns, *([row.get(name) for name in columns] for row in _rows(runs))])


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)
    return buffer.getvalue()


def _columns(runs: Sequence[Run]) -> list[str]:
    unknown = (name for run in runs for record in run.results for name in record.extra)
    return list(dict.fromkeys([*field_types(Record), *ADDED_COLUMNS, *unknown]))


def _rows(runs: Sequence[Run]) -> list[dict[str, Any]]:
    rows = []
    for run in runs:
        environment = run.environment
        shared = (*(getattr(environment, name) for name in RUN_COLUMNS[:-1]), tags_of(environment))
        for record, ratio in zip(run.results, peer_ratios(run), strict=True):
            added = dict(zip(ADDED_COLUMNS, (*(ratio or [None] * 3), *shared), strict=True))
            rows.append(flat_fields(record) | added)
    return rows


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return spreadsheet_text(value)
    if isinstance(value, list | dict):
        return strict_json(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
