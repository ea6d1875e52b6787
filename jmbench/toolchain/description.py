"""Asks a freshly linked kernel library what it holds, and keeps its device code beside it."""

import shutil
from pathlib import Path
from typing import Any

CODE_SUFFIXES = {".spv": ".spv", ".s": ".ptx", ".amdgcn": ".s"}
PLAIN_FIELDS = (
    "name summary op family engine tile sub_group_block min_architecture max_architecture"
)


def describe_library(native: Any, library: Path, saved_code: Path) -> list[dict[str, Any]]:
    """`native` is the module, and `saved_code` the folder that -save-offload-code was given."""
    folder = library.with_suffix("")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    saved = sorted(path for path in saved_code.iterdir() if path.suffix in CODE_SUFFIXES)
    code = [
        Path(shutil.copy(path, folder / f"{index}{CODE_SUFFIXES[path.suffix]}"))
        for index, path in enumerate(saved)
    ]
    return [
        {
            **{name: getattr(kernel, name) for name in PLAIN_FIELDS.split()},
            "dtype": kernel.dtype.name,
            "weights": [each.name for each in kernel.weights],
            "knobs": {
                knob.name: {"preferred": knob.preferred, "candidates": knob.candidates}
                for knob in kernel.knobs
            },
            "library": library.name,
            "index": index,
            "entry": kernel.entry,
            "code": next(
                (
                    f"{folder.name}/{f.name}"
                    for f in code
                    if kernel.entry.encode() in f.read_bytes()
                ),
                None,
            ),
            "local_bytes": _local_bytes(native, kernel),
        }
        for index, kernel in enumerate(native.load_kernels(str(library)))
    ]


def _local_bytes(native: Any, kernel: Any) -> int:
    """What a launch asks for at the preferred blocking. It is not in the device code."""
    size, sums = 4096, native.Type.int32 if kernel.dtype.name == "int8" else native.Type.fp32
    depth = 64 if kernel.op == "attention" else size
    weights = next(iter(kernel.weights), native.Weights.plain)
    problem = native.Problem(
        size, size, depth, 1, 1, 1, False, False, False, native.Epilogue.none, sums, weights
    )
    roomy = native.Device(compute_units=128, max_group_size=1024, local_bytes=227 << 10)
    launches = kernel.plan(problem, roomy, {}, {}, {}).launches
    return max((each.local_bytes for each in launches if each.entry == kernel.entry), default=0)
