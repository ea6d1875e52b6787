"""Picks, from the output of a worker that was lost, the lines that say why."""

import os
from typing import IO

READ_BYTES = 1 << 20  # many times the longest stack that faulthandler prints
MOST_LINES = 12
LONGEST_LINE = 2000
# How the lines of faulthandler's report begin. Python's stack says nothing about a kernel.
REPORT_HEAD = "Fatal Python error:"
REPORT_NOISE = ("Extension modules:", "Stack (most recent call first):", '  File "')


def last_words(output: IO[bytes]) -> list[str]:
    """The last few whole lines, and the head of the crash report however much came after it."""
    start = max(output.seek(0, os.SEEK_END) - READ_BYTES, 0)
    output.seek(start)
    lines = output.read().decode(errors="replace").splitlines()
    if start:
        del lines[0]  # it began before `start`
    lines = [line for line in lines if line.strip() and not line.startswith(REPORT_NOISE)]
    earlier, last = lines[:-MOST_LINES], lines[-MOST_LINES:]
    heads = [line for line in earlier if REPORT_HEAD in line]
    return [line[:LONGEST_LINE] for line in heads[-1:] + last]
