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

CODE_SUFFIXES = {".spv": ".spv", ".s": ".ptx", ".amdgcn": ".s"}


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
    kernels = native.load_kernels(library)
    description = {
        "kernels": [_entry(k, Path(library).name, index, kept) for index, k in enumerate(kernels)],
        "local_bytes": {kernel.entry: _local_bytes(native, kernel) for kernel in kernels},
    }
    Path(out).parent.mkdir(exist_ok=True)
    Path(out).write_text(json.dumps(description))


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


def _local_bytes(native: Any, kernel: Any) -> int:
    """What a launch asks for at the preferred blocking. It is not in the device code."""
    size, sums = 4096, native.Type.int32 if kernel.dtype.name == "int8" else native.Type.fp32
    problem = native.Problem(
        size, size, size, 1, 1, 1, False, False, False, native.Epilogue.none, sums
    )
    roomy = native.Device(compute_units=128, max_group_size=1024, local_bytes=227 << 10)
    launches = kernel.plan(problem, roomy, {}, {}, {}).launches
    return max((each.local_bytes for each in launches if each.entry == kernel.entry), default=0)


def join(out: str, toolchain: str, flags: str, *descriptions: str) -> None:
    parts = [json.loads(Path(path).read_text()) for path in descriptions]
    catalogue = {
        "build": {**json.loads(Path(toolchain).read_text()), "kernel_flags": flags},
        "commit": _commit(),
        "kernels": [kernel for part in parts for kernel in part["kernels"]],
        "local_bytes": dict(pair for part in parts for pair in part["local_bytes"].items()),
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
