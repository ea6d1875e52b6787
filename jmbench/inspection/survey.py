"""Sends each chosen kernel through its family's back end, and makes a row of what comes out."""

import dataclasses
import fnmatch
import importlib
import importlib.util
import os
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jmbench.backends.installed import catalogue_document
from jmbench.errors import InputError, UnavailableError
from jmbench.inspection.back_end import BackEnd, BuildError, Compiled, Counts
from jmbench.kernels.catalogue import Kernel, all_kernels, shape_text
from jmbench.problem import OPS, require_choice
from jmbench.results import write_atomically

# The module of this package that compiles for each family.
BACK_ENDS = {
    "amx": "opencl_aot",
    "pvc": "ocloc",
    "bmg": "ocloc",
    "dg2": "ocloc",
    "nvidia": "nvidia",
    "cdna": "amdgcn",
}

Row = dict[str, Any]


@dataclass
class Survey:
    rows: list[Row] = field(default_factory=list)
    tools: dict[str, str] = field(default_factory=dict)  # by family
    left_out: dict[str, str] = field(default_factory=dict)  # by family: how to get its tool

    @property
    def failures(self) -> list[Row]:
        return [row for row in self.rows if row["status"] == "failed"]


def inspect_kernels(
    families: Sequence[str] = (), patterns: Sequence[str] = (), asm: Path | None = None
) -> Survey:
    """A missing tool is an error if its family was named, or if nothing else can be inspected."""
    kernels = _chosen(families, patterns)
    if asm:
        try:
            asm.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder {asm}: {error.strerror}") from error
    survey, back_ends = Survey(), {}
    for family in dict.fromkeys(kernel.family for kernel in kernels):
        try:
            back_ends[family] = _open(family)
            survey.tools[family] = back_ends[family].version
        except UnavailableError as error:
            if families:
                raise
            survey.left_out[family] = str(error)
    if not back_ends:
        raise UnavailableError(next(iter(survey.left_out.values())))

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        survey.rows += pool.map(
            lambda kernel: inspect_kernel(kernel, back_ends[kernel.family], asm),
            [kernel for kernel in kernels if kernel.family in back_ends],
        )
    return survey


def inspect_kernel(kernel: Kernel, back_end: BackEnd, asm: Path | None = None) -> Row:
    counts, reason = Counts(), None
    try:
        compiled = _compile(kernel, back_end)
    except BuildError as error:
        reason = str(error)
    else:
        at_launch = catalogue_document()["local_bytes"].get(kernel.entry, 0)
        local_bytes = (compiled.counts.local_bytes or 0) + at_launch
        counts = dataclasses.replace(compiled.counts, local_bytes=local_bytes)
        if kernel.tile and not counts.matrix_instructions:
            reason = "its code has no matrix instruction"
        if asm:
            name = f"{kernel.family}-{kernel.name}-{kernel.dtype}.s"
            write_atomically(asm / name, compiled.assembly)
    return {
        "family": kernel.family,
        "kernel": kernel.name,
        "dtype": kernel.dtype,
        "tile": shape_text(kernel.tile),
        **dataclasses.asdict(counts),
        "status": "failed" if reason else "passed",
        "reason": reason,
    }


def _compile(kernel: Kernel, back_end: BackEnd) -> Compiled:
    if kernel.code is None or not kernel.code.exists():
        raise BuildError("the build kept no device code for it")
    with tempfile.TemporaryDirectory(prefix="jmbench-") as folder:
        return back_end.compile(kernel, kernel.code, Path(folder))


def _chosen(families: Sequence[str], patterns: Sequence[str]) -> list[Kernel]:
    for family in families:
        require_choice("family", family, [*BACK_ENDS, "all"])
    named = [family for family in families if family != "all"]
    order = named if named and "all" not in families else list(BACK_ENDS)
    kernels = [
        kernel
        for kernel in all_kernels()
        if kernel.family in order and kernel.engine != "emulated" and kernel.op in OPS
    ]
    built = {kernel.family for kernel in kernels}
    if absent := [family for family in (named if built else order) if family not in built]:
        raise UnavailableError(f"this build has no kernels for {', '.join(absent)}")
    names = sorted({kernel.name for kernel in kernels})
    wanted: set[str] = set()
    for pattern in patterns or ["all"]:
        if not (found := fnmatch.filter(names, "*" if pattern == "all" else pattern)):
            raise InputError(f"no kernel is named {pattern!r}; there are: {', '.join(names)}")
        wanted.update(found)
    return sorted((k for k in kernels if k.name in wanted), key=lambda k: order.index(k.family))


def _open(family: str) -> BackEnd:
    name = f"{__package__}.{BACK_ENDS[family]}"
    if importlib.util.find_spec(name) is None:
        raise UnavailableError(f"there is no back end for {family}")
    try:
        back_end: BackEnd = importlib.import_module(name).open_back_end(family)
    except BuildError as error:
        raise UnavailableError(str(error)) from error
    return back_end
