"""`jmbench devices`."""

import warnings

import click

from jmbench.cli._files import emit
from jmbench.cli._options import json_option


@click.command("devices", short_help="List the devices and their matrix combinations.")
@json_option
def command(json: str | None) -> None:
    """List the devices, with the tile shapes that each reports in matrix_combinations."""
    from jmbench.backends import advice
    from jmbench.kernels.listing import device_rows
    from jmbench.reports.layout import fitted
    from jmbench.results import strict_json

    rows = device_rows()
    for remark in advice.cards_without_driver():
        warnings.warn(remark, stacklevel=1)
    if json:
        emit(strict_json({"devices": rows}, indent=1), json)
        return
    lines = []
    for row in rows:
        lines += [
            f"{row['id']}  {row['name']}",
            f"  {row['architecture']}, {row['compute_units']} units, driver {row['driver']}",
        ]
        shapes: dict[str, list[str]] = {}
        for each in row["combinations"]:
            types = f"{each['atype']} x {each['btype']} + {each['ctype']} -> {each['dtype']}"
            shapes.setdefault(types, []).append(each["shape"])
        if shapes:
            lines.append(f"  family {row['family']}; tiles, as MxNxK:")
            lines += [f"    {types:<32}{'  '.join(each)}" for types, each in shapes.items()]
        lines += [f"  {remark}" for remark in row["remarks"]]
    emit(fitted("\n".join(lines) or f"No devices{advice.selector_hint()}."))
