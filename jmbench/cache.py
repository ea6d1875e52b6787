"""Where downloads and compiled code are kept, and whether downloading is allowed."""

import os
from pathlib import Path


def cache_dir() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jmbench"


def is_offline() -> bool:
    return os.environ.get("JMBENCH_OFFLINE", "0") not in ("", "0")
