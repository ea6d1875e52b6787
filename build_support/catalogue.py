"""Writes catalogue.json, through which kernels can be listed and inspected without a device.

describe MODULE LIBRARY SAVED_CODE OUT            asks a library for its kernels; keeps their code
join OUT TOOLCHAIN FLAGS DEFERRED DESCRIPTION...  gathers those answers
"""

import importlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from jmbench.toolchain.description import describe_library


def describe(module: str, library: str, saved_code: str, out: str) -> None:
    sys.path.insert(0, str(Path(module).parent))
    native = importlib.import_module("_native")
    kernels = describe_library(native, Path(library), Path(saved_code))
    Path(out).parent.mkdir(exist_ok=True)
    Path(out).write_text(json.dumps(kernels))


def join(out: str, toolchain: str, flags: str, deferred: str, *descriptions: str) -> None:
    links = Path(out).with_name("deferred")
    shutil.rmtree(links, ignore_errors=True)  # they lead to builds of the earlier sources
    libraries = json.loads(Path(deferred).read_text())
    catalogue = {
        "build": {**json.loads(Path(toolchain).read_text()), "kernel_flags": flags},
        "commit": _commit(),
        "kernels": [each for path in descriptions for each in json.loads(Path(path).read_text())],
        "deferred": [{**each, "link": str(links / each["name"])} for each in libraries],
    }
    Path(out).write_text(json.dumps(catalogue, indent=1))


def _commit() -> str | None:
    root = Path(__file__).parent.parent
    if not (root / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "-C", root, "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None


if __name__ == "__main__":
    {"describe": describe, "join": join}[sys.argv[1]](*sys.argv[2:])
