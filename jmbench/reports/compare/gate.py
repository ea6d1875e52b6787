"""Which findings of a comparison fail the job."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from jmbench.errors import InputError
from jmbench.problem import require_choice
from jmbench.results import PathLike

CASE_FINDINGS = ("slower", "wrong", "crash", "missing", "downgraded")
CODE_FINDINGS = ("spills", "private", "downgraded", "broken", "missing", "loop", "unfused")
FINDINGS = tuple(dict.fromkeys(CASE_FINDINGS + CODE_FINDINGS))


@dataclass(frozen=True)
class Gate:
    fail_on: Sequence[str] = FINDINGS
    expected: Sequence[str] = ()  # patterns for the cases with a known fault

    def judge(self, findings: Iterable[str], names: Sequence[str]) -> tuple[bool, bool]:
        """Whether the findings are a regression, and whether they are excused as known."""
        counts = any(finding in self.fail_on for finding in findings)
        is_known = counts and any(matches(pattern, names) for pattern in self.expected)
        return counts and not is_known, is_known


def make_gate(fail_on: str | Iterable[str] | None, expect_fail: PathLike | None) -> Gate:
    patterns = () if expect_fail is None else _read_patterns(expect_fail)
    if fail_on is None:
        return Gate(expected=patterns)
    lists = [fail_on] if isinstance(fail_on, str) else fail_on
    findings = ",".join(lists).lower().replace(",", " ").split()
    for finding in findings or [""]:
        require_choice("finding for --fail-on", finding, FINDINGS)
    return Gate(findings, patterns)


def matches(pattern: str, names: Iterable[str]) -> bool:
    pattern = pattern.lower()
    return any(pattern == name or fnmatchcase(name, pattern) for name in map(str.lower, names))


def _read_patterns(path: PathLike) -> list[str]:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())
    return [line for line in lines if line]
