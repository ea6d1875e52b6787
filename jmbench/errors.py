"""The errors a user can cause or mend. Each carries the command line's exit status."""

import difflib
from collections.abc import Iterable


class JmbenchError(Exception):
    """Shown as one line, with no traceback."""

    exit_status = 1


class InputError(JmbenchError, ValueError):
    """Bad options or a bad file."""

    exit_status = 2


class UnavailableError(JmbenchError, RuntimeError):
    """Nothing could run: no such device, no kernel for it, or not enough memory."""

    exit_status = 3


class UnsupportedError(UnavailableError):
    """One kernel or peer cannot run one problem. In a run, that case is skipped."""


class RuleViolationError(JmbenchError):
    """An emulated kernel did what the real hardware forbids."""


def suggestion(name: object, choices: Iterable[str]) -> str:
    """Follows a name that is not known. Empty unless one of the choices is much like it."""
    close = difflib.get_close_matches(str(name)[:100].lower(), list(choices), n=1, cutoff=0.65)
    return f" (did you mean {close[0]}?)" if close else ""
