"""jmbench report"""

import click

from jmbench.cli._files import emit, refuse_to_overwrite


@click.command("report")
@click.argument("files", nargs=-1, required=True)
@click.option("--markdown", is_flag=True, help="Print the table as Markdown.")
@click.option("--html", metavar="OUT", help="Write one self-contained page with charts.")
def command(files: tuple[str, ...], markdown: bool, html: str | None) -> None:
    """Show result files, or folders of them, as one table or page."""
    from jmbench.reports.cases import oldest_first
    from jmbench.reports.table import render_table
    from jmbench.results import load_runs

    if html == "-" and markdown:
        raise click.UsageError("--html - and --markdown would both write to standard output")
    runs = oldest_first(load_runs(files))
    if html is not None:
        from jmbench.reports.html.page import render_page

        refuse_to_overwrite(html, files)
        emit(render_page(runs), html)
    if html is None or markdown:
        emit(render_table(runs, "markdown" if markdown else "terminal"))
