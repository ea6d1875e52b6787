"""The native module, with the types of its stub. It is loaded when one of its names is used."""

from typing import TYPE_CHECKING, Any

from jmbench.backends import runtime

if TYPE_CHECKING:
    from jmbench._native import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name.startswith("__"):  # Python's own look-ups must not load the runtime
            raise AttributeError(name)
        return getattr(runtime.native(), name)
