"""What a back end is. Each is a module of this package that defines `open_back_end(family)`."""

import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from jmbench.inspection.loops import Listing
from jmbench.kernels.catalogue import Kernel

TIME_LIMIT_S = 300
PREAMBLE = r"error: in (function .* called by )?kernel '.*': "  # IGC's, which hides the cause


class BuildError(Exception):
    """The back end refused one kernel, or crashed on it."""


@dataclass(frozen=True, kw_only=True)
class Counts:
    """Instructions are counted as they stand in the code. None means that it does not apply."""

    matrix_instructions: int | None = None
    registers: int | None = None
    spill_bytes: int | None = None
    private_bytes: int | None = None
    local_bytes: int | None = None  # only what the code fixes; its launch adds the rest
    block_loads: int | None = None  # in the main loop
    prefetches: int | None = None  # in the main loop
    calls: int | None = None
    instructions: int | None = None
    loop_instructions: int | None = None
    loop_matrix_instructions: int | None = None
    loop_cycles: int | None = None  # the compiler's own estimate, for one pass
    eu_fusion: bool | None = None  # of two execution units, which then share their instructions


@dataclass(frozen=True)
class Compiled:
    assembly: str
    counts: Counts
    listing: Listing | None = None  # the code that was counted, which need not be `assembly`


class BackEnd(Protocol):
    """Opening one raises UnavailableError if its tool is missing, and says how to get it."""

    @property
    def version(self) -> str: ...

    def compile(self, kernel: Kernel, code: Path, folder: Path) -> Compiled:
        """`code` holds the kernel, and `folder` is empty. Called from several threads at once."""


def run_tool(
    name: str,
    command: Sequence[str | Path],
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> str:
    """Returns all that the tool printed, or raises BuildError with its first complaint."""
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=TIME_LIMIT_S,
        )
    except subprocess.TimeoutExpired:
        raise BuildError(f"{name} did not end in {TIME_LIMIT_S} s") from None
    except OSError as error:
        raise BuildError(f"{name} does not start: {error.strerror}") from error
    if done.returncode < 0:
        raise BuildError(f"{name} crashed: {signal.strsignal(-done.returncode)}")
    if done.returncode:
        lines = [line.strip() for line in done.stdout.splitlines() if line.strip()]
        complaints = [line for line in lines if "error" in line.lower()] or lines[-1:]
        complaint = next(iter(complaints), f"status {done.returncode}")
        raise BuildError(f"{name} failed: {re.sub(PREAMBLE, '', complaint)}")
    return done.stdout
