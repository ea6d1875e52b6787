"""Writes catalogue.json, through which kernels can be listed and inspected without a device.

describe MODULE LIBRARY SAVED_CODE OUT   asks one library for its kernels, and keeps their code
join OUT TOOLCHAIN FLAGS DESCRIPTION...  gathers those answers
"""

import importlib
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

CODE_SUFFIXES = {".spv": ".spv", ".s": ".ptx"}


def describe(module: str, library: str, saved_code: str, out: str) -> None:
    sys.path.insert(0, str(Path(module).parent))
    native = importlib.import_module("_native")
    folder = Path(library).with_suffix("")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    saved = sorted(path for path in Path(saved_code).iterdir() if path.suffix in CODE_SUFFIXES)
    kept = [
        Path(shutil.copy(path, folder / f"{index}{CODE_SUFFIXES[path.suffix]}"))
        for index, path in enumerate(saved)
    ]
    kernels = [
        _entry(kernel, Path(library).name, index, kept)
        for index, kernel in enumerate(native.load_kernels(library))
    ]
    Path(out).parent.mkdir(exist_ok=True)
    Path(out).write_text(json.dumps(kernels))


def _entry(kernel: Any, library: str, index: int, code: list[Path]) -> dict[str, Any]:
    holders = [path for path in code if kernel.entry.encode() in path.read_bytes()]
    plain = "name summary op family engine tile sub_group_block min_architecture max_architecture"
    return {
        **{name: getattr(kernel, name) for name in plain.split()},
        "dtype": kernel.dtype.name,
        "knobs": {
            knob.name: {"preferred": knob.preferred, "candidates": knob.candidates}
            for knob in kernel.knobs
        },
        "library": library,
        "index": index,
        "entry": kernel.entry,
        "code": f"{holders[0].parent.name}/{holders[0].name}" if holders else None,
    }


def join(out: str, toolchain: str, flags: str, *descriptions: str) -> None:
    catalogue = {
        "build": {**json.loads(Path(toolchain).read_text()), "kernel_flags": flags},
        "commit": _commit(),
        "kernels": [each for path in descriptions for each in json.loads(Path(path).read_text())],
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
