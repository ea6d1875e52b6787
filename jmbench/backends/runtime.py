"""Decides which SYCL libraries this process loads. Nothing else imports dpctl or the module.

dpctl finds PyPI's libsycl through its RPATH, so kernels built with a user's compiler would silently
run on another runtime. Loading the user's library first makes it the only one.
"""

import ctypes
import functools
import importlib
import importlib.metadata
import os
import re
import shlex
import signal
import sys
from pathlib import Path
from typing import Any

from jmbench.backends import cpu_threads
from jmbench.backends.installed import build_info
from jmbench.errors import UnavailableError
from jmbench.toolchain.compiler import runtime_packages

CPU_DRIVER = "libintelocl.so"
OPENCL_LOADER = "libOpenCL.so.1"
# icpx links these into all it builds, and no dpctl library is sure to bring them along.
MATH_LIBRARIES = ("libintlc.so.5", "libimf.so", "libsvml.so", "libirng.so")


@functools.cache
def dpctl() -> Any:
    built_with = Path(build_info()["sycl_library"])
    folders = [_packaged_libraries()]
    # The CPU driver's default of 256 KB is a fraction of L2, for which the CPU kernels block.
    os.environ.setdefault("CL_CONFIG_CPU_FORCE_LOCAL_MEM_SIZE", "4MB")
    cpu_threads.ask_for_placement()
    try:
        if build_info()["is_users"] and built_with.exists():
            folders.insert(0, built_with.parent)
            ctypes.CDLL(str(built_with), ctypes.RTLD_GLOBAL)
        _offer_cpu_driver(folders)
        # ocl-icd's libOpenCL, which LD_LIBRARY_PATH may put first, ignores OCL_ICD_FILENAMES.
        loader = [OPENCL_LOADER] if os.environ.get("OCL_ICD_FILENAMES") else []
        for name in (*MATH_LIBRARIES, *loader):
            if path := next((f / name for f in folders if (f / name).exists()), None):
                ctypes.CDLL(str(path))
        module = importlib.import_module("dpctl")
        importlib.import_module("dpctl.memory")
    except (ImportError, OSError) as error:
        raise mismatch(str(error)) from error
    for path in loaded_sycl_libraries():
        if not path.name.startswith(built_with.name):
            raise mismatch(f"{path} is loaded")
    return module


@functools.cache
def native() -> Any:
    dpctl()
    try:
        return importlib.import_module("jmbench._native")
    except ImportError as error:
        raise mismatch(str(error)) from error


def open_queue(device: Any, *properties: str) -> Any:
    with cpu_threads.starting():
        return dpctl().SyclQueue(_context_of(device), device, property=properties)


@functools.cache
def _context_of(device: Any) -> Any:
    """The default context holds every GPU, and is reported to fail with two Arc cards."""
    return dpctl().SyclContext([device])


def loaded_sycl_libraries() -> list[Path]:
    maps = Path("/proc/self/maps").read_text(errors="replace")
    return [Path(path) for path in sorted(set(re.findall(r"/.*/libsycl\.so[.\d]*$", maps, re.M)))]


def mismatch(cause: str) -> UnavailableError:
    needed = Path(build_info()["sycl_library"]).name
    packages = shlex.join(runtime_packages(build_info()["version"], needed))
    return UnavailableError(
        f"the kernels were built with {build_info()['version']} and need its {needed}, "
        f"but {cause}; run: pip install {packages}"
    )


def segfault_hints(returncode: int | None) -> list[str]:
    """Faults of the runtime itself that the kernel would be blamed for."""
    if returncode != -signal.SIGSEGV or os.environ.get("SYCL_CACHE_PERSISTENT") != "1":
        return []
    return [  # intel/llvm pull request 23200 mends it
        "with SYCL_CACHE_PERSISTENT=1, runtime 2025.3 crashes on any kernel that converts a "
        "bfloat16; try without that variable"
    ]


def _packaged_libraries() -> Path:
    """Where pip put Intel's runtime, which is not under sys.prefix after `pip install --user`."""
    try:
        files = importlib.metadata.files("intel-opencl-rt") or []
    except importlib.metadata.PackageNotFoundError:
        files = []
    drivers = (Path(str(file.locate())).resolve() for file in files if file.name == CPU_DRIVER)
    return next((driver.parent for driver in drivers), Path(sys.prefix) / "lib")


def _offer_cpu_driver(folders: list[Path]) -> None:
    """PyPI's .icd file holds a placeholder path. Name the driver, unless the system has one."""
    named = os.environ.get("OCL_ICD_FILENAMES", "")
    vendors = Path(os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors"))
    registered = [Path(icd.read_text(errors="replace").strip()) for icd in vendors.glob("*.icd")]
    # Loaded from here, a driver finds its own TBB, and not one on the RPATH of a user's libsycl.
    given = (Path(name) for name in named.split(os.pathsep) if CPU_DRIVER in name)
    if any(map(_loads, given)) or any(
        path.name == CPU_DRIVER and (path.exists() or not path.is_absolute()) for path in registered
    ):
        return
    places = (folder / sub / CPU_DRIVER for folder in folders for sub in ("", "intel-ocl-cpu"))
    if driver := next(filter(_loads, places), None):
        os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join(filter(None, [named, str(driver)]))


def _loads(library: Path) -> bool:
    """A conda compiler's driver may need a newer libstdc++ than NumPy has already brought in."""
    try:
        ctypes.CDLL(str(library))
    except OSError:
        return False
    return True
