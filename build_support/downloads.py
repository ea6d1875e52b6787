"""The package's downloads, for the scripts in this folder."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from jmbench.cache import cache_dir, is_offline
from jmbench.errors import UnavailableError as ToolchainError
from jmbench.toolchain.downloads import Download, announce, fetch

__all__ = ["Download", "ToolchainError", "announce", "cache_dir", "fetch", "is_offline"]
