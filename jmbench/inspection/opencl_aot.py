"""AMX: opencl-aot has the CPU driver compile for a processor that this machine need not have."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from jmbench.backends import advice, runtime
from jmbench.backends.installed import build_info
from jmbench.errors import UnavailableError
from jmbench.inspection.back_end import BuildError, Compiled, Counts, run_tool
from jmbench.inspection.loops import Listing, Syntax
from jmbench.kernels.catalogue import Kernel

ELF_MAGIC = b"\x7fELF"
BF16_EXPORT = b"__devicelib_ConvertFToBF16INTEL"
SYNTAX = Syntax(
    instruction=r" *[0-9a-f]+:\t(\w+)",
    label=r" *([0-9a-f]+):\t",
    jump=r"\tj\w+ +([0-9a-f]+) <",
    matrix=r"\btdp\w+\s",
)


@dataclass(frozen=True)
class OpenclAot:
    program: str
    objdump: str
    environment: dict[str, str]
    version: str

    def compile(self, kernel: Kernel, code: Path, folder: Path) -> Compiled:
        processor = "gnr" if kernel.dtype == "fp16" else "spr"
        steps = [[str(code), "-o", "out"]]
        if library := _bf16_library(kernel, code):
            steps = [
                ["--cmd=compile", str(code), "-o", "kernel"],
                ["--cmd=compile", str(library), "-o", "library"],
                ["--cmd=link", "kernel", "library", "-o", "out"],
            ]
        for step in steps:
            command = [self.program, "--device=cpu", f"--march={processor}", *step]
            run_tool("opencl-aot", command, folder, self.environment)
        # The output is itself an ELF file, which holds the machine code as another.
        container = (folder / "out").read_bytes() if (folder / "out").exists() else b""
        if (start := container.find(ELF_MAGIC, 1)) < 0:
            raise BuildError("opencl-aot wrote no machine code")
        (folder / "code.o").write_bytes(container[start:])
        listing = [self.objdump, "--disassemble", "--no-show-raw-insn", "-Mintel", "code.o"]
        assembly = run_tool("objdump", listing, folder)
        return Compiled(assembly, read_counts(assembly), Listing(assembly, SYNTAX))


def _bf16_library(kernel: Kernel, code: Path) -> Path | None:
    """The compiler saves bf16's conversions apart, and the SYCL runtime links them in."""
    if b"__devicelib_Convert" not in code.read_bytes():
        return None
    others = ((path, path.read_bytes()) for path in kernel.code_files)
    return next((p for p, text in others if BF16_EXPORT in text and b"_ZTS" not in text), None)


def open_back_end(family: str) -> OpenclAot:
    tools = os.pathsep.join(
        [str(Path(build_info()["compiler"]).parent), os.environ.get("PATH", "")]
    )
    program = shutil.which("opencl-aot", path=tools)
    if program is None:
        raise UnavailableError("amx needs opencl-aot: put the bin folder of DPC++ on PATH")
    objdump = shutil.which("x86_64-conda-linux-gnu-objdump", path=tools) or shutil.which("objdump")
    if objdump is None:
        raise UnavailableError("amx needs objdump: install binutils 2.40 or later")

    # The driver that a run would use, with its libraries, which the loader finds by folder.
    cpus = runtime.dpctl().get_devices(backend="opencl", device_type="cpu")
    if not cpus:
        remedy = advice.selector_hint() or ": pip install intel-opencl-rt"
        raise UnavailableError(f"amx needs Intel's CPU driver{remedy}")
    drivers = filter(None, os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep))
    folders = [*(str(Path(driver).parent) for driver in drivers), os.environ.get("LD_LIBRARY_PATH")]
    environment = {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}
    return OpenclAot(program, objdump, environment, f"OpenCL CPU driver {cpus[0].driver_version}")


def read_counts(assembly: str) -> Counts:
    """Of the tile registers: a tile that goes to the stack and back is a spill."""
    tile_bytes = 1024
    spilled = set(re.findall(r"tilestored\s+\[(r[sb]p\b[^\]]*)\]", assembly))
    return Counts(
        matrix_instructions=Listing(assembly, SYNTAX).matrix_instructions,
        registers=len(set(re.findall(r"\btmm\d\b", assembly))),
        spill_bytes=len({re.sub(r"\+\w+\*\d", "", place) for place in spilled}) * tile_bytes,
    )
