"""Unpacks packages of Debian's unstable suite, with all their libraries, into a folder of ours.

No root is needed, and the system is not changed.
"""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from jmbench.errors import UnavailableError

DEFAULT_MIRROR = "http://deb.debian.org/debian"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def require_apt() -> None:
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb") and KEYRING.exists()):
        raise UnavailableError("fetching from Debian needs apt and debian-archive-keyring")


def debian_mirror(apt: Path = Path("/etc/apt")) -> str:
    """The first Debian archive in the machine's sources, in either of apt's formats."""
    for path in (apt / "sources.list", *sorted(apt.glob("sources.list.d/*"))):
        if path.suffix in (".list", ".sources") and path.is_file():
            text = re.sub(r"#.*", "", path.read_text(errors="replace"))
            # Other people's repositories end in /debian too, but are not signed with Debian's key.
            for entry in re.split(r"\n\s*\n" if path.suffix == ".sources" else r"\n", text):
                found = re.search(r"(https?://\S+/debian)/?(\s|$)", entry)
                signer = re.search(r"signed-by[:=]\s*(\S+)", entry, re.I)
                if found and (not signer or "debian-archive" in signer[1]):
                    return found[1]
    return DEFAULT_MIRROR


def unpack(packages: Sequence[str], prefix: Path) -> None:
    with tempfile.TemporaryDirectory(dir=prefix.parent, prefix="apt-") as work:
        for package in _download(packages, Path(work)):
            run("dpkg-deb", "--extract", package, prefix)


def _download(packages: Sequence[str], work: Path) -> list[Path]:
    for folder in ("state/lists/partial", "cache/archives/partial", "empty"):
        (work / folder).mkdir(parents=True)
    (work / "status").touch()  # as if nothing were installed, so that every library comes along
    source = f"deb [arch=amd64 signed-by={KEYRING}] {debian_mirror()} sid main\n"
    (work / "sources.list").write_text(source)
    # A configuration file comes last, and so can drop the machine's hooks but keep its proxy.
    (work / "apt.conf").write_text(
        f'Dir::State "{work}/state"; Dir::State::status "{work}/status";\n'
        f'Dir::Cache "{work}/cache";\n'
        f'Dir::Etc::sourcelist "{work}/sources.list"; Dir::Etc::sourceparts "{work}/empty";\n'
        f'Dir::Etc::preferences "{work}/none"; Dir::Etc::preferencesparts "{work}/empty";\n'
        'Acquire::Languages "none"; APT::Default-Release ""; APT::Update::Error-Mode "any";\n'
        "#clear APT::Update::Pre-Invoke;\n"
        "#clear APT::Update::Post-Invoke;\n"
        "#clear APT::Update::Post-Invoke-Success;\n"
    )
    apt = ("apt-get", "--config-file", work / "apt.conf", "--quiet", "--yes")
    run(*apt, "update")
    run(*apt, "--download-only", "--no-install-recommends", "install", *packages)
    return sorted(work.glob("cache/archives/*.deb"))


def run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        lines = done.stderr.splitlines() or [f"{command[0]} gave status {done.returncode}"]
        cause = next((line for line in lines if line.startswith("E:")), lines[-1])
        raise UnavailableError(cause)
