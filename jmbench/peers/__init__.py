"""Outside libraries. Each has a module or folder that defines `PEERS`; `_` marks shared parts."""

import functools
import importlib
import pkgutil

from jmbench.peers._as_bf16 import open_peer as open_peer
from jmbench.peers._peer import Peer as Peer


@functools.cache
def all_peers() -> dict[str, Peer]:
    """By a key of their own: peers for different kinds of device may share a name."""
    peers: dict[str, Peer] = {}
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            peers |= importlib.import_module(f"{__name__}.{module.name}").PEERS
    return peers
