"""jmbench compare"""

import os
import sys
from typing import Any

import click

from jmbench.cli._files import emit, refuse_to_overwrite


def _fraction(context: click.Context, parameter: click.Parameter, text: str) -> float:
    """5%, 5 and 0.05 are all five percent: no one gates on a doubling by writing 1."""
    try:
        number = float(text.strip().removesuffix("%"))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not like 5% or 0.05") from None
    fraction = number / 100 if "%" in text or number >= 1 else number
    if "%" not in text and 0 < fraction < 1:
        print(f"jmbench: --threshold {number:g} is taken as {fraction * 100:g}%", file=sys.stderr)
    return fraction


@click.command("compare")
@click.argument("base")
@click.argument("new", required=False)
@click.option(
    "--threshold",
    default="5%",
    callback=_fraction,
    metavar="PERCENT",
    help="The least change that matters. Default: 5%.",
)
@click.option(
    "--fail-on",
    multiple=True,
    metavar="LIST",
    help="Exit 1 only on these: slower, wrong, crash, missing, downgraded; "
    "for inspected code also spills, private, broken, loop, unfused. Default: all.",
)
@click.option("--expect-fail", metavar="FILE", help="Known faults: a case id or glob on each line.")
@click.option("--allow-different-devices", is_flag=True, help="Compare different device models.")
@click.option(
    "--relative-to",
    metavar="PEER",
    help="Judge each time relative to this peer's in the same process; none ignores the yardstick.",
)
@click.option("--markdown", is_flag=True, help="Print the table as Markdown.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
@click.option("--html", metavar="OUT", help="Also write the verdicts as one page.")
@click.option("--junit", metavar="OUT", help="Also write them as tests; a regression fails.")
def command(base: str, new: str | None, markdown: bool, as_json: bool, **options: Any) -> int:
    """Say which cases got faster or slower; exit 1 on a regression.

    BASE and NEW are result files, folders of shards or of history, or two files from
    jmbench inspect --json. A run made with --against holds its own base, and is given alone.
    """
    from jmbench.reports.compare import code_comparison as code
    from jmbench.reports.compare import comparison_table as table
    from jmbench.reports.compare.comparison import both_sides, compare_runs
    from jmbench.reports.compare.gate import make_gate
    from jmbench.reports.junit import junit_xml
    from jmbench.reports.layout import render_sheets
    from jmbench.results import parse_run, read_documents

    if markdown and as_json:
        raise click.UsageError("choose one of --markdown and --json")
    style = "markdown" if markdown else "terminal"
    paths = [base] if new is None else [base, new]
    html, junit = options.pop("html"), options.pop("junit")
    _require_free([html, junit], [*paths, *filter(None, [options["expect_fail"]])])
    if "-" in (html, junit) and (markdown or as_json):
        raise click.UsageError("only one format can go to standard output")
    gate = make_gate(options.pop("fail_on") or None, options.pop("expect_fail"))
    sides = [read_documents([path]) for path in paths]

    if new is not None and any(code.is_inspection(side[0].content) for side in sides):
        before, after = (code.parse_inspection(*side[0]) for side in sides)
        outcomes = code.compare_code(before, after, gate)
        sheets, tests = [code.code_sheet(outcomes)], map(code.code_test, outcomes)
        document = code.code_comparison_json(outcomes) if as_json else None
        status = int(any(outcome.regression for outcome in outcomes))
    else:
        runs = both_sides([[parse_run(*document) for document in side] for side in sides])
        options["allow_different_devices"] |= new is None
        comparison = compare_runs(*runs, gate=gate, **options)
        sheets, tests = table.comparison_sheets(comparison), map(table.as_test, comparison.outcomes)
        document = table.comparison_json(comparison) if as_json else None
        status = comparison.exit_status

    if html is not None:
        from jmbench.reports.html.page import render_sheets_page

        emit(render_sheets_page("comparison", sheets[::-1]), html)
    if junit is not None:
        emit(junit_xml("jmbench compare", tests), junit)
    if "-" not in (html, junit):
        emit(document or render_sheets(sheets, style))
    return status


def _require_free(outputs: list[str | None], inputs: list[str]) -> None:
    named = [output for output in outputs if output is not None]
    if len(set(map(os.path.realpath, named))) < len(named):
        raise click.UsageError("--html and --junit cannot both write to one place")
    for output in named:
        refuse_to_overwrite(output, inputs)
