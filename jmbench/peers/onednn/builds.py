"""Finds the builds of libdnnl on this machine, and loads the one that suits a device."""

import ctypes
import dataclasses
import functools
import mmap
import os
import re
import site
import sys
from pathlib import Path

from jmbench.backends import runtime
from jmbench.backends.installed import build_info
from jmbench.errors import UnavailableError
from jmbench.peers import _openmp
from jmbench.peers.onednn import api, old_libstdcxx
from jmbench.toolchain.downloads import Download, conda_download, from_pypi

SONAME = "libdnnl.so.3"
SYSTEM_FOLDERS = ("/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib")
NAMES_END = 8 << 20  # a library's table of needed names lies well before this offset
SYCL_BUILDS = {"libsycl.so.8": "onednn==2025.3.*", "libsycl.so.9": "onednn==2026.*"}
CONDA_BUILD = conda_download(
    title="oneDNN's OpenMP build",
    folder="onednn-openmp",
    packages=["onednn 3.* omp*"],
    size="0.1 GB on disk",
    licence="Apache-2.0; GPL-3.0 with the runtime exception for GCC's libraries",
)


def _install_openmp_build(prefix: Path) -> None:
    CONDA_BUILD.fill(prefix)
    old_libstdcxx.fit((prefix / "lib" / SONAME).resolve())


def _install_sycl_build(prefix: Path) -> None:
    requirement = SYCL_BUILDS.get(Path(build_info()["sycl_library"]).name, "onednn")
    from_pypi(sys.executable, prefix, ["--no-deps", requirement])  # it runs on our runtime


DOWNLOADS = (
    dataclasses.replace(CONDA_BUILD, fill=_install_openmp_build),
    Download(
        title="oneDNN's SYCL build",
        folder="onednn-sycl",
        source="PyPI",
        size="0.3 GB on disk",
        licence="Apache-2.0",
        fill=_install_sycl_build,
    ),
)


def find() -> list[Path]:
    """JMBENCH_DNNL alone if it is set; else the cache's, the Python environment's, the system's."""
    if named := os.environ.get("JMBENCH_DNNL"):
        return [Path(named, SONAME) if Path(named).is_dir() else Path(named).absolute()]
    prefixes = [download.prefix for download in DOWNLOADS if download.is_complete]
    prefixes += [Path(sys.prefix), Path(site.getuserbase())]
    system = (*os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep), *SYSTEM_FOLDERS)
    folders = [*(prefix / "lib" for prefix in prefixes), *map(Path, filter(None, system))]
    paths = ((folder / SONAME).resolve() for folder in folders)
    return list(dict.fromkeys(path for path in paths if path.is_file()))


def load(for_gpu: bool) -> ctypes.CDLL:
    """A GPU needs a SYCL build. The CPU takes one last, as its calls go through a queue."""
    faults = []
    for path in sorted(find(), key=lambda path: _needed_libsycl(path) is not None):
        try:
            return _open(path, for_gpu)
        except (OSError, AttributeError) as fault:
            faults.append(str(fault))
    raise UnavailableError(f"no libdnnl here can be used: {'; '.join(faults) or 'none was found'}")


def describe() -> list[str]:
    lines = []
    for path in find():
        try:
            version = api.version_of(_open(path, for_gpu=False))
        except (OSError, AttributeError, UnavailableError) as fault:
            lines.append(f"cannot be used: {fault}")
        else:
            lines.append(f"{version} ({api.RUNTIMES[version.cpu_runtime]}) in {path}")
    return lines


def _open(path: Path, for_gpu: bool) -> ctypes.CDLL:
    if libsycl := _needed_libsycl(path):
        _load_sycl_dependencies(path, libsycl)
    with _openmp.loading():
        library = ctypes.CDLL(str(path))
    version = api.version_of(library)
    if version.major != 3:
        raise OSError(f"{path} is version {version.major}, not 3")
    if for_gpu and version.gpu_runtime != api.RUNTIME_SYCL:
        raise OSError(f"{path} is not a SYCL build, which a GPU needs")
    if not for_gpu and version.cpu_runtime not in api.RUNTIMES:
        raise OSError(f"{path} has no CPU threads of its own")
    return library


def _load_sycl_dependencies(path: Path, libsycl: str) -> None:
    """Intel's builds have no RPATH, and must not bring a second SYCL runtime into the process."""
    runtime.dpctl()
    ours = runtime.loaded_sycl_libraries()[0]
    if not ours.name.startswith(libsycl):
        raise OSError(f"{path} needs {libsycl}, but the kernels run on {ours.name}")
    for name in ("libtbb.so.12", "libOpenCL.so.1"):
        try:
            ctypes.CDLL(name)
        except OSError:
            ctypes.CDLL(str(ours.parent / name))


@functools.cache
def _needed_libsycl(path: Path) -> str | None:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as image:
            found = re.search(rb"libsycl\.so\.\d+", image[:NAMES_END])
    except (OSError, ValueError):
        return None  # loading it will say what is wrong
    return found[0].decode() if found else None
