"""A comparison as text for a person, or as JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator

from jmbench.problem import shape_of
from jmbench.reports.cases import label_of
from jmbench.reports.compare.comparison import Comparison, Outcome, names_of
from jmbench.reports.compare.gate import matches
from jmbench.reports.footnotes import status_footnote
from jmbench.reports.layout import Footnote, Sheet, render_sheet, without_empty
from jmbench.reports.table import split_terms
from jmbench.reports.text import counted, figure, some_of
from jmbench.results import SCHEMA, strict_json

NUMERIC = ("base ms", "new ms", "new/base", "interval")
MOST_PATTERNS_SHOWN = 10


def render_comparison(comparison: Comparison, style: str = "terminal") -> str:
    differences = comparison.differences
    columns = {
        "environment": [each.name or "(none)" for each in differences],
        "base": [each.base or "(none)" for each in differences],
        "new": [each.new or "(none)" for each in differences],
    }
    environment = Sheet("", columns)
    parts = (render_sheet(sheet, style) for sheet in (environment, _cases_sheet(comparison)))
    return "\n\n".join(filter(None, parts))


def comparison_json(comparison: Comparison) -> str:
    document = {
        "schema": SCHEMA,
        "threshold": comparison.threshold,
        "regressions": sum(outcome.regression for outcome in comparison.outcomes),
        "environment_differences": [each._asdict() for each in comparison.differences],
        "cases": comparison.rows(),
    }
    return strict_json(document, indent=1)


def verdict_cell(verdict: str, regression: bool, expected: bool) -> str:
    if regression:
        return f"{verdict} (regression)"
    return f"{verdict} (expected)" if expected else verdict


def summary(verdicts: Iterable[str], regressions: int) -> Footnote:
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in Counter(verdicts).most_common())
    found = counted(regressions, "regression") if regressions else "No regression"
    return Footnote(f"{found}: {counts or 'nothing to compare'}.")


def _cases_sheet(comparison: Comparison) -> Sheet:
    outcomes = comparison.outcomes
    records = [outcome.record for outcome in outcomes]
    shared, varying = split_terms(records) if records else ("", {})
    has_bases = any(outcome.basis not in (None, "median") for outcome in outcomes)
    columns = {
        "name": [record.name or "" for record in records],
        "shape": [shape_of(record) for record in records],
        **varying,
        "kernel": [record.kernel or "" for record in records],
        "engine": [record.engine or "" for record in records],
        "base ms": [figure(outcome.base_ms) for outcome in outcomes],
        "new ms": [figure(outcome.new_ms) for outcome in outcomes],
        "new/base": [f"{o.ratio:.3f}" if o.ratio else "" for o in outcomes],
        "interval": [f"{o.ratio_low:.2f}-{o.ratio_high:.2f}" if o.ratio else "" for o in outcomes],
        "basis": [o.basis or "" for o in outcomes if has_bases],
        "verdict": [verdict_cell(o.verdict, o.regression, o.expected) for o in outcomes],
    }
    footnotes = [
        *(footnote for outcome in outcomes for footnote in _remarks(outcome)),
        *_advice(comparison),
        summary((o.verdict for o in outcomes), sum(o.regression for o in outcomes)),
    ]
    heading = ", ".join(filter(None, (shared, f"threshold {comparison.threshold * 100:g}%")))
    return Sheet(heading, without_empty(columns), NUMERIC, footnotes)


def _remarks(outcome: Outcome) -> Iterator[Footnote]:
    if outcome.changes:
        yield Footnote(f"Changed {label_of(outcome.record)}: {outcome.changes}")
    if outcome.verdict in ("wrong", "crash") or (outcome.verdict == "missing" and outcome.reason):
        yield status_footnote(outcome.record)


def _advice(comparison: Comparison) -> Iterator[Footnote]:
    timed = [outcome for outcome in comparison.outcomes if outcome.ratio]
    bases = {outcome.basis for outcome in timed}
    if "fastest" in bases:
        yield Footnote("fastest: other work disturbed a run, so the fastest samples are compared.")
    if "yardstick" in bases:
        yield Footnote("yardstick: the change in the machine's own speed is divided out.")
    for peer in bases - {"median", "fastest", "yardstick"}:
        yield Footnote(f"{peer}: the change in that peer's own time is divided out of the ratio.")
    if unsure := [outcome for outcome in timed if outcome.verdict == "unsure"]:
        if any(min(outcome.base_processes, outcome.new_processes) == 1 for outcome in unsure):
            advice = "one process says little about the next. Run both sides with --repeat 5."
        else:
            advice = "the interval spans the threshold. More processes (--repeat) narrow it."
        yield Footnote(f"unsure: {advice}")
    troubled = [
        name
        for outcome in comparison.outcomes
        if outcome.verdict in ("slower", "wrong", "crash", "missing", "downgraded", "skipped")
        for name in names_of(outcome.record)
    ]
    if idle := [pattern for pattern in comparison.gate.expected if not matches(pattern, troubled)]:
        shown = some_of(idle, MOST_PATTERNS_SHOWN)
        yield Footnote(f"Listed as known faults, but nothing is wrong with: {shown}")
