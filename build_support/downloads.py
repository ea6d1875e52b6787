"""The package's downloads, for the scripts in this folder."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from jmbench.cache import cache_dir, is_offline
from jmbench.errors import UnavailableError as ToolchainError
from jmbench.toolchain.downloads import announce_in_build as announce
from jmbench.toolchain.downloads import conda_download as Download
from jmbench.toolchain.downloads import fetch

__all__ = ["Download", "ToolchainError", "announce", "cache_dir", "fetch", "is_offline"]
