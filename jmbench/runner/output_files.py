"""Makes sure that a run can write its files, and loses nothing by writing them."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import signal
from collections.abc import Iterator
from pathlib import Path

from jmbench.errors import InputError
from jmbench.record import ONLY_LISTED, Record, Run
from jmbench.results import TAIL, dumps, is_stream, record_line
from jmbench.runner.options import Options

STANDARD_OUTPUT = "-"


def files_among(*paths: str | None) -> list[str]:
    return [p for p in paths if p is not None and p != STANDARD_OUTPUT and not is_stream(p)]


def require_safe_outputs(options: Options) -> None:
    """Found out now, not after an hour of measuring."""
    inputs = [*options.problems, options.kernel_file]
    for option, others in (("json", inputs), ("csv", [*inputs, options.resume, options.json])):
        for path in files_among(getattr(options, option)):
            if os.path.realpath(path) in map(os.path.realpath, files_among(*others)):
                raise InputError(f"--{option} would overwrite {path}, which this run also uses")
            with _writing(path):
                _require_writable(Path(path))
                if options.list and not _holds_no_results(Path(path)):
                    raise InputError(
                        f"--list would overwrite {path}; remove it, or choose another name"
                    )


@contextlib.contextmanager
def claim(path: str) -> Iterator[Path]:
    """Keeps other runs from writing to a file. Gives a hidden folder beside it, for that long."""
    target = Path(os.path.realpath(path))
    digest = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]
    folder = target.with_name(f".jmbench-{digest}")
    with _writing(path):
        folder.mkdir(exist_ok=True)  # a run that was killed leaves it, but not its lock
        lock = (folder / "lock").open("w")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another run is writing to {path}") from None
        except OSError:
            pass  # some clusters' file systems have no locks
        if not os.fstat(lock.fileno()).st_nlink:  # its last holder has only just removed it
            raise InputError(f"another run is writing to {path}")
        try:
            yield folder
        finally:
            lock.close()  # NFS cannot remove the folder of an open file
            shutil.rmtree(folder, ignore_errors=True)


class Checkpoint:
    """A result file that is whole at every moment, and costs the same for each record.

    Two hidden copies take turns. The one that is out of sight is appended to, and then replaces
    the file as a hard link.
    """

    def __init__(self, run: Run, path: str, folder: Path) -> None:
        self._path, self._link = path, folder / "link"
        self._copies = [folder / "even", folder / "odd"]
        self._separator = ",\n" if run.results else ""
        self._lacking = ""  # from the next copy
        text = dumps(run)
        with _writing(path):
            for copy in self._copies:
                copy.unlink(missing_ok=True)  # after a kill, one of them is the file itself
                copy.write_text(text)
                with contextlib.suppress(OSError):
                    shutil.copymode(path, copy)
            self._sees_readers = _is_unshared(self._copies[0])
        self._append("")

    def add(self, record: Record) -> None:
        self._append(self._separator + record_line(record))
        self._separator = ",\n"

    def _append(self, text: str) -> None:
        self._copies.reverse()
        with _writing(self._path):
            self._link.unlink(missing_ok=True)
            if self._sees_readers and not _is_unshared(self._copies[0]):
                # A slow reader still has it from when it was the file, and keeps it as it was.
                shutil.copy(self._copies[0], self._link)
                self._link.replace(self._copies[0])
            with self._copies[0].open("r+b") as file:
                file.seek(-len(TAIL), os.SEEK_END)
                file.write((self._lacking + text + TAIL).encode())
                file.flush()
                os.fsync(file.fileno())
            try:
                self._link.hardlink_to(self._copies[0])
            except OSError:  # this file system has no hard links
                shutil.copy(self._copies[0], self._link)
            self._link.replace(os.path.realpath(self._path))
        self._lacking = text


def _is_unshared(path: Path) -> bool:
    """Linux grants a write lease only on a file that nobody else has open."""
    with path.open("r+b") as file:
        try:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # harmless, should the lease break
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        except OSError:
            return False
    return True


@contextlib.contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _require_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")


def _holds_no_results(path: Path) -> bool:
    content = path.read_bytes() if path.exists() else b""
    return not content or ONLY_LISTED.encode() in content
