"""NVIDIA: ptxas assembles the shipped PTX, as the driver will, and reports what it needed."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from jmbench.inspection.back_end import BuildError, Compiled, Counts, run_tool
from jmbench.inspection.loops import Listing, Syntax
from jmbench.kernels.catalogue import Kernel
from jmbench.toolchain.cuda import PINNED_TOOLS, find_toolkit
from jmbench.toolchain.downloads import fetch

SYNTAX = Syntax(
    instruction=r"\s+(?:@!?%?\w+\s+)?([a-z]\w*)[\w.:]*[\s;]",
    label=r"(\$L\w+):",
    jump=r"\bbra(?:\.uni)?\s+(\$L\w+)",
    matrix=r"\b(wgmma\.mma_async|wmma\.mma|mma\.sync)\.",
)


@dataclass(frozen=True)
class Ptxas:
    program: Path
    disassembler: str | None
    version: str

    def compile(self, kernel: Kernel, code: Path, folder: Path) -> Compiled:
        ptx, cubin = code.read_text(), folder / "kernel.cubin"
        target = re.search(r"^\.target (\w+)", ptx, re.M)
        if target is None:
            raise BuildError("its device code is not PTX")
        options = ["--verbose", "--gpu-name", target[1], "--output-file"]
        counts = read_counts(ptx, run_tool("ptxas", [self.program, *options, cubin, code]))
        assembly = ptx
        if self.disassembler:
            assembly = run_tool("nvdisasm", [self.disassembler, "--print-code", cubin])
        return Compiled(assembly, counts, Listing(ptx, SYNTAX))


def open_back_end(family: str) -> Ptxas:
    tools = (find_toolkit() or fetch(PINNED_TOOLS)) / "bin"
    release = re.search(r"V([\d.]+)", run_tool("ptxas", [tools / "ptxas", "--version"]))
    version = f"ptxas {release[1]}" if release else "ptxas"
    return Ptxas(tools / "ptxas", shutil.which("nvdisasm", path=tools), version)


def read_counts(ptx: str, report: str) -> Counts:
    """Instructions are counted in the PTX, where one of WMMA's becomes two on the card."""
    if loss := re.search(
        r"Potential Performance Loss: (.*?)(?: in (?:the )?function|$)", report, re.M
    ):
        raise BuildError(f"ptxas: {loss[1]}")

    def largest(pattern: str) -> int:
        return max(map(int, re.findall(pattern, report)), default=0)

    # Spilled registers lie in the stack frame, and both are stated for one lane.
    spill = largest(r"(\d+) bytes spill stores")
    listing = Listing(ptx, SYNTAX)
    return Counts(
        matrix_instructions=listing.matrix_instructions,
        registers=largest(r"Used (\d+) registers"),
        spill_bytes=spill,
        private_bytes=max(largest(r"(\d+) bytes stack frame") - spill, 0),
        local_bytes=largest(r"(\d+) bytes smem"),
        calls=listing.count(r"^\s*(@!?%\w+\s+)?call(\.uni)?\b"),
    )
