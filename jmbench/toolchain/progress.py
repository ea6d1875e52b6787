"""Shows on standard error that a long step is still going. It runs before rich is installed.

As a program it runs pip, whose output is shown only if it fails: progress.py TITLE COMMAND...
"""

import contextlib
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence

REDRAW_S, LOG_S = 1.0, 10.0
ERASE_LINE = "\r\x1b[K"
# Lines from `pip --verbose`, and what each says is going on.
STAGES = {
    r"\s*\*\*\* Configuring": "configuring",
    r"\s*\*\*\* Building": "compiling",
    r"\s*\[(\d+)/(\d+)\] (?!Re-)": r"compiling, \1 of \2 steps done",
    r"Collecting ": "fetching packages",
    r"Installing collected": "installing packages",
}


@contextlib.contextmanager
def ticking(text: Callable[[], str]) -> Iterator[None]:
    """A terminal gets one line that is drawn again, and a log a new one now and then."""
    in_place, start, done = sys.stderr.isatty(), time.monotonic(), threading.Event()

    def tick() -> None:
        while not done.wait(REDRAW_S if in_place else LOG_S):
            line = f"jmbench: {text()} ({time.monotonic() - start:.0f} s)"
            # The cursor goes back, so that any other message takes this one's place.
            _write(f"{ERASE_LINE}{line}\r" if in_place else f"{line}\n")
        if in_place:
            _write(ERASE_LINE)

    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()


def run_pip(title: str, command: Sequence[str]) -> int:
    _write(f"jmbench: {title}\n")
    stage, lines = title, []
    with (
        ticking(lambda: stage),
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
        ) as pip,
    ):
        for line in pip.stdout or ():
            lines.append(line)
            for pattern, meaning in STAGES.items():
                if found := re.match(pattern, line):
                    stage = found.expand(meaning)
    if pip.returncode:
        _write("".join(lines))
    return pip.returncode


def _write(text: str) -> None:
    with contextlib.suppress(OSError):
        print(text, end="", file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        sys.exit(run_pip(sys.argv[1], sys.argv[2:]))
    except KeyboardInterrupt:
        sys.exit("jmbench: interrupted")
