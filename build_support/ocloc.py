"""Fetches ocloc, Intel's offline GPU compiler, into the user's cache for `jmbench inspect`.

Only Debian's unstable suite has one that knows Battlemage. apt downloads it with all its libraries
into a folder of ours, where they are unpacked: no root is needed, and the system is not changed.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from jmbench.errors import UnavailableError
from jmbench.toolchain.downloads import Download, fetch

PACKAGES = ("intel-ocloc", "libigc2", "libigdfcl2", "libigc2-tools")
DEFAULT_MIRROR = "http://deb.debian.org/debian"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")

# Its libraries are newer than the system's, so it starts through their own loader.
LAUNCHER = """#!/bin/sh
here=$(dirname "$(readlink -f "$0")")
libraries=$here/usr/lib/x86_64-linux-gnu
exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "$here/usr/bin/{name}" "$@"
"""


def _require_apt() -> None:
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb") and KEYRING.exists()):
        raise UnavailableError("fetching ocloc needs apt and debian-archive-keyring")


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


def _install(prefix: Path) -> None:
    with tempfile.TemporaryDirectory(dir=prefix.parent, prefix="ocloc-") as work:
        for package in _download(Path(work)):
            _run("dpkg-deb", "--extract", package, prefix)
    programs = sorted(prefix.glob("usr/bin/ocloc*"))
    if not programs:
        raise UnavailableError("Debian's intel-ocloc holds no ocloc")
    launcher = prefix / "ocloc"
    launcher.write_text(LAUNCHER.format(name=programs[-1].name))
    launcher.chmod(0o755)
    _run(launcher, "--version")


def _download(work: Path) -> list[Path]:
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
    _run(*apt, "update")
    _run(*apt, "--download-only", "--no-install-recommends", "install", *PACKAGES)
    return sorted(work.glob("cache/archives/*.deb"))


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        lines = done.stderr.splitlines() or [f"{command[0]} gave status {done.returncode}"]
        cause = next((line for line in lines if line.startswith("E:")), lines[-1])
        raise UnavailableError(cause)


OCLOC = Download(
    title="ocloc",
    folder="ocloc",
    source="Debian unstable",
    size="about 85 MB to download, 270 MB on disk",
    licence="MIT, Apache-2.0 for LLVM, and LGPL and GPL for the C and C++ libraries",
    fill=_install,
    require=_require_apt,
)


def main() -> None:
    try:
        program = shutil.which("ocloc") or fetch(OCLOC) / "ocloc"
    except UnavailableError as error:
        sys.exit(f"jmbench: {error}. Or put the ocloc of your GPU driver on PATH")
    print(f"jmbench: ocloc is {program}")


if __name__ == "__main__":
    main()
