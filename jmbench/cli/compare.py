"""jmbench compare"""

from typing import Any

import click

from jmbench.cli._files import emit


def _fraction(context: click.Context, parameter: click.Parameter, text: str) -> float:
    """5%, 5 and 0.05 are all five percent: no one gates on a doubling by writing 1."""
    try:
        number = float(text.strip().removesuffix("%"))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not like 5% or 0.05") from None
    return number / 100 if "%" in text or number >= 1 else number


@click.command("compare")
@click.argument("base")
@click.argument("new")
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
    "for inspected code also spills, private, broken. Default: all.",
)
@click.option("--expect-fail", metavar="FILE", help="Known faults: a case id or glob on each line.")
@click.option("--allow-different-devices", is_flag=True, help="Compare different device models.")
@click.option(
    "--relative-to",
    metavar="PEER",
    help="Judge each time relative to this peer's in the same process; none for plain times.",
)
@click.option("--markdown", is_flag=True, help="Print the table as Markdown.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
def command(base: str, new: str, markdown: bool, as_json: bool, **options: Any) -> int:
    """Say which cases got faster or slower; exit 1 on a regression.

    BASE and NEW are result files, folders of shards or of history, or two files from
    jmbench inspect --json.
    """
    from jmbench.reports.compare import code_comparison as code
    from jmbench.reports.compare.comparison import compare_runs
    from jmbench.reports.compare.comparison_table import comparison_json, render_comparison
    from jmbench.reports.compare.gate import make_gate
    from jmbench.results import parse_run, read_documents

    if markdown and as_json:
        raise click.UsageError("choose one of --markdown and --json")
    style = "markdown" if markdown else "terminal"
    gate = make_gate(options.pop("fail_on") or None, options.pop("expect_fail"))
    sides = [read_documents([path]) for path in (base, new)]
    if any(code.is_inspection(side[0].content) for side in sides):
        before, after = (code.parse_inspection(*side[0]) for side in sides)
        outcomes = code.compare_code(before, after, gate)
        if as_json:
            emit(code.code_comparison_json(outcomes))
        else:
            emit(code.render_code_comparison(outcomes, style))
        return int(any(outcome.regression for outcome in outcomes))
    base_runs, new_runs = ([parse_run(*document) for document in side] for side in sides)
    comparison = compare_runs(base_runs, new_runs, gate=gate, **options)
    emit(comparison_json(comparison) if as_json else render_comparison(comparison, style))
    return comparison.exit_status
