"""Adds to the package's dependencies the dpctl and CPU driver that fit the build's compiler."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent))

from jmbench.errors import JmbenchError
from jmbench.toolchain.compiler import runtime_packages, users_toolchain


def dynamic_metadata(settings: Mapping[str, Any], project: Mapping[str, Any]) -> dict[str, Any]:
    try:
        users = users_toolchain()
    except JmbenchError as error:
        sys.exit(f"jmbench: {error}")
    packages = runtime_packages(users.version, users.sycl_library) if users else runtime_packages()
    return {"dependencies": packages}


def dynamic_wheel(settings: Mapping[str, Any]) -> dict[str, bool]:
    return {"dependencies": True}
