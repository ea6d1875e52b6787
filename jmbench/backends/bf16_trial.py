"""Finds out whether the CPU driver compiles AVX512-BF16's dot product.

The CPU's flag is not enough. The driver may compile for an older CPU, and then aborts the process
that meets the instruction. It has no query for this, so a child process tries one small kernel.
"""

import contextlib
import hashlib
import importlib
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from jmbench.backends import host, runtime
from jmbench.backends.installed import device_code_dir
from jmbench.cache import cache_dir

INTRINSIC = b"dpbf16ps"


def driver_refuses(device: Any) -> bool:
    """The answer is kept for each CPU and driver, as the trial takes most of a second."""
    named_target = os.environ.get("CL_CONFIG_CPU_TARGET_ARCH")
    facts = (device.name, sorted(host.cpu_flags()), device.driver_version, named_target)
    key = cache_dir() / "bf16-trials" / hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
    compiled, refused = key.with_suffix(".compiled"), key.with_suffix(".refused")
    with contextlib.suppress(OSError):
        if compiled.exists() or refused.exists():
            return refused.exists()
    modules = (device_code_dir() / "simd_avx512_bf16").glob("*.spv")
    users = [module for module in modules if INTRINSIC in module.read_bytes()]
    if not users:  # this build has no such kernel
        return False
    smallest = min(users, key=lambda module: module.stat().st_size)
    command = [sys.executable, "-P", "-m", __name__, device.filter_string, str(smallest)]
    status = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode
    if status in (0, -signal.SIGABRT):  # any other ending says nothing about the driver
        with contextlib.suppress(OSError):
            key.parent.mkdir(parents=True, exist_ok=True)
            (refused if status else compiled).touch()
    return status == -signal.SIGABRT


def _compile_or_abort(selector: str, module: Path) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    queue = runtime.open_queue(runtime.dpctl().SyclDevice(selector))
    program = importlib.import_module("dpctl.program")
    try:
        program.create_program_from_spirv(queue, module.read_bytes())
    except program.SyclProgramCompilationError:
        os.abort()


if __name__ == "__main__":
    _compile_or_abort(sys.argv[1], Path(sys.argv[2]))
