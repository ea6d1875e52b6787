"""Adds to the package's dependencies the dpctl and CPU driver that fit the build's compiler."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent))

from jmbench.errors import JmbenchError
from jmbench.toolchain.compiler import RUNTIME_PACKAGES, users_toolchain

# For a runtime newer than any we know, the latest are the best guess.
UNPINNED = ["dpctl", "intel-opencl-rt"]


def dynamic_metadata(settings: Mapping[str, Any], project: Mapping[str, Any]) -> dict[str, Any]:
    try:
        users = users_toolchain()
    except JmbenchError as error:
        sys.exit(f"jmbench: {error}")
    library = Path(users.sycl_library).name if users else next(iter(RUNTIME_PACKAGES))
    return {"dependencies": RUNTIME_PACKAGES.get(library, UNPINNED)}


def dynamic_wheel(settings: Mapping[str, Any]) -> dict[str, bool]:
    return {"dependencies": True}
