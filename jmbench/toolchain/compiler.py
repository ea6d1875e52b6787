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

from jmbench.errors import UnavailableError
from jmbench.toolchain.downloads import announce_in_build, conda_download, fetch

PINNED_COMPILER = conda_download(
    title="Intel's DPC++ compiler 2025.3.2",
    folder="dpcpp-2025.3.2",
    packages=("dpcpp_linux-64=2025.3.2", "gxx_linux-64=13", "sysroot_linux-64=2.28"),
    size="about 700 MB to download, 3 GB on disk",
    licence="Intel End User License Agreement for Developer Tools, and GPL-3.0 for GCC",
)
COMPILER_PARTS = re.compile(
    r"clang(\+\+|-\d+|-offload.*|-linker.*)?$|llvm-|sycl-|lib(LLVM|clang|sycl)"
)
CONDA_TARGET = "x86_64-conda-linux-gnu"
# What PyPI has for each SYCL runtime: the first whose key is in the compiler's version or is the
# name of its library. dpctl needs every symbol of the runtime that it was built with.
RUNTIME_PACKAGES = {
    "Compiler 2025.2.": ["dpctl==0.20.*", "intel-opencl-rt==2025.2.*"],
    "libsycl.so.8": ["dpctl==0.21.*", "intel-opencl-rt==2025.3.*"],
    "libsycl.so.9": ["dpctl==0.22.*", "intel-opencl-rt==2026.*"],
}


@dataclass(frozen=True)
class Toolchain:
    compiler: str
    version: str
    flags: str  # what every call of the compiler needs
    sycl_library: str  # the libsycl that this compiler links against
    extra_flags: str  # the user's CXXFLAGS, for the kernels that become SPIR-V
    save_code_option: str  # keeps the device code of a link, in the folder that follows it
    is_users: bool  # jmbench then runs on that library, not on the one from PyPI
    stamp: int  # when a user's compiler was last rebuilt, which its version need not show


def find_toolchain() -> Toolchain:
    if users := users_toolchain():
        return users
    try:
        prefix = fetch(PINNED_COMPILER)
    except UnavailableError as error:
        raise UnavailableError(
            f"{error}. Put icpx on PATH, or set CXX to a SYCL compiler"
        ) from error
    return _describe(prefix / "bin" / "icpx", [], is_users=False)


def runtime_packages(version: str = "", sycl_library: str = "libsycl.so.8") -> list[str]:
    """By default the pinned compiler's. For an unknown runtime, the latest are a guess."""
    known = (
        packages
        for key, packages in RUNTIME_PACKAGES.items()
        if key in version or key == Path(sycl_library).name
    )
    return next(known, ["dpctl", "intel-opencl-rt"])


def users_toolchain() -> Toolchain | None:
    if not (command := _users_compiler()):
        return None
    return _describe(Path(command[0]), command[1:], is_users=True)


def is_toolchain(cxx: str, compiler: Path, version: str, flags: str) -> bool:
    """Whether a value of CXX names that compiler, or the same release where that one is absent."""
    try:
        name, *words = shlex.split(cxx)
        if (path := shutil.which(name)) is None:
            return False
        if compiler.exists():
            return compiler.samefile(path) and flags.endswith(shlex.join(words))
        return version_of(Path(path)) == version
    except (OSError, ValueError):
        return False


def version_of(compiler: Path) -> str:
    banner = subprocess.run([compiler, "--version"], capture_output=True, text=True).stdout
    # An intel/llvm build may begin with the name of a nightly, and give its commit on a later line.
    lines = banner.partition("Target:")[0].splitlines()
    return "; ".join(line.strip() for line in lines if line.strip())


def stamp_of(compiler: Path) -> int:
    folder = compiler.resolve().parent
    parts = [*folder.glob("*"), *folder.parent.glob("lib*/*.so*")]
    ours = (part for part in parts if COMPILER_PARTS.match(part.name) and part.exists())
    return int(max(part.stat().st_mtime for part in (compiler, *ours)))


def _users_compiler() -> list[str] | None:
    if named := shlex.split(os.environ.get("CXX", "")):
        path = shutil.which(named[0])
        if path is None:
            raise UnavailableError(f"CXX names {named[0]}, which is not a program")
        if _compiles_sycl(path):
            return [str(Path(path).absolute()), *named[1:]]
        announce_in_build(
            f"CXX names {named[0]}, which does not take -fsycl; looking for another compiler"
        )
    path = shutil.which("icpx")
    return [path] if path else None


def _compiles_sycl(compiler: str) -> bool:
    probe = [compiler, "-fsycl", "-fsycl-device-only", "-dM", "-E", "-x", "c++", os.devnull]
    return "SYCL_LANGUAGE_VERSION" in subprocess.run(probe, capture_output=True, text=True).stdout


def _describe(compiler: Path, flags: list[str], is_users: bool) -> Toolchain:
    # Intel's own clang++ lies one folder deeper than icpx.
    libraries = [
        path
        for root in compiler.resolve().parents[1:3]
        for path in sorted(root.glob("lib*/libsycl.so.*"), reverse=True)
        if re.fullmatch(r"libsycl\.so\.\d+", path.name)
    ]
    if not libraries or not (version := version_of(compiler)):
        raise UnavailableError(f"{compiler} does not run, or has no libsycl in a lib folder nearby")
    root = libraries[0].parent.parent
    if (sysroot := root / CONDA_TARGET / "sysroot").is_dir():
        # What activating a conda environment would add.
        conda = [f"--gcc-toolchain={root}", f"--sysroot={sysroot}", f"--target={CONDA_TARGET}"]
        flags = conda + flags
    extra = os.environ.get("CXXFLAGS", "").strip()
    library, option = str(libraries[0]), _save_code_option(compiler)
    stamp = stamp_of(compiler) if is_users else 0
    return Toolchain(
        str(compiler), version, shlex.join(flags), library, extra, option, is_users, stamp
    )


def _save_code_option(compiler: Path) -> str:
    """It got its present name in 2025.3."""
    probe = [str(compiler), "-###", "-fsycl", "-save-offload-code=.", "-x", "c++", os.devnull]
    is_older = "unknown argument" in subprocess.run(probe, capture_output=True, text=True).stderr
    return "-fsycl-dump-device-code=" if is_older else "-save-offload-code="


def main() -> None:
    try:
        toolchain = find_toolchain()
    except UnavailableError as error:
        sys.exit(f"jmbench: {error}")
    fields = asdict(toolchain)
    if "--id" in sys.argv:
        del fields["extra_flags"]  # CMake follows a change of those within one folder
        digest = hashlib.sha256(json.dumps(fields).encode()).hexdigest()[:8]
        print(f"{Path(toolchain.compiler).name}-{digest}")
    else:
        print(json.dumps(fields))


if __name__ == "__main__":
    main()
