"""AMD's GPUs: the build has compiled the kernels to assembly already, and that is shipped."""

import re
from dataclasses import dataclass
from pathlib import Path

from jmbench.backends.installed import build_info
from jmbench.inspection.back_end import BuildError, Compiled, Counts
from jmbench.inspection.loops import Listing, Syntax
from jmbench.kernels.catalogue import Kernel

REGISTER_BYTES = 4
SYNTAX = Syntax(
    instruction=r"\t([a-z]\w*)",
    label=r"(\.LBB\w+):",
    jump=r"\bs_c?branch\w*\s+(\.LBB\w+)",
    matrix=r"\bv_mfma_",
)


@dataclass(frozen=True)
class ShippedAssembly:
    version: str

    def compile(self, kernel: Kernel, code: Path, folder: Path) -> Compiled:
        return read_kernel(code.read_text(), kernel.entry)


def open_back_end(family: str) -> ShippedAssembly:
    return ShippedAssembly(build_info()["version"])


def read_kernel(module: str, entry: str) -> Compiled:
    name = re.escape(entry)
    body = re.search(rf"^{name}:.*?\.end_amdhsa_kernel\n", module, re.M | re.S)
    descriptions = module.partition("amdhsa.kernels:")[2].split("\n  - ")
    own = next((text for text in descriptions if re.search(rf"\.name: +{name}$", text, re.M)), None)
    if body is None or own is None:
        raise BuildError("it is not in the shipped assembly")
    sizes = {key: int(value) for key, value in re.findall(r"\.(\w+): +(\d+)$", own, re.M)}
    # Spilled registers lie in the private segment, and both are stated for one lane.
    spill = sizes["vgpr_spill_count"] * REGISTER_BYTES
    listing = Listing(body[0], SYNTAX)
    counts = Counts(
        matrix_instructions=listing.matrix_instructions,
        registers=sizes["vgpr_count"],
        spill_bytes=spill,
        private_bytes=max(sizes["private_segment_fixed_size"] - spill, 0),
        local_bytes=sizes["group_segment_fixed_size"],
        calls=listing.count(r"\bs_swappc_"),
    )
    return Compiled(body[0], counts, listing)
