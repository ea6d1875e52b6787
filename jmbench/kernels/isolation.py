"""Keeps the host code of a user's kernel, and its compiler, from harming or outliving a run."""

import ctypes
import faulthandler
import multiprocessing
import os
import resource
import signal
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar, cast

PR_SET_PDEATHSIG = 1

Value = TypeVar("Value")


class NoAnswerError(Exception):
    """An isolated call raised an exception, crashed or hung."""


def bind_to_parent(parent_pid: int) -> None:
    """This process then ends when its parent does, and leaves no core file."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent_pid:
        os._exit(1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


def call_isolated(function: Callable[[], Value], seconds: float) -> Value:
    """Calls it in a fork, which takes milliseconds. It must not use a device."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    parent_pid = os.getpid()
    if not (child := os.fork()):
        try:
            bind_to_parent(parent_pid)
            faulthandler.disable()
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            theirs.send((function(), None))
        except Exception as error:
            theirs.send((None, str(error)))
        finally:
            os._exit(0)
    theirs.close()
    try:
        answer = ours.recv() if ours.poll(seconds) else (None, "it hangs")
    except EOFError:
        answer = (None, "it crashes")
    finally:
        ours.close()
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    value, failure = answer
    if failure is not None:
        raise NoAnswerError(failure)
    return cast(Value, value)


def run_compiler(command: Sequence[str], scratch: Path) -> subprocess.CompletedProcess[str]:
    """A compiler starts programs of its own. They all end with this call, or with this process."""
    # The guard leads their process group, and kills it once nobody holds its input open.
    guard = ["/bin/sh", "-c", "read _; kill -KILL 0"]
    with subprocess.Popen(guard, stdin=subprocess.PIPE, process_group=0) as leader:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=os.environ | {"TMPDIR": str(scratch)},
            process_group=leader.pid,
        )
