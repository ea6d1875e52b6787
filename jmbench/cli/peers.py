"""`jmbench peers` and `jmbench peers install`."""

from typing import Any

import click

from jmbench.cli._files import emit
from jmbench.cli._options import json_option
from jmbench.errors import InputError


@click.group("peers", invoke_without_command=True, short_help="List or install the peers.")
@json_option
def command(json: str | None) -> None:
    """List the libraries that --peers compares with, and say how to get those that are missing."""
    if click.get_current_context().invoked_subcommand:
        return
    from jmbench.peers._listing import peer_rows
    from jmbench.results import strict_json

    rows = peer_rows()
    emit(strict_json({"peers": rows}, indent=1) if json else _text(rows), json or "-")


@command.command("install")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def install(names: tuple[str, ...]) -> None:
    """Download onednn or numba-dpex into jmbench's cache. JMBENCH_OFFLINE=1 forbids it."""
    from jmbench.peers import all_peers
    from jmbench.peers._listing import peer_rows
    from jmbench.problem import require_choice
    from jmbench.runner import parsing
    from jmbench.toolchain.downloads import install as fetch_all

    wanted = parsing.names(names)
    peers = [peer for peer in all_peers().values() if peer.name in wanted]
    for peer in peers:
        if not peer.downloads:
            raise InputError(f"jmbench does not fetch {peer.name}; get it with: {peer.how_to_get}")
    for name in wanted:
        choices = [peer.name for peer in all_peers().values() if peer.downloads]
        require_choice("peer to install", name, choices)
    downloads = [download for peer in peers for download in peer.downloads]
    fetch_all(downloads)
    emit(_text(peer_rows(peers)))


def _text(rows: list[dict[str, Any]]) -> str:
    from jmbench.reports.layout import fitted

    lines = []
    for row in rows:
        state = "installed" if row["installed"] else f"not installed: {row['how_to_get']}"
        where = ", ".join(row["devices"]) or "no device here"
        lines += [f"{row['name']}  {state}", f"  {row['summary']}; for {where}"]
        lines += [f"  {detail}" for detail in row["details"]]
    return fitted("\n".join(lines))
