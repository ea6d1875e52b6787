"""Builds the kernel libraries that `make run` left out, each when it is first asked for."""

import contextlib
import functools
from pathlib import Path

from jmbench.kernels.building import build, include_dir
from jmbench.kernels.catalogue import DeferredLibrary, Recipe, all_kernels, deferred_libraries
from jmbench.toolchain.downloads import announce
from jmbench.toolchain.progress import ticking

# As cmake/kernel_library.cmake has them.
FLAGS = ("-DNDEBUG", "-Xarch_host", "-O1", "-s")


@functools.cache
def require_kernels(family: str | None, emulated: bool) -> None:
    """After this, `all_kernels` has that family's, in this process and in any later one."""
    for library in deferred_libraries():
        if (library.family, library.emulated) != (family, emulated):
            continue
        if library.code == "gfx90a":
            announce(f"only `make build` compiles the kernels for {family} hardware")
        else:
            _link(library.link, _built(library))
            all_kernels.cache_clear()


def _built(library: DeferredLibrary) -> Path:
    """Its folder in the cache."""
    recipe = Recipe(
        (include_dir() / "units" / f"{library.name}.cpp").read_text(),
        cuda_architecture=library.code if library.code.startswith("sm_") else None,
        flags=(*FLAGS, f"-fmacro-prefix-map={include_dir()}/="),
        title=f"the kernels of {library.name}, which `make run` left for their first use",
        library=f"{library.name}.so",
    )
    with ticking(lambda: f"compiling {library.name}"):
        return build(recipe)[0].library.parent


def _link(link: Path, folder: Path) -> None:
    if link.resolve() != folder.resolve():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        with contextlib.suppress(FileExistsError):  # a parallel run has just made the same
            link.symlink_to(folder.resolve())
