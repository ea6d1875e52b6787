"""Fetches a tool or a peer into the cache. A folder counts only once it holds `.complete`."""

import asyncio
import contextlib
import fcntl
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from jmbench.cache import cache_dir, is_offline
from jmbench.errors import UnavailableError
from jmbench.toolchain.progress import ticking

MARK = ".complete"


@dataclass(frozen=True)
class Download:
    title: str
    folder: str
    source: str
    size: str
    licence: str
    fill: Callable[[Path], None]  # installs into a folder that does not exist yet
    require: Callable[[], object] = lambda: None  # raises if this machine lacks a tool for that

    @property
    def prefix(self) -> Path:
        return cache_dir() / self.folder

    @property
    def is_complete(self) -> bool:
        return (self.prefix / MARK).exists()


def conda_download(
    title: str, folder: str, packages: Sequence[str], size: str, licence: str
) -> Download:
    return Download(
        title,
        folder,
        "conda-forge",
        size,
        licence,
        lambda prefix: _from_conda_forge(prefix, packages),
    )


def announce(message: str) -> None:
    print(f"jmbench: {message}", file=sys.stderr, flush=True)


def announce_in_build(message: str) -> None:
    """pip hides a build's output, and nobody should learn of a download afterwards."""
    announce(message)
    if not sys.stderr.isatty():
        with contextlib.suppress(OSError):
            Path("/dev/tty").write_text(f"jmbench: {message}\n")


def fetch(download: Download) -> Path:
    """The folder of a tool that a build needs."""
    install([download], announce_in_build)
    return download.prefix


def install(downloads: Sequence[Download], say: Callable[[str], None] = announce) -> None:
    """Announces all that is missing from the cache, and only then fetches it."""
    missing = [download for download in downloads if not download.is_complete]
    if missing and is_offline():
        raise UnavailableError(
            f"{missing[0].title} is not in the cache, and JMBENCH_OFFLINE is set"
        )
    for download in missing:
        download.require()
    for download in missing:
        say(
            f"fetching {download.title} from {download.source} into {download.prefix} "
            f"({download.size}; licence: {download.licence})"
        )
    for download in missing:
        try:
            _fetch(download)
        except (OSError, UnavailableError) as error:
            raise UnavailableError(f"could not install {download.title}: {error}") from error


def from_pypi(python: str, prefix: Path, arguments: Sequence[str]) -> None:
    run_tool([python, "-I", "-m", "venv", prefix])
    options = ["--disable-pip-version-check", "--no-input", "--no-cache-dir"]
    run_tool([prefix / "bin/python", "-I", "-m", "pip", "install", *options, *arguments])


def _from_conda_forge(prefix: Path, packages: Sequence[str]) -> None:
    import rattler

    async def solve_and_install() -> None:
        gateway = rattler.Gateway(cache_dir=cache_dir() / "repodata")
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(
            ["conda-forge"], list(packages), gateway=gateway, virtual_packages=system
        )
        await rattler.install(
            records, prefix, cache_dir=cache_dir() / "packages", show_progress=False
        )

    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's exceptions share no narrower base
        raise UnavailableError(" ".join(str(error).split())) from error


def run_tool(command: Sequence[str | Path]) -> None:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        # venv explains a missing ensurepip on standard output; pip ends with its error.
        said = done.stderr.strip().splitlines()[-1:] or done.stdout.split()
        raise UnavailableError(" ".join(said) or f"{command[0]} ended with {done.returncode}")


def _fetch(download: Download) -> None:
    cache_dir().mkdir(parents=True, exist_ok=True)
    with (cache_dir() / f"{download.folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if download.is_complete:
            return  # another process did it while this one waited
        shutil.rmtree(download.prefix, ignore_errors=True)  # what a killed install left
        try:
            with ticking(lambda: f"fetching {download.title}"):
                download.fill(download.prefix)
        except BaseException:
            shutil.rmtree(download.prefix, ignore_errors=True)
            raise
        (download.prefix / MARK).touch()
