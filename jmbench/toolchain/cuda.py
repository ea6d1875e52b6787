"""Finds or fetches the two things that DPC++ needs from CUDA: ptxas and libdevice.

Run as a module with a folder, it lays them out there as `--cuda-path` wants them, and prints the
compiler's flags. It exits with NO_TOOLS where they are missing and downloads are forbidden; the
build then leaves NVIDIA out.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from jmbench.cache import is_offline
from jmbench.errors import UnavailableError
from jmbench.toolchain.downloads import announce_in_build, conda_download, fetch

PINNED_TOOLS = conda_download(
    title="NVIDIA's CUDA compiler tools 12.8",
    folder="cuda-12.8",
    packages=("cuda-nvcc-tools=12.8", "cuda-nvvm-tools=12.8"),
    size="about 50 MB to download, 200 MB on disk",
    licence="NVIDIA CUDA Toolkit End User License Agreement",
)
LIBDEVICE = Path("nvvm/libdevice/libdevice.10.bc")
# DPC++ writes the PTX of the release that cuda.h names. 12.0's has all that the kernels use, and
# every later driver reads it.
OLDEST_RELEASE = (12, 0)
NO_TOOLS = 3

# The cuda backend loads PTX and never the bundle. CUDA 13's own fatbinary rejects DPC++'s options.
STAND_IN = """#!/bin/sh
while [ "$1" != {output_option} ]; do shift; done
echo unused > "$2"
"""


def find_toolkit() -> Path | None:
    """The user's, if it is recent enough: from CUDA_PATH or CUDA_HOME, or that of nvcc on PATH."""
    named = [Path(os.environ[name]) for name in ("CUDA_PATH", "CUDA_HOME") if os.environ.get(name)]
    return next(filter(_is_usable, [*named, *_roots_of_nvcc()]), None)


def _roots_of_nvcc() -> list[Path]:
    if (nvcc := shutil.which("nvcc")) is None:
        return []
    # What is on PATH is often a link or a script, so nvcc is asked where it lives.
    command = [nvcc, "--dryrun", "-E", "-x", "cu", os.devnull]
    settings = subprocess.run(command, capture_output=True, text=True).stderr
    return [Path(here).parent for here in re.findall(r"_HERE_=(.+)", settings)]


def _is_usable(root: Path) -> bool:
    ptxas = shutil.which("ptxas", path=root / "bin")
    if ptxas is None or not (root / LIBDEVICE).is_file():
        return False
    banner = subprocess.run([ptxas, "--version"], capture_output=True, text=True).stdout
    release = re.search(r"release (\d+)\.(\d+)", banner)
    return release is not None and (int(release[1]), int(release[2])) >= OLDEST_RELEASE


def lay_out(toolkit: Path, folder: Path, assembles: bool = True) -> None:
    """Assembling is slow, and does nothing but find faults in inline PTX, as `inspect` does."""
    major, minor = OLDEST_RELEASE
    shutil.rmtree(folder, ignore_errors=True)
    for name in ("bin", "include", "lib64", LIBDEVICE.parent):
        (folder / name).mkdir(parents=True)
    (folder / LIBDEVICE).symlink_to((toolkit / LIBDEVICE).resolve())
    (folder / "include/cuda.h").write_text(f"#define CUDA_VERSION {1000 * major + 10 * minor}\n")
    ptxas = shlex.quote(str((toolkit / "bin/ptxas").resolve()))
    real, unused = f'#!/bin/sh\nexec {ptxas} "$@"\n', STAND_IN.format(output_option="--output-file")
    for name, script in {
        "ptxas": real if assembles else unused,
        "fatbinary": STAND_IN.format(output_option="--create"),
    }.items():
        (folder / "bin" / name).write_text(script)
        (folder / "bin" / name).chmod(0o755)


def prepare(folder: Path, architecture: str, assembles: bool = True) -> list[str]:
    """Lays the tools out in `folder`, and returns the flags with which DPC++ then writes PTX."""
    lay_out(find_toolkit() or fetch(PINNED_TOOLS), folder, assembles)
    return [
        "-fsycl-targets=nvptx64-nvidia-cuda",
        f"--cuda-path={folder}",
        *("-Xsycl-target-backend", f"--cuda-gpu-arch={architecture}"),
        # The backend passes Args as one parameter, so none of it may be optimised away.
        "-fno-sycl-dead-args-optimization",
        *("-mllvm", "-enable-global-offset=false"),
    ]


def main() -> None:
    if is_offline() and not PINNED_TOOLS.is_complete and find_toolkit() is None:
        announce_in_build(
            "leaving NVIDIA out: there is no CUDA 12 or 13, and JMBENCH_OFFLINE is set"
        )
        sys.exit(NO_TOOLS)
    try:
        print(shlex.join(prepare(Path(sys.argv[1]), "@architecture@", assembles=False)))
    except UnavailableError as error:
        sys.exit(f"jmbench: {error}. Set CUDA_PATH, or leave nvidia out of JMBENCH_FAMILIES")


if __name__ == "__main__":
    main()
