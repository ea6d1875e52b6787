"""Outside libraries. Each module here defines `PEER`; those starting with `_` are shared parts."""

import functools
import importlib
import pkgutil

from jmbench.peers._peer import Peer as Peer


@functools.cache
def all_peers() -> dict[str, Peer]:
    """By module name, because one library may have a module for each kind of device."""
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return {
        name: importlib.import_module(f"{__name__}.{name}").PEER
        for name in names
        if not name.startswith("_")
    }
