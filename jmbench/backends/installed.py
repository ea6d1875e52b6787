"""What the build left in the package: the module, the kernel libraries and their catalogue."""

import functools
import importlib.util
import json
from pathlib import Path
from typing import Any

from jmbench.errors import UnavailableError


@functools.cache
def device_code_dir() -> Path:
    # Found through the module, because an editable install keeps built files apart from the source.
    spec = importlib.util.find_spec("jmbench._native")
    if spec is None or spec.origin is None:
        raise UnavailableError("the kernels are not built: run `make build` or `pip install .`")
    return Path(spec.origin).parent / "device_code"


@functools.cache
def catalogue_document() -> dict[str, Any]:
    document: dict[str, Any] = json.loads((device_code_dir() / "catalogue.json").read_text())
    return document


def build_info() -> dict[str, Any]:
    """The compiler, its flags and its libsycl."""
    build: dict[str, Any] = catalogue_document()["build"]
    return build
