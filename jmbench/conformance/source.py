"""Turns cells into C++, through the templates of sycl_src/conform."""

import functools
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from jmbench.conformance.cells import CPP_TYPES, Cell
from jmbench.conformance.reference import FILL
from jmbench.kernels.building import include_dir

if TYPE_CHECKING:
    import jinja2

LAYOUTS = {"row": "row_major", "col": "col_major", "packed": "ext_intel_packed"}


def kernel_text(cell: Cell) -> str:
    """One function in plain joint_matrix, named `kernel`."""
    subject = cell.operands.get(cell.subject)
    return render(cell.template, cell=cell, subject=subject, **cell.operands)


def unit_text(cells: Sequence[Cell], family: str) -> str:
    """A kernel library, with a kernel for each cell."""
    return render("unit", cells=cells, family=family)


def namespace_of(cell: Cell) -> str:
    """The runtime knows a kernel by its name alone, whichever of the loaded libraries has it."""
    return re.sub(r"\W", "_", cell.name)


def render(template: str, **values: Any) -> str:
    return _templates().get_template(f"{template}.j2").render(values)


@functools.cache
def _templates() -> "jinja2.Environment":
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(include_dir() / "conform"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals["fill"] = FILL
    templates.filters |= {
        "kernel": kernel_text,
        "namespace": namespace_of,
        "element": lambda tile: CPP_TYPES[tile.type],
        "stored": lambda tile: CPP_TYPES["fp32" if tile.type == "tf32" else tile.type],
        "layout": lambda tile: f"layout::{LAYOUTS[tile.layout]}",
    }
    return templates
