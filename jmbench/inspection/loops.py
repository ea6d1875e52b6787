"""Finds a kernel's main loop in its assembly, whatever the instruction set."""

import collections
import re
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Syntax:
    """Patterns for one line. Each but `matrix` has a group: the opcode, or the label."""

    instruction: str
    label: str
    jump: str
    matrix: str


@dataclass(frozen=True)
class Listing:
    text: str
    syntax: Syntax

    @property
    def opcodes(self) -> collections.Counter[str]:
        found = (re.match(self.syntax.instruction, line) for line in self.text.splitlines())
        return collections.Counter(match[1] for match in found if match)

    @property
    def matrix_instructions(self) -> int:
        return self.count(self.syntax.matrix)

    def count(self, pattern: str) -> int:
        return sum(1 for line in self.text.splitlines() if re.search(pattern, line))

    @property
    def loops(self) -> list["Listing"]:
        """From each label to the last jump back to it, in the order in which they begin."""
        lines = self.text.splitlines()
        labels: dict[str, int] = {}
        ends: dict[int, int] = {}
        for number, line in enumerate(lines):
            if label := re.match(self.syntax.label, line):
                labels[label[1]] = number
            jump = re.search(self.syntax.jump, line)
            if jump and jump[1] in labels:
                ends[labels[jump[1]]] = number
        spans = sorted(ends.items())
        return [Listing("\n".join(lines[start : end + 1]), self.syntax) for start, end in spans]

    @property
    def main_loop(self) -> "Listing | None":
        """Of the innermost loops that multiply, the one with the most matrix instructions."""
        loops = [loop for loop in self.loops if loop.matrix_instructions]
        innermost = (
            loop
            for loop in loops
            if not any(other.text != loop.text and other.text in loop.text for other in loops)
        )
        return max(
            innermost, key=lambda loop: (loop.matrix_instructions, -len(loop.text)), default=None
        )
