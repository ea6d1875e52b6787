"""The two ends of the line between two jmbenches that take turns.

Messages are lines of JSON on the other's standard input and output, which any wrapper passes on.
"""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
from typing import Any

from jmbench.backends import cpu_threads
from jmbench.errors import InputError, UnavailableError
from jmbench.results import strict_json

PROTOCOL = 1
MARK = b"jmbench-turns "  # a wrapper may print lines of its own
HELLO_S = 15.0
GRACE_S = 2.0
LONGEST_LINE, LONGEST_QUOTE = 1 << 28, 200
# Loading the runtime sets these for this side. The other must start as if from the user's shell.
RUNTIME_VARIABLES = (
    "OCL_ICD_FILENAMES",
    "CL_CONFIG_CPU_FORCE_LOCAL_MEM_SIZE",
    *cpu_threads.VARIABLES,
)
_users_values = {name: os.environ[name] for name in RUNTIME_VARIABLES if name in os.environ}


class OtherJmbench:
    """The leader's end."""

    def __init__(self, command: str, timeout_s: float) -> None:
        self._name = f"--against {command!r}"
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        variables = {k: v for k, v in os.environ.items() if k not in RUNTIME_VARIABLES}
        try:
            words = [os.path.expanduser(word) for word in shlex.split(command)]  # noqa: PTH111
            self._process = subprocess.Popen(
                [*words, "take-turns"],
                env=variables | _users_values,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                process_group=0,  # not a session, which the scheduler would give a share of its own
            )
        except (OSError, ValueError) as error:
            self._errors.close()
            cause = getattr(error, "strerror", error)
            raise InputError(f"{self._name} cannot be started: {cause}") from error
        watchdog = threading.Timer(min(HELLO_S, timeout_s), self._kill)
        watchdog.start()
        try:
            if (hello := self._read()) != ("hello", PROTOCOL):
                cause = "it speaks another protocol" if hello else self._last_words()
                raise InputError(f"{self._name} is not a jmbench, or is too old for this: {cause}")
        except BaseException:
            self._kill()
            self.close()
            raise
        finally:
            watchdog.cancel()

    def send(self, kind: str, content: Any) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # the next `receive` says what became of it
            self._process.stdin.write(_line(kind, content))
            self._process.stdin.flush()

    def receive(self) -> tuple[str, Any]:
        """It needs no time limit: the other side holds its own workers to --timeout."""
        message = self._read()
        if message is None:
            raise UnavailableError(f"{self._name} ended early: {self._last_words()}")
        if message[0] == "error":
            raise UnavailableError(f"{self._name} cannot run this: {message[1]}")
        return message

    def close(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=GRACE_S)  # hanging up ends it
        self._kill()
        self._errors.close()

    def _read(self) -> tuple[str, Any] | None:
        assert self._process.stdout
        while line := self._process.stdout.readline(LONGEST_LINE):
            if message := _parse(line):
                return message
        return None

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def _last_words(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE_S)
        self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 4096))
        lines = self._errors.read().decode(errors="replace").strip().splitlines()
        return f"it said {lines[-1][:LONGEST_QUOTE]!r}" if lines else "it gave no answer"


class Leader:
    """The other side's end."""

    def __init__(self) -> None:
        # What a driver prints must not land in the middle of a message.
        self._output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        self.send("hello", PROTOCOL)

    def send(self, kind: str, content: Any) -> None:
        try:
            self._output.write(_line(kind, content))
            self._output.flush()
        except BrokenPipeError:
            sys.exit()

    def receive(self) -> Any:
        """Ends the process once the leader has hung up."""
        message = _parse(sys.stdin.buffer.readline())
        return message[1] if message else sys.exit()


def _line(kind: str, content: Any) -> bytes:
    return MARK + strict_json([kind, content]).encode() + b"\n"


def _parse(line: bytes) -> tuple[str, Any] | None:
    try:
        kind, content = json.loads(line.partition(MARK)[2])
    except (ValueError, TypeError):
        return None
    return kind, content
