"""The worker process: takes jobs from its parent, and says what it is about to do.

It sends ("calling", (callee, compiles)), ("alive", None) while it is in no such call,
("finished", (index, record)) and ("idle", None).
Under `--against` it also sends ("hand_over", wants_more), and waits for the answer.
"""

import contextlib
import faulthandler
import os
import pkgutil
import sys
import threading
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection

from jmbench.kernels.isolation import bind_to_parent
from jmbench.record import Record

HEARTBEAT_S = 0.25


class Reporter:
    def __init__(self, parent: Connection) -> None:
        self._parent, self._lock = parent, threading.Lock()
        self._in_case = False
        self.has_job = False
        threading.Thread(target=self._beat, daemon=True).start()

    @contextlib.contextmanager
    def calling(self, callee: int | str, compiles: bool = False) -> Iterator[None]:
        with self._lock:  # or a heartbeat could follow this, and hide a hang
            self._in_case = True
            self._parent.send(("calling", (callee, compiles)))
        try:
            yield
        finally:
            self._in_case = False
        self.send("alive")

    def finished(self, index: int, record: Record) -> None:
        self.send("finished", (index, record))

    def hand_over(self, wants_more: bool) -> bool:
        self.send("hand_over", wants_more)
        return bool(self._parent.recv())

    def send(self, kind: str, content: object = None) -> None:
        with self._lock:
            self._parent.send((kind, content))

    def _beat(self) -> None:
        # Making data and references may be slow, but it is no case's hang.
        while True:
            time.sleep(HEARTBEAT_S)
            with self._lock:
                if self.has_job and not self._in_case:
                    self._parent.send(("alive", None))


def main(descriptor: int, parent_pid: int) -> None:
    bind_to_parent(parent_pid)
    faulthandler.enable(all_threads=False)
    parent = Connection(descriptor)
    reporter = Reporter(parent)
    reporter.has_job = True  # reading the first one imports much
    while job := parent.recv():
        reporter.has_job = True
        pkgutil.resolve_name(job.RUNNER)(job, reporter).run()
        reporter.has_job = False
        reporter.send("idle")


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]), int(sys.argv[2]))
    except Exception as error:
        # Leave at once: a driver that has just failed may hang in its exit handlers.
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
        os._exit(1)
