"""Finds oneMKL on this machine, and loads it with its GNU OpenMP threading layer."""

import ctypes
import functools
import os
import sys
from pathlib import Path

from jmbench.errors import UnavailableError
from jmbench.peers import _openmp
from jmbench.peers._peer import is_importable
from jmbench.peers.pytorch import on_cpu as pytorch
from jmbench.toolchain.downloads import Download, from_pypi

# The core loads a fourth library from beside itself, with the kernels for this CPU.
LAYERS = ("core", "gnu_thread", "intel_lp64")

DOWNLOAD = Download(
    title="oneMKL",
    folder="onemkl",
    source="PyPI",
    size="0.7 GB on disk",
    licence="Intel Simplified Software License",
    # Its dependencies are the threading runtimes of the other layers.
    fill=lambda prefix: from_pypi(sys.executable, prefix, ["--no-deps", "mkl>=2025"]),
)


def find() -> Path | None:
    """The folder that JMBENCH_MKL names if it is set, and else the cache's."""
    if named := os.environ.get("JMBENCH_MKL"):
        return Path(named).absolute()
    return DOWNLOAD.prefix / "lib" if DOWNLOAD.is_complete else None


@functools.cache
def load(folder: Path) -> tuple[ctypes.CDLL, ctypes.CDLL]:
    """The interface layer, and the OpenMP runtime that it runs on."""
    paths = [_path_of(layer, folder) for layer in LAYERS]
    if is_importable("torch"):
        # PyTorch has a oneMKL of its own inside. Loaded later, it would call parts of this one.
        pytorch.load()
    with _openmp.loading():
        openmp = _open_globally("libgomp.so.1")
    layers = [_open_globally(str(path)) for path in paths]
    return layers[-1], openmp


def version_of(mkl: ctypes.CDLL) -> str:
    text = ctypes.create_string_buffer(256)
    mkl.MKL_Get_Version_String(text, len(text))
    return text.value.decode().partition("Version ")[2].partition("-")[0]


def describe() -> list[str]:
    folder = find()
    assert folder is not None
    try:
        mkl, _ = load(folder)
    except UnavailableError as fault:
        return [f"cannot be used: {fault}"]
    return [f"{version_of(mkl)} (OpenMP) in {folder}"]


def _path_of(layer: str, folder: Path) -> Path:
    name = f"libmkl_{layer}.so"
    if not (found := sorted(folder.glob(f"{name}*"))):
        raise UnavailableError(f"there is no {name} in {folder}")
    return found[-1]


def _open_globally(name: str) -> ctypes.CDLL:
    """The layers call each other, so they need lazy binding, which ctypes.CDLL does not offer."""
    libc = ctypes.CDLL(None)
    libc.dlopen.restype, libc.dlerror.restype = ctypes.c_void_p, ctypes.c_char_p
    if not (handle := libc.dlopen(os.fsencode(name), os.RTLD_LAZY | os.RTLD_GLOBAL)):
        raise UnavailableError(f"oneMKL cannot be loaded: {os.fsdecode(libc.dlerror())}")
    return ctypes.CDLL(name, handle=handle)
