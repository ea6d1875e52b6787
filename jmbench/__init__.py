"""Checks and times SYCL joint_matrix kernels. The functions are defined in `jmbench.api`."""

from typing import TYPE_CHECKING, Any

from jmbench.errors import InputError, JmbenchError, UnavailableError

if TYPE_CHECKING:
    from jmbench.api import attention, compare, devices, gemm, grouped_gemm, load, run

    __version__: str

__all__ = [
    "InputError",
    "JmbenchError",
    "UnavailableError",
    "attention",
    "compare",
    "devices",
    "gemm",
    "grouped_gemm",
    "load",
    "run",
]


def __getattr__(name: str) -> Any:
    # Lazy, so that the command line starts without NumPy and pandas.
    if name == "__version__":
        from importlib.metadata import version

        return version("jmbench")
    if name in __all__:
        from jmbench import api

        return getattr(api, name)
    raise AttributeError(f"module 'jmbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
