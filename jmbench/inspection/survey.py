"""Sends each chosen kernel through its family's back end, and makes a row of what comes out."""

import dataclasses
import fnmatch
import importlib
import importlib.util
import itertools
import os
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jmbench.errors import InputError, UnavailableError
from jmbench.inspection.back_end import BackEnd, BuildError, Compiled, Counts
from jmbench.kernels import plain
from jmbench.kernels.building import build
from jmbench.kernels.catalogue import Kernel, all_kernels, no_kernel_named, shape_text
from jmbench.kernels.custom import SPIRV_FAMILIES, file_recipe
from jmbench.kernels.deferred import require_kernels
from jmbench.problem import OPS, require_choice
from jmbench.record import Status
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
        return [row for row in self.rows if row["status"] == Status.FAILED]


def inspect_kernels(
    families: Sequence[str] = (),
    patterns: Sequence[str] = (),
    asm: Path | None = None,
    users_file: Path | None = None,
) -> Survey:
    """A missing tool is an error if its family was named, or if nothing else can be inspected."""
    for family in families:
        require_choice("family", family, [*BACK_ENDS, "all"])
    named = [] if "all" in families else families
    kernels = _matching(_users(users_file, named) if users_file else _shipped(named), patterns)
    if asm:
        try:
            asm.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder {asm}: {error.strerror}") from error
    survey, back_ends = Survey(), {}
    for family in dict.fromkeys(kernel.family for kernel in kernels):
        try:
            back_ends[family] = open_back_end(family)
            survey.tools[family] = back_ends[family].version
        except UnavailableError as error:
            if families:
                raise
            survey.left_out[family] = str(error)
    if not back_ends:
        raise UnavailableError(next(iter(survey.left_out.values())))

    def inspect_sharers(sharers: list[Kernel]) -> list[Row]:
        back_end = _CompilesOnce(back_ends[sharers[0].family])
        return [inspect_kernel(kernel, back_end, asm) for kernel in sharers]

    wanted = (kernel for kernel in kernels if kernel.family in back_ends)
    by_code = itertools.groupby(wanted, lambda kernel: (kernel.family, kernel.code, kernel.entry))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for rows in pool.map(inspect_sharers, [list(sharers) for _, sharers in by_code]):
            survey.rows += rows
    return survey


class _CompilesOnce:
    """For one kernel that is listed for several types."""

    def __init__(self, back_end: BackEnd) -> None:
        self._back_end, self.version = back_end, back_end.version
        self._compiled: Compiled | None = None

    def compile(self, kernel: Kernel, code: Path, folder: Path) -> Compiled:
        self._compiled = self._compiled or self._back_end.compile(kernel, code, folder)
        return self._compiled


def inspect_kernel(kernel: Kernel, back_end: BackEnd, asm: Path | None = None) -> Row:
    counts, reason, loop = Counts(), None, None
    try:
        compiled = _compile(kernel, back_end)
    except BuildError as error:
        reason = str(error)
    else:
        local_bytes = (compiled.counts.local_bytes or 0) + kernel.local_bytes
        counts = dataclasses.replace(compiled.counts, local_bytes=local_bytes)
        if listing := compiled.listing:
            loop = listing.main_loop
            counts = dataclasses.replace(
                counts,
                instructions=listing.opcodes.total(),
                loop_instructions=loop.opcodes.total() if loop else None,
                loop_matrix_instructions=loop.matrix_instructions if loop else None,
            )
        if (kernel.tile or kernel.is_plain) and not counts.matrix_instructions:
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
        "loop_opcodes": dict(loop.opcodes.most_common()) if loop else None,
        "loop": loop.text if loop else None,
        "status": (Status.FAILED if reason else Status.PASSED).value,
        "reason": reason,
    }


def _compile(kernel: Kernel, back_end: BackEnd) -> Compiled:
    if kernel.code is None or not kernel.code.exists():
        raise BuildError("the build kept no device code for it")
    with tempfile.TemporaryDirectory(prefix="jmbench-") as folder:
        return back_end.compile(kernel, kernel.code, Path(folder))


def _shipped(families: Sequence[str]) -> list[Kernel]:
    for family in families or BACK_ENDS:
        require_kernels(family, emulated=False)
    native = [k for k in all_kernels() if not k.is_emulated and k.op in OPS]
    found = {name: [k for k in native if k.family == name] for name in families or BACK_ENDS}
    absent = [name for name, kernels in found.items() if not kernels]
    if absent and (families or len(absent) == len(found)):
        raise UnavailableError(f"this build has no kernels for {', '.join(absent)}")
    return [kernel for kernels in found.values() for kernel in kernels]


def _users(path: Path, families: Sequence[str]) -> list[Kernel]:
    """A file in the tile vocabulary takes each family's name; any other states its own."""
    kernels = []
    for family in families or SPIRV_FAMILIES:
        for kernel in build(file_recipe(path, family, emulated=False)):
            if kernel.family == family:
                kernels += plain.matrix_kernels(kernel) if kernel.is_plain else [kernel]
    if not kernels:
        what = "kernel that uses joint_matrix" if plain.is_plain(path) else "kernel"
        raise UnavailableError(f"{path} has no {what} for {', '.join(families or SPIRV_FAMILIES)}")
    return kernels


def _matching(kernels: list[Kernel], patterns: Sequence[str]) -> list[Kernel]:
    names = sorted({kernel.name for kernel in kernels})
    wanted: set[str] = set()
    for pattern in patterns or ["all"]:
        if not (found := fnmatch.filter(names, "*" if pattern == "all" else pattern)):
            raise no_kernel_named(pattern, names)
        wanted.update(found)
    return [kernel for kernel in kernels if kernel.name in wanted]


def open_back_end(family: str) -> BackEnd:
    name = f"{__package__}.{BACK_ENDS[family]}"
    if importlib.util.find_spec(name) is None:
        raise UnavailableError(f"there is no back end for {family}")
    try:
        back_end: BackEnd = importlib.import_module(name).open_back_end(family)
    except BuildError as error:
        raise UnavailableError(str(error)) from error
    return back_end
