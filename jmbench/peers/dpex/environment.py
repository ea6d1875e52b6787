"""numba-dpex's own Python environment. It needs libsycl.so.7, which cannot join ours."""

import os
import shutil
import sys
from pathlib import Path

from jmbench.backends.runtime import CPU_DRIVER
from jmbench.errors import UnavailableError
from jmbench.toolchain.downloads import Download, from_pypi, run_tool

VERSION = "0.23.0"
# These fit together, and little else does: numba 0.60 breaks it.
PACKAGES = (
    *(f"numba-dpex=={VERSION}", "numba==0.59.1", "numpy==1.26.4", "dpctl==0.17.0", "dpnp==0.15.0"),
    *(f"{name}==2024.2.*" for name in ("dpcpp-cpp-rt", "intel-opencl-rt", "mkl", "mkl-dpcpp")),
)


def find_python() -> str:
    if sys.version_info[:2] == (3, 11):
        return sys.executable
    for folder in os.get_exec_path():
        if python := shutil.which("python3.11", path=folder):
            try:
                run_tool([python, "-I", "-c", "pass"])
            except (OSError, UnavailableError):
                continue  # such as a version manager's stand-in for a Python it has not selected
            return python
    raise UnavailableError(
        "numba-dpex needs Python 3.11, and no working python3.11 is on PATH; "
        "install one, for example with `uv python install 3.11`"
    )


DOWNLOAD = Download(
    title=f"numba-dpex {VERSION} with Intel's 2024.2 runtime and oneMKL",
    folder=f"numba-dpex-{VERSION}",
    source="PyPI",
    size="2.8 GB on disk",
    licence="Apache-2.0 and BSD; Intel's own licences for its runtime and oneMKL",
    fill=lambda prefix: from_pypi(find_python(), prefix, PACKAGES),
    require=find_python,
)


def python() -> Path:
    return DOWNLOAD.prefix / "bin/python"


def variables(device_id: str) -> dict[str, str]:
    """This process's, with that environment's SYCL runtime and CPU driver in place of ours."""
    libraries = DOWNLOAD.prefix / "lib"
    named = os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep)
    drivers = [str(libraries / CPU_DRIVER), *(name for name in named if CPU_DRIVER not in name)]
    folders = [str(libraries), os.environ.get("LD_LIBRARY_PATH", "")]
    return {
        "ONEAPI_DEVICE_SELECTOR": device_id.rpartition(":")[0],  # makes it the default device
        **os.environ,
        "OCL_ICD_FILENAMES": os.pathsep.join(filter(None, drivers)),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders)),
    }
