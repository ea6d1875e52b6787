"""What `--version` prints: all that a bug report needs to say about this jmbench."""

import importlib.metadata
import platform

from jmbench.backends import runtime
from jmbench.backends.installed import build_info, catalogue_document
from jmbench.errors import UnavailableError
from jmbench.runner.environment import package_versions


def version_text() -> str:
    facts = {}
    try:
        facts["commit"] = catalogue_document()["commit"] or "unknown"
        facts["compiler"] = build_info()["version"]
        runtime.dpctl()
        facts["runtime"] = ", ".join(map(str, runtime.loaded_sycl_libraries()))
    except UnavailableError as error:  # which is when the rest is wanted most
        facts["runtime"] = f"none: {error}"
    facts |= {"python": platform.python_version(), **package_versions()}
    lines = (f"{name:<16} {fact}" for name, fact in facts.items())
    return "\n".join([f"jmbench, version {importlib.metadata.version('jmbench')}", *lines])
