"""Lays `--help` out in sections."""

from collections.abc import Mapping
from typing import Any

import click


class SectionedCommand(click.Command):
    def __init__(self, *args: Any, sections: Mapping[str, str], **kwargs: Any) -> None:
        """`sections` has each title under the name of the option with which it begins."""
        super().__init__(*args, **kwargs)
        self._sections = sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows: dict[str, list[tuple[str, str]]] = {}
        title = "Options"
        for parameter in self.params:
            title = self._sections.get(parameter.opts[0], title)
            if row := parameter.get_help_record(ctx):
                rows.setdefault(title, []).append(row)
        for title, section in rows.items():
            with formatter.section(title):
                formatter.write_dl(section)
