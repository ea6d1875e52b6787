"""The table of results: only the columns that say something, under what all rows share."""

from collections import defaultdict
from collections.abc import Sequence

from jmbench.intervals import FEWEST_FOR_AN_INTERVAL
from jmbench.problem import shape_of
from jmbench.record import Record, Run
from jmbench.reports.cases import (
    bound_by_memory,
    device_of,
    has_real_time,
    peer_ratios,
    status_of,
    tags_of,
    terms_of,
    time_ms,
)
from jmbench.reports.cells import cell_sheets, without_cells
from jmbench.reports.footnotes import footnotes_of
from jmbench.reports.layout import Columns, Sheet, render_sheets, without_empty
from jmbench.reports.model import model_sheets, without_models
from jmbench.reports.text import figure

NUMERIC = ("ms/iteration", "interval", "TFLOP/s", "GB/s", "vs peer", "95%", "% peak", "error")
OPTIONAL = ("error", "bound", "95%", "tile", "% peak", "interval", "TFLOP/s", "engine", "GB/s")
HEADING_COLUMNS = ("name", "shape", "engine")  # they move there when every row has the same
DATE_AND_TIME = len("2025-01-31T23:59:59")


def render_table(runs: Sequence[Run], style: str = "terminal") -> str:
    others, sheets = without_models(without_cells(runs)), cell_sheets(runs) + model_sheets(runs)
    if not sheets or any(run.results for run in others):
        sheets.append(results_sheet(others))
    return render_sheets(sheets, style)


def results_sheet(runs: Sequence[Run]) -> Sheet:
    records = [record for run in runs for record in run.results]
    if not records:
        return Sheet("No results.", {})
    shared, varying = split_terms(records)
    ratios = [ratio for run in runs for ratio in peer_ratios(run)]
    by_memory = bound_by_memory(records)
    columns: Columns = {
        "run": _run_labels(runs),
        "name": [record.name or "" for record in records],
        "shape": [shape_of(record) for record in records],
        **varying,
        "kernel": [_kernel(record) for record in records],
        "engine": [record.engine or "" for record in records],
        "tile": [record.tile or "" for record in records],
        "blocking": _blockings(runs),
        "ms/iteration": [_time(record) for record in records],
        "interval": [_interval(record) for record in records],
        "TFLOP/s": [figure(r.tflops, 3) if has_real_time(r) else "" for r in records],
        "GB/s": [figure(r.gbps, 3) if r.problem_id in by_memory else "" for r in records],
        "vs peer": [f"{ratio.value:.2f}x" if ratio else "" for ratio in ratios],
        "95%": [f"{r.low:.2f}-{r.high:.2f}" if r and r.low else "" for r in ratios],
        "% peak": [_share(record.peak_fraction) for record in records],
        "bound": [record.bound_by or "" for record in records],
        "error": [_error(record.max_abs_error) for record in records],
        "status": [status_of(record) for record in records],
    }
    uniform = [title for title in HEADING_COLUMNS if len(set(columns[title])) == 1]
    words = [columns.pop(title)[0] for title in uniform]
    heading = ", ".join(filter(None, (*words, shared)))
    return Sheet(heading, without_empty(columns), NUMERIC, footnotes_of(runs), OPTIONAL)


def split_terms(records: Sequence[Record]) -> tuple[str, Columns]:
    """The terms that all records share, as one line, and a column for each of the others."""
    terms = [terms_of(record) for record in records]
    columns = {"device": [device_of(record) for record in records]}
    ids, models = {record.device_id for record in records} - {None}, set(columns["device"]) - {""}
    if len(ids) > len(models):
        columns["device id"] = [record.device_id or "" for record in records]
    columns |= {title: [row[title] for row in terms] for title in terms[0]}
    columns["usm"] = [record.usm or "" for record in records]
    shared, varying = [], {}
    for title, cells in columns.items():
        # A peer has no kind of USM and a refused problem no device; that is no difference.
        values = set(cells) - {""} if title in ("device", "usm") else set(cells)
        if len(values) > 1:
            varying[title] = cells
        elif value := next(iter(values), ""):
            shared.append(f"{title} {value}" if title in ("layout", "epilogue", "usm") else value)
    return ", ".join(shared), varying


def _run_labels(runs: Sequence[Run]) -> list[str]:
    """Empty unless a case occurs in several runs, so that shards read as one run."""
    case_ids = [{record.case_id for record in run.results} for run in runs]
    labels = [""] * len(runs)
    if sum(map(len, case_ids)) > len(set().union(*case_ids)):
        environments = [run.environment for run in runs]
        choices = (
            [tags_of(environment) for environment in environments],
            [environment.host or "" for environment in environments],
            [environment.time[:DATE_AND_TIME] for environment in environments],
            [environment.run_id for environment in environments],
            [str(number) for number in range(1, len(runs) + 1)],
        )
        labels = next(choice for choice in choices if len(set(choice) - {""}) == len(runs))
    return [label for label, run in zip(labels, runs, strict=True) for _ in run.results]


def _blockings(runs: Sequence[Run]) -> list[str]:
    """Empty unless it is all that tells two rows apart."""
    blockings: dict[tuple[object, ...], set[str | None]] = defaultdict(set)
    for number, run in enumerate(runs):
        for record in run.results:
            row = (number, record.problem_id, record.device_id, record.usm, record.kernel)
            blockings[row].add(record.blocking)
    if all(len(found) == 1 for found in blockings.values()):
        return []
    return [record.blocking or "" for run in runs for record in run.results]


def _kernel(record: Record) -> str:
    return (record.kernel or "") + ("*" if record.tuned else "")


def _time(record: Record) -> str:
    return ("~" if record.noisy else "") + figure(time_ms(record)) if has_real_time(record) else ""


def _interval(record: Record) -> str:
    """The wider side of the median's confidence interval."""
    ms = time_ms(record) if has_real_time(record) else None
    low, high = record.ci_low_ms, record.ci_high_ms
    # The first release wrote an interval even for samples too few to have one.
    if ms is None or low is None or high is None or _has_too_few_samples(record):
        return ""
    return f"±{max(ms - low, high - ms) / ms:.1%}"


def _has_too_few_samples(record: Record) -> bool:
    is_one_process = len(record.process_medians_ms or []) < 2
    return is_one_process and 0 < len(record.samples_ms or []) < FEWEST_FOR_AN_INTERVAL


def _share(fraction: float | None) -> str:
    return f"{fraction:.0%}" if fraction and fraction <= 1 else ""


def _error(error: float | None) -> str:
    if error is None:
        return ""
    return f"{error:.1e}" if error else "0"
