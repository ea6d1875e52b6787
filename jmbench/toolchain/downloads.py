"""Fetches conda-forge packages into the user's cache, once, and says so first."""

import asyncio
import contextlib
import fcntl
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from jmbench.cache import cache_dir, is_offline
from jmbench.errors import UnavailableError


@dataclass(frozen=True)
class Download:
    """A set of packages that is installed into one folder of the cache."""

    title: str
    folder: str
    packages: tuple[str, ...]
    size: str
    licence: str

    @property
    def prefix(self) -> Path:
        return cache_dir() / self.folder

    @property
    def is_complete(self) -> bool:
        return (self.prefix / ".complete").exists()


def announce(message: str) -> None:
    print(f"jmbench: {message}", file=sys.stderr, flush=True)
    if not sys.stderr.isatty():
        # pip hides a build's output, and nobody should learn of a download afterwards.
        with contextlib.suppress(OSError):
            Path("/dev/tty").write_text(f"jmbench: {message}\n")


def fetch(download: Download) -> Path:
    """Returns the folder that holds the download, fetching it if the cache lacks it."""
    if download.is_complete:
        return download.prefix
    if is_offline():
        raise UnavailableError(f"{download.title} is not in the cache, and JMBENCH_OFFLINE is set")
    cache_dir().mkdir(parents=True, exist_ok=True)
    with (cache_dir() / f"{download.folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not download.is_complete:
            announce(
                f"fetching {download.title} from conda-forge into {download.prefix} "
                f"({download.size}; licence: {download.licence}). JMBENCH_OFFLINE=1 forbids this."
            )
            _install(download)
    return download.prefix


def _install(download: Download) -> None:
    import rattler

    async def solve_and_install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            download.packages,
            gateway=rattler.Gateway(cache_dir=cache_dir() / "repodata"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, download.prefix, cache_dir=cache_dir() / "packages", show_progress=False
        )

    shutil.rmtree(download.prefix, ignore_errors=True)  # what an interrupted fetch left
    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's exceptions share no narrower base
        raise UnavailableError(f"could not fetch {download.title}: {error}") from error
    (download.prefix / ".complete").touch()
