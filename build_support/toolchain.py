"""Finds the SYCL compiler for a build: the user's if there is one, else the pinned one.

Prints it as JSON for CMake, or with --id a short name for its build folder.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from downloads import Download, ToolchainError, announce, fetch

PINNED_COMPILER = Download(
    title="Intel's DPC++ compiler 2025.3.2",
    folder="dpcpp-2025.3.2",
    packages=("dpcpp_linux-64=2025.3.2", "gxx_linux-64=13", "sysroot_linux-64=2.28"),
    size="about 700 MB to download, 3 GB on disk",
    licence="Intel End User License Agreement for Developer Tools, and GPL-3.0 for GCC",
)
CONDA_TARGET = "x86_64-conda-linux-gnu"


@dataclass(frozen=True)
class Toolchain:
    compiler: str
    version: str
    flags: str  # what every call of the compiler needs
    sycl_library: str  # the libsycl that this compiler links against
    is_users: bool  # jmbench then runs on that library, not on the one from PyPI


def find_toolchain() -> Toolchain:
    if users := _users_compiler():
        compiler, *flags = users
        return _describe(Path(compiler), flags, is_users=True)
    try:
        prefix = fetch(PINNED_COMPILER)
    except ToolchainError as error:
        raise ToolchainError(f"{error}. Put icpx on PATH, or set CXX to a SYCL compiler") from error
    return _describe(prefix / "bin" / "icpx", [], is_users=False)


def _users_compiler() -> list[str] | None:
    if named := shlex.split(os.environ.get("CXX", "")):
        path = shutil.which(named[0])
        if path is None:
            raise ToolchainError(f"CXX names {named[0]}, which is not a program")
        if _compiles_sycl(path):
            return [path, *named[1:]]
        announce(f"CXX names {named[0]}, which does not take -fsycl; looking for another compiler")
    path = shutil.which("icpx")
    return [path] if path else None


def _compiles_sycl(compiler: str) -> bool:
    probe = [compiler, "-fsycl", "-fsycl-device-only", "-dM", "-E", "-x", "c++", os.devnull]
    return "SYCL_LANGUAGE_VERSION" in subprocess.run(probe, capture_output=True, text=True).stdout


def _describe(compiler: Path, flags: list[str], is_users: bool) -> Toolchain:
    root = compiler.resolve().parent.parent
    if (sysroot := root / CONDA_TARGET / "sysroot").is_dir():
        # What activating a conda environment would add.
        flags = [
            f"--gcc-toolchain={root}",
            f"--sysroot={sysroot}",
            f"--target={CONDA_TARGET}",
            *flags,
        ]
    banner = subprocess.run([compiler, "--version"], capture_output=True, text=True).stdout
    libraries = [
        path
        for folder in (root / "lib", root / "lib64")
        for path in sorted(folder.glob("libsycl.so.*"))
        if re.fullmatch(r"libsycl\.so\.\d+", path.name)
    ]
    if not banner or not libraries:
        raise ToolchainError(f"{compiler} does not run, or has no libsycl in {root / 'lib'}")
    version = banner.splitlines()[0]
    return Toolchain(str(compiler), version, shlex.join(flags), str(libraries[-1]), is_users)


def main() -> None:
    try:
        toolchain = find_toolchain()
    except ToolchainError as error:
        sys.exit(f"jmbench: {error}")
    description = json.dumps(asdict(toolchain))
    if "--id" in sys.argv:
        digest = hashlib.sha256(description.encode()).hexdigest()[:8]
        print(f"{Path(toolchain.compiler).name}-{digest}")
    else:
        print(description)


if __name__ == "__main__":
    main()
