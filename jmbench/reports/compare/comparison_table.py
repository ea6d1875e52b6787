"""A comparison as tables for a person, and as JSON or tests for a CI system."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator

from jmbench.problem import shape_of
from jmbench.record import CONFORM, FAULTS
from jmbench.reports.cases import label_of
from jmbench.reports.cells import cause_footnotes
from jmbench.reports.compare.comparison import Comparison, Outcome, names_of
from jmbench.reports.compare.gate import matches
from jmbench.reports.compare.speed import PAIRED, PLAIN
from jmbench.reports.footnotes import status_footnote
from jmbench.reports.junit import TestCase, case_name, group_of
from jmbench.reports.layout import Footnote, Sheet, render_sheets, without_empty
from jmbench.reports.table import split_terms
from jmbench.reports.text import counted, figure, some_of
from jmbench.results import SCHEMA, strict_json

NUMERIC = ("base ms", "new ms", "new/base", "interval")
OPTIONAL = ("engine", "basis", "base ms", "interval", "new ms")
MOST_PATTERNS_SHOWN = 10
NOT_PASSED = ("unsure", "skipped", "missing", "wrong", "crash")  # even where they are no regression


def render_comparison(comparison: Comparison, style: str = "terminal") -> str:
    return render_sheets(comparison_sheets(comparison), style)


def comparison_sheets(comparison: Comparison) -> list[Sheet]:
    """How the environments differ, and then the cases."""
    differences = comparison.differences
    columns = {
        "environment": [each.name or "(none)" for each in differences],
        "base": [each.base or "(none)" for each in differences],
        "new": [each.new or "(none)" for each in differences],
    }
    outcomes = comparison.outcomes
    cells = [outcome for outcome in outcomes if outcome.record.op == CONFORM]
    cases = [outcome for outcome in outcomes if outcome.record.op != CONFORM]
    sheets = [Sheet("", columns), *([_cells_sheet(cells)] if cells else [])]
    last = _cases_sheet(cases, comparison.threshold) if cases or not cells else sheets.pop()
    total = summary((o.verdict for o in outcomes), sum(o.regression for o in outcomes))
    footnotes = [*last.footnotes, *_advice(comparison), total]
    return [*sheets, dataclasses.replace(last, footnotes=footnotes)]


def comparison_json(comparison: Comparison) -> str:
    document = {
        "schema": SCHEMA,
        "threshold": comparison.threshold,
        "regressions": sum(outcome.regression for outcome in comparison.outcomes),
        "environment_differences": [each._asdict() for each in comparison.differences],
        "cases": comparison.rows(),
    }
    return strict_json(document, indent=1)


def as_test(outcome: Outcome) -> TestCase:
    """As a test, which fails exactly where the comparison does."""
    record, text = outcome.record, outcome.verdict + (" (expected)" if outcome.expected else "")
    if outcome.ratio:
        text += (
            f": {outcome.ratio:.3f}x the base's time ({outcome.ratio_low:.2f}-"
            f"{outcome.ratio_high:.2f}), {figure(outcome.base_ms)} -> {figure(outcome.new_ms)} ms"
        )
    command = record.reproduce and f"reproduce: {record.reproduce}"
    text = "\n".join(filter(None, (text, outcome.reason, outcome.changes, command)))
    is_skipped = outcome.expected or outcome.verdict in NOT_PASSED
    tag = "failure" if outcome.regression else "skipped" if is_skipped else None
    name = case_name(record, outcome.host)
    return TestCase(group_of(record), name, outcome.new_ms, tag, outcome.verdict, text)


def verdict_cell(verdict: str, regression: bool, expected: bool) -> str:
    if regression:
        return f"{verdict} (regression)"
    return f"{verdict} (expected)" if expected else verdict


def summary(verdicts: Iterable[str], regressions: int) -> Footnote:
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in Counter(verdicts).most_common())
    found = counted(regressions, "regression") if regressions else "No regression"
    return Footnote(f"{found}: {counts or 'nothing to compare'}.")


def _cells_sheet(outcomes: list[Outcome]) -> Sheet:
    """A sweep has hundreds of cells, so only those that changed are listed."""
    changed = [outcome for outcome in outcomes if outcome.base_status != outcome.new_status]
    columns = {
        "host": [outcome.host or "" for outcome in changed],
        "cell": [outcome.record.name or "" for outcome in changed],
        "base": [outcome.base_status or "" for outcome in changed],
        "verdict": [verdict_cell(o.verdict, o.regression, o.expected) for o in changed],
    }
    broken = [outcome.record for outcome in changed if outcome.new_status in FAULTS]
    heading = f"conform: {len(changed):,} of {counted(len(outcomes), 'cell')} changed"
    return Sheet(heading, without_empty(columns), footnotes=list(cause_footnotes(broken)))


def _cases_sheet(outcomes: list[Outcome], threshold: float) -> Sheet:
    records = [outcome.record for outcome in outcomes]
    shared, varying = split_terms(records) if records else ("", {})
    has_bases = any(outcome.basis not in (None, PLAIN) for outcome in outcomes)
    columns = {
        "host": [outcome.host or "" for outcome in outcomes],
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
    footnotes = [footnote for outcome in outcomes for footnote in _remarks(outcome)]
    heading = ", ".join(filter(None, (shared, f"threshold {threshold * 100:g}%")))
    return Sheet(heading, without_empty(columns), NUMERIC, footnotes, OPTIONAL)


def _remarks(outcome: Outcome) -> Iterator[Footnote]:
    if outcome.changes:
        yield Footnote(f"Changed {label_of(outcome.record)}: {outcome.changes}")
    if outcome.reason and outcome.verdict in ("unsure", "fixed", "new"):
        yield Footnote(f"{outcome.verdict.title()} {label_of(outcome.record)}: {outcome.reason}")
    if outcome.verdict in ("wrong", "crash") or (outcome.verdict == "missing" and outcome.reason):
        yield status_footnote(outcome.record)


def _advice(comparison: Comparison) -> Iterator[Footnote]:
    timed = [outcome for outcome in comparison.outcomes if outcome.ratio]
    bases = {outcome.basis for outcome in timed}
    for hosts in dict.fromkeys(outcome.base_hosts for outcome in timed if outcome.base_hosts):
        yield Footnote(f"Mixed hosts: the base is from {hosts}, and not from the new run's host.")
    if PAIRED in bases:
        yield Footnote("paired: the two sides took turns, and each round has its own ratio.")
    for peer in bases - {PLAIN, PAIRED}:
        yield Footnote(f"{peer}: the change in that peer's own time is divided out of the ratio.")
    if unsure := [
        outcome for outcome in timed if outcome.verdict == "unsure" and not outcome.reason
    ]:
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
