"""Builds a whole SYCL program against joint_matrix in software, and runs it on the CPU."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from jmbench.backends.runtime import segfault_hints
from jmbench.errors import InputError
from jmbench.kernels import building
from jmbench.kernels.isolation import run_compiler
from jmbench.toolchain.downloads import announce

SIGNALLED = 128  # plus the signal's number, as in a shell


def run_program(family: str, source: Path, flags: Sequence[str]) -> int:
    """The program's exit status. It has this process's input and output."""
    if not os.path.isfile(source):  # noqa: PTH113 (Path.is_file raises on too long a name)
        raise InputError(f"there is no file {source}")
    with tempfile.TemporaryDirectory(prefix="jmbench-") as scratch:
        program = Path(scratch) / "program"
        command = [*building.compiler_itself(), "-fsycl", "-O2", *building.emulation_flags(family)]
        announce(f"compiling {source} as {family}")
        named = f"./{source}" if str(source).startswith("-") else str(source)
        done = run_compiler([*command, named, *flags, "-o", str(program)], Path(scratch))
        said = (done.stdout + done.stderr).rstrip()
        if done.returncode:
            raise InputError(f"{source} did not compile:\n{said}")
        if said:
            announce(f"the compiler said:\n{said}")
        if not os.access(program, os.X_OK):
            raise InputError("with those flags the compiler makes no program")
        status = subprocess.run([program], env=os.environ | building.program_variables()).returncode
    if status < 0:
        announce("; ".join([f"the program was ended by signal {-status}", *segfault_hints(status)]))
    return status if status >= 0 else SIGNALLED - status
