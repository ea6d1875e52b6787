"""Intel's GPUs: ocloc drives the same compiler, IGC, that the driver runs on the shipped SPIR-V."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from jmbench.errors import UnavailableError
from jmbench.inspection.back_end import BuildError, Compiled, Counts, run_tool
from jmbench.inspection.loops import Listing, Syntax
from jmbench.kernels.catalogue import Kernel
from jmbench.toolchain.intel_gpu import find_ocloc

DEVICES = {"pvc": "pvc", "bmg": "bmg-g21", "dg2": "dg2-g10"}

SYNTAX = Syntax(
    instruction=r"(?:\(\S*\))?\s+(?!illegal)([a-z]\w*)",
    label=r"(L\d+):",
    jump=r"\b(?:jmpi|goto|while)\b.*\b(L\d+)\b",
    matrix=r"\bdpasw?\.",
)
FUSES_UNITS = {DEVICES["dg2"]}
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
        environment = {"IGC_EnableKernelCostInfo": "1", **os.environ}
        for step in (["compile", *source], ["disasm", "-file", "kernel.bin", "-dump", "dump"]):
            run_tool("ocloc", [self.program, *step, "-device", self.device], folder, environment)
        try:
            assembly = (folder / "dump" / f".text.{kernel.entry}.asm").read_text()
            info = (folder / "dump" / ".ze_info").read_text()
        except OSError as error:
            raise BuildError("ocloc wrote no assembly for it") from error
        counts = read_counts(assembly, info, kernel.entry, self.device in FUSES_UNITS)
        return Compiled(assembly, counts, Listing(assembly, SYNTAX))


def open_back_end(family: str) -> Ocloc:
    if (program := find_ocloc()) is None:
        raise UnavailableError(
            f"{family} needs ocloc: put your driver's on PATH (package intel-ocloc), "
            "or fetch one with `jmbench inspect --fetch` or `make inspect-tools`"
        )
    version = run_tool("ocloc", [program, "--version"]).strip()
    return Ocloc(program, DEVICES[family], f"ocloc {version}")


def read_counts(assembly: str, info: str, entry: str, can_fuse: bool = False) -> Counts:
    """`info` is the binary's .ze_info, which leaves out what is zero."""
    own = re.search(_section_of(entry), info, re.M)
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
    listing = Listing(assembly, SYNTAX)
    loop = listing.main_loop or Listing("", SYNTAX)
    has_block_loads = "load_block2d" in assembly
    return Counts(
        matrix_instructions=listing.matrix_instructions,
        registers=size("grf_count"),
        spill_bytes=spill,
        private_bytes=private,
        local_bytes=size("slm_size"),
        block_loads=loop.count(BLOCK_LOAD) if has_block_loads else None,
        prefetches=loop.count(PREFETCH) if has_block_loads else None,
        calls=listing.count(r"\bcalla? "),
        loop_cycles=_cycles_of(loop, listing, info, entry),
        eu_fusion=not re.search(r"require_disable_eufusion: +true", own[0]) if can_fuse else None,
    )


def _cycles_of(loop: Listing, listing: Listing, info: str, entry: str) -> int | None:
    """IGC lists the whole kernel and then each loop, in order and without their labels."""
    costs = info.partition("\nkernels_cost_info:")[2]
    own = re.search(_section_of(entry), costs, re.M)
    cycles = re.findall(r"- cycle: +(\d+)", own[0])[1:] if own else []
    loops = listing.loops
    return int(cycles[loops.index(loop)]) if loop in loops and len(cycles) == len(loops) else None


def _section_of(entry: str) -> str:
    return rf"^  - name: +{re.escape(entry)}\n(?:   .*\n)*"


def _require_known_terms(description: str) -> None:
    """What is zero is left out, so a term that a new ocloc has renamed would read as no spills."""
    keys = set(re.findall(r"^[ -]+(\w+):", description, re.M))
    about_memory = {key for key in keys if re.search(r"spill|private|scratch", key)}
    usages = set(re.findall(r"usage: +(\w+)", description))
    if "grf_count" not in keys:
        raise BuildError("ocloc's description of it has no grf_count")
    if unknown := sorted((about_memory - MEMORY_KEYS) | (usages - MEMORY_USAGES)):
        raise BuildError(f"ocloc describes its memory as {unknown[0]}, which jmbench cannot read")
