"""Fetches ocloc, Intel's offline GPU compiler, and the Level Zero driver that shares its libraries.

Only Debian's unstable suite has versions that know Battlemage. The driver is for the tests alone.
"""

import shutil
import sys
from pathlib import Path

from jmbench.errors import UnavailableError
from jmbench.toolchain import debian
from jmbench.toolchain.downloads import Download, install

PACKAGES = ("intel-ocloc", "libigc2", "libigdfcl2", "libigc2-tools", "libze-intel-gpu1", "libze1")
LIBRARIES = "usr/lib/x86_64-linux-gnu"
DRIVER = f"{LIBRARIES}/libze_intel_gpu.so.1"

# Its libraries are newer than the system's, so it starts through their own loader.
LAUNCHER = """#!/bin/sh
here=$(dirname "$(readlink -f "$0")")
libraries=$here/{libraries}
exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "$here/usr/bin/{name}" "$@"
"""


def _fill(prefix: Path) -> None:
    debian.unpack(PACKAGES, prefix)
    programs = sorted(prefix.glob("usr/bin/ocloc*"))
    if not programs:
        raise UnavailableError("Debian's intel-ocloc holds no ocloc")
    launcher = prefix / "ocloc"
    launcher.write_text(LAUNCHER.format(libraries=LIBRARIES, name=programs[-1].name))
    launcher.chmod(0o755)
    debian.run(launcher, "--version")


TOOLS = Download(
    title="ocloc",
    folder="ocloc",
    source="Debian unstable",
    size="about 0.1 GB to download, 0.3 GB on disk",
    licence="MIT, Apache-2.0 for LLVM, and LGPL and GPL for the C and C++ libraries",
    fill=_fill,
    require=debian.require_apt,
)


def find_ocloc() -> str | None:
    return shutil.which("ocloc") or shutil.which(str(TOOLS.prefix / "ocloc"))


def fetch_ocloc() -> None:
    """Unless there is one already."""
    try:
        if not find_ocloc():
            install([TOOLS])
    except UnavailableError as error:
        raise UnavailableError(f"{error}. Or put the ocloc of your GPU driver on PATH") from error


if __name__ == "__main__":
    try:
        fetch_ocloc()
    except UnavailableError as error:
        sys.exit(f"jmbench: {error}")
    print(f"jmbench: ocloc is {find_ocloc()}")
