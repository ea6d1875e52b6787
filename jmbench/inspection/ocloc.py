"""Intel's GPUs: ocloc drives the same compiler, IGC, that the driver runs on the shipped SPIR-V."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from jmbench.cache import cache_dir
from jmbench.errors import UnavailableError
from jmbench.inspection.back_end import BuildError, Compiled, Counts, count_lines, run_tool
from jmbench.kernels.catalogue import Kernel

DEVICES = {"pvc": "pvc", "bmg": "bmg-g21", "dg2": "dg2-g10"}
FETCHED = "ocloc/ocloc"  # in the cache, where build_support/ocloc.py puts it

MATRIX = r"\bdpasw?\."
# A prefetch is a block load that returns no registers.
BLOCK_LOAD = r"rd:[1-9]\d*; load_block2d"
PREFETCH = r"rd:0; load_block2d"
MEMORY_KEYS = {"spill_size", "private_size"}
MEMORY_USAGES = {"spill_fill_space", "private_space", "single_space"}


@dataclass(frozen=True)
class Ocloc:
    program: str
    device: str
    version: str

    def compile(self, kernel: Kernel, code: Path, folder: Path) -> Compiled:
        source = ["-spirv_input", "-file", str(code), "-output", "kernel", "-output_no_suffix"]
        for step in (["compile", *source], ["disasm", "-file", "kernel.bin", "-dump", "dump"]):
            run_tool("ocloc", [self.program, *step, "-device", self.device], folder)
        try:
            assembly = (folder / "dump" / f".text.{kernel.entry}.asm").read_text()
            info = (folder / "dump" / ".ze_info").read_text()
        except OSError as error:
            raise BuildError("ocloc wrote no assembly for it") from error
        return Compiled(assembly, read_counts(assembly, info, kernel.entry))


def find_program() -> str | None:
    return shutil.which("ocloc") or shutil.which(str(cache_dir() / FETCHED))


def open_back_end(family: str) -> Ocloc:
    if (program := find_program()) is None:
        raise UnavailableError(
            f"{family} needs ocloc: put your driver's on PATH (package intel-ocloc), "
            "or fetch one with `make inspect-tools`"
        )
    version = run_tool("ocloc", [program, "--version"]).strip()
    return Ocloc(program, DEVICES[family], f"ocloc {version}")


def read_counts(assembly: str, info: str, entry: str) -> Counts:
    """`info` is the binary's .ze_info, which leaves out what is zero."""
    own = re.search(rf"^  - name: +{re.escape(entry)}\n(?:   .*\n)*", info, re.M)
    if own is None:
        raise BuildError("ocloc did not describe it")

    _require_known_terms(own[0])

    def size(name: str) -> int:
        found = re.search(rf"^ +{name}: +(\d+)", own[0], re.M)
        return int(found[1]) if found else 0

    # Older drivers state memory only as buffers, and newer ones state it both ways.
    buffers = re.findall(r"usage: +(\w+)\n +size: +(\d+)", own[0])

    def buffered(*usages: str) -> int:
        return sum(int(bytes_) for usage, bytes_ in buffers if usage in usages)

    spill, private = size("spill_size"), size("private_size")
    if not spill and not private:
        spill, private = buffered("spill_fill_space", "single_space"), buffered("private_space")
    loop = main_loop(assembly)
    has_block_loads = "load_block2d" in assembly
    return Counts(
        matrix_instructions=count_lines(MATRIX, assembly),
        registers=size("grf_count"),
        spill_bytes=spill,
        private_bytes=private,
        local_bytes=size("slm_size"),
        block_loads=count_lines(BLOCK_LOAD, loop) if has_block_loads else None,
        prefetches=count_lines(PREFETCH, loop) if has_block_loads else None,
        calls=count_lines(r"\bcalla? ", assembly),
    )


def _require_known_terms(description: str) -> None:
    """What is zero is left out, so a term that a new ocloc has renamed would read as no spills."""
    keys = set(re.findall(r"^[ -]+(\w+):", description, re.M))
    about_memory = {key for key in keys if re.search(r"spill|private|scratch", key)}
    usages = set(re.findall(r"usage: +(\w+)", description))
    if "grf_count" not in keys:
        raise BuildError("ocloc's description of it has no grf_count")
    if unknown := sorted((about_memory - MEMORY_KEYS) | (usages - MEMORY_USAGES)):
        raise BuildError(f"ocloc describes its memory as {unknown[0]}, which jmbench cannot read")


def main_loop(assembly: str) -> str:
    """The loop with the most matrix instructions, and of several such the innermost."""
    lines = assembly.splitlines()
    labels: dict[str, int] = {}
    ends: dict[int, int] = {}
    for number, line in enumerate(lines):
        if label := re.match(r"(L\d+):", line):
            labels[label[1]] = number
        jump = re.search(r"\b(?:jmpi|goto|while)\b.*\b(L\d+)\b", line)
        if jump and jump[1] in labels:
            ends[labels[jump[1]]] = number
    loops = ("\n".join(lines[start : end + 1]) for start, end in ends.items())
    ranked = [(count_lines(MATRIX, loop), -len(loop), loop) for loop in loops]
    return max((each for each in ranked if each[0]), default=(0, 0, ""))[2]
