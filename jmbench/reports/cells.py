"""The results of `conform` as a grid of combination against operation, and those of `tiles`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from jmbench.record import CONFORM, FAULTS, TILE, Engine, Record, Run, Status
from jmbench.reports.cases import device_of
from jmbench.reports.layout import Footnote, Sheet, without_empty
from jmbench.reports.text import counted, figure

SCREEN_ROWS = 24
FEATURES = ("mad", "layout", "memory", "sg", "move", "checked", "apply", "copy")
EXAMPLES = 2  # of the cells that share a cause
NUMERIC = ("TFLOP/s", "% peak", "latency ns", "row", "col", "packed")


def is_cell(record: Record) -> bool:
    return record.op in (CONFORM, TILE)


def without_cells(runs: Sequence[Run]) -> list[Run]:
    return [Run(run.environment, [r for r in run.results if not is_cell(r)]) for run in runs]


def cell_sheets(runs: Sequence[Run], most_rows: int | None = SCREEN_ROWS) -> list[Sheet]:
    """For each device, the latest result of each cell."""
    latest = {(r.case_id, r.device): r for run in runs for r in run.results if is_cell(r)}
    places: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in latest.values():
        places[record.op, _place(record)].append(record)
    sheets = []
    for (op, place), records in places.items():
        counts = Counter(record.status for record in records)
        tally = ", ".join(f"{counts[status]:,} {status}" for status in Status if counts[status])
        heading = f"{place}: {tally}"
        sheets += (
            [_grid(heading, records, most_rows)] if op == CONFORM else _rates(heading, records)
        )
        sheets.append(Sheet("", {}, footnotes=list(cause_footnotes(records))))
    return sheets


def cause_footnotes(records: Sequence[Record]) -> Iterator[Footnote]:
    """One for each cause of a fault or a skip, the commonest first."""
    causes: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in records:
        if record.status in (*FAULTS, Status.SKIPPED):
            first_line = (record.reason or "").partition("\n")[0]
            causes[record.status, re.sub(r"<.*?>|[A-Za-z]*\d\w*", "", first_line)].append(record)
    for sharing in sorted(causes.values(), key=len, reverse=True):
        first, names = sharing[0], [str(record.name) for record in sharing]
        cause, *detail = (first.reason or "no reason was recorded").splitlines()
        more = [f"and {len(names) - EXAMPLES:,} more"] if len(names) > EXAMPLES else []
        lines = [f"{first.status.upper()} {counted(len(names), 'cell')}: {cause}", names[0]]
        lines += [*(f"  {line}" for line in detail[:1]), *names[1:EXAMPLES], *more]
        yield Footnote("\n".join(lines), first.reproduce)


def _place(record: Record) -> str:
    if record.engine == Engine.EMULATED:
        return f"{record.family}, emulated"
    if str(record.device_id).startswith("recorded:"):
        return f"{record.family}, compiled and not run"
    return f"{device_of(record)}, {record.device_id}, {record.engine}"


def _grid(heading: str, records: list[Record], most_rows: int | None) -> Sheet:
    labels = {label for record in records for label in record.combinations or []}
    is_merged = most_rows is not None and len(labels) > most_rows
    rows: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        names = (_row_name(label, is_merged) for label in record.combinations or [])
        for name in dict.fromkeys(names):
            rows[name][record.feature or ""].append(record)
    features = dict.fromkeys([*FEATURES, *(record.feature or "" for record in records)])
    columns = {"A,B MxNxK" if is_merged else "A,B,C,D MxNxK": list(rows)}
    columns |= {name: [_outcome(row[name]) for row in rows.values()] for name in features}
    legend = (
        "A cell with a fault is counted in every row that has its tile: 2/3 is two faults in three."
    )
    notes = [Footnote(legend)] if any(record.status in FAULTS for record in records) else []
    return Sheet(heading, without_empty(columns), footnotes=notes)


def _row_name(label: str, is_merged: bool = False) -> str:
    """A range is shown by its largest size."""
    types, _, shape = re.sub(r"\(1\.\.(\d+)\)", r"\1", label).partition(" ")
    return f"{','.join(types.split(',')[: 2 if is_merged else None])} {shape}"


def _outcome(records: list[Record]) -> str:
    tried = [record for record in records if record.status != Status.SKIPPED]
    if faults := sum(record.status in FAULTS for record in tried):
        return f"{faults}/{len(tried)}"
    return "ok" if tried else "-" if records else ""


def _rates(heading: str, records: list[Record]) -> list[Sheet]:
    """The products by combination, and then the loads and stores by tile."""
    products: dict[str, dict[str, str]] = defaultdict(dict)
    transfers: dict[str, dict[str, str]] = defaultdict(dict)
    for record in records:
        kind, *parts = str(record.name).split("/")
        otherwise = "ok" if record.status not in (*FAULTS, Status.SKIPPED) else str(record.status)
        if kind == "throughput":
            share = (record.tflops or 0) / record.peak_tflops if record.peak_tflops else None
            products[" ".join(parts)]["TFLOP/s"] = figure(record.tflops, 3) or otherwise
            products[" ".join(parts)]["% peak"] = f"{share:.0%}" if share else ""
        elif kind == "latency":
            products[" ".join(parts)]["latency ns"] = figure(record.latency_ns, 3) or otherwise
        elif parts:
            transfers[" ".join([kind, *parts[:-1]])][parts[-1]] = (
                figure(record.gbps, 3) or otherwise
            )

    def sheet(title: str, first: str, rows: dict[str, dict[str, str]]) -> Sheet:
        columns = {name: [row.get(name, "") for row in rows.values()] for name in NUMERIC}
        return Sheet(title, without_empty({first: list(rows), **columns}), NUMERIC)

    return [sheet(heading, "A,B,C,D MxNxK", products), sheet("", "GB/s of", transfers)]
