"""Asks a freshly linked kernel library what it holds, and keeps its device code beside it."""

import shutil
from pathlib import Path
from typing import Any

CODE_SUFFIXES = {".spv": ".spv", ".s": ".ptx", ".amdgcn": ".s"}
PLAIN_FIELDS = (
    "name summary op family engine tile sub_group_block min_architecture max_architecture "
    "caveat fall_back_knob activations header type"
)


def describe_library(
    native: Any, library: Path, saved_code: Path, plans: bool = True
) -> list[dict[str, Any]]:
    """`native` is the module, and `saved_code` the folder that -save-offload-code was given.

    Without `plans`, no kernel's `plan` is called, and local memory is left at 0.
    """
    folder = library.with_suffix("")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    saved = sorted(path for path in saved_code.iterdir() if path.suffix in CODE_SUFFIXES)
    code = {}
    for index, path in enumerate(saved):
        name = f"{folder.name}/{index}{CODE_SUFFIXES[path.suffix]}"
        code[name] = path.read_bytes()
        (folder.parent / name).write_bytes(code[name])

    def file_with(entry: str) -> str | None:
        return next((name for name, content in code.items() if entry.encode() in content), None)

    return [
        {
            **{name: getattr(kernel, name) for name in PLAIN_FIELDS.split()},
            "dtype": kernel.dtype.name,
            "multiplies_as": _multiplies_as(kernel),
            "out_dtype": None if kernel.out_type is None else kernel.out_type.name,
            "role": kernel.role.name,
            "resizing": kernel.resizing.name,
            "weights": [
                (kernel.dtype if each == native.Weights.plain else each).name
                for each in kernel.weights
            ],
            "knobs": {
                knob.name: {"preferred": knob.preferred, "candidates": knob.candidates}
                for knob in kernel.knobs
            },
            "library": library.name,
            "index": index,
            "entry": kernel.entry,
            "code": file_with(kernel.entry) if kernel.entry else None,
            "local_bytes": _local_bytes(native, kernel) if plans else 0,
        }
        for index, kernel in enumerate(native.load_kernels(str(library)))
    ]


def _multiplies_as(kernel: Any) -> str:
    return str((kernel.dtype if kernel.multiplies_as is None else kernel.multiplies_as).name)


def _local_bytes(native: Any, kernel: Any) -> int:
    """What a launch asks for at the preferred blocking. It is not in the device code."""
    out_type = native.Type.int32 if kernel.dtype == native.Type.int8 else native.Type.fp32
    weights = next(iter(kernel.weights), native.Weights.plain)
    problem = native.Problem(
        *kernel.typical, 1, 1, 1, False, False, False, native.Epilogue.none, out_type, weights
    )
    roomy = native.Device(compute_units=128, max_group_size=1024, local_bytes=227 << 10)
    launches = kernel.plan(problem, roomy, {}, {}, {}).launches
    return max((each.local_bytes for each in launches if each.entry == kernel.entry), default=0)
