"""benchdnn's batch files: a stream of words, in which an option holds until --reset."""

import itertools
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from jmbench.errors import InputError
from jmbench.problem_files import benchdnn_matmul, benchdnn_sdpa
from jmbench.problem_files.request import Request
from jmbench.problem_files.source import MAX_BYTES, Source, quoted

MAX_DEPTH = 32
MAX_INCLUDES = 10_000
MAX_OPTIONS = 100
MAX_COMBINATIONS = 100_000
DRIVERS = {"--matmul": benchdnn_matmul, "--sdpa": benchdnn_sdpa}
OTHER_DRIVERS = re.compile(
    "--(self|conv|deconv|ip|shuffle|reorder|[bgl]norm|rnn|softmax|pool|prelu|sum|eltwise|concat"
    "|lrn|binary|resampling|reduction|zeropad|brgemm|graph)"
)
# These say how benchdnn runs or reports a case, and not what is computed.
IGNORED = re.compile(
    "engine|mode|mode-modifier|verbose|summary|canonical|perf-template|start|mem-check"
    "|check-ref-impl|fast-ref|fast-ref-gpu|(global-)?(skip-)?impl|allow-enum-tags-only"
    "|(max-ms|fix-times|repeats)-per-prb|cold-cache|cpu-isa-hints|ctx-(init|exe)|memory-kind"
    "|stream-kind|num-streams|execution-mode|runtime-dims-masks|attr-(scratchpad|deterministic)"
)


def recognises(source: Source) -> bool:
    start = re.compile(r"--[a-z]|[0-9]+x[0-9x]+:", re.IGNORECASE)
    return any(start.match(words[0]) for _, words in source.words())


def read(source: Source) -> Iterator[Request]:
    return _Reader().read([source])


class _Reader:
    """An included file shares its options with the one that includes it, in both directions."""

    def __init__(self) -> None:
        self._driver = "--matmul"
        self._options: dict[str, list[str]] = {}
        self._match = re.compile("")
        self._folders: dict[Path, None] = {Path(): None}
        self._includes = self._bytes = 0

    def read(self, chain: list[Source]) -> Iterator[Request]:
        source = chain[-1]
        self._folders[source.path.parent] = None
        for number, word in _joined_words(source):
            included = None
            with source.at(number):
                if word.lower() in DRIVERS or OTHER_DRIVERS.fullmatch(word.lower()):
                    self._choose(word.lower(), source)
                elif self._driver not in DRIVERS:
                    pass
                elif word.lower().startswith("--match="):
                    self._match = _basic_regex(word.partition("=")[2].strip('"'))
                elif word.lower().startswith("--batch="):
                    included = self._include(word.partition("=")[2].strip('"'), chain)
                elif word.startswith("-"):
                    self._set(word.lower())
                else:
                    yield from self._requests(word)
            if included:
                yield from self.read([*chain, included])

    def _choose(self, driver: str, source: Source) -> None:
        if driver != self._driver:
            self._set("--reset")
        if driver not in DRIVERS:
            warnings.warn(f"{source.path}: ignoring benchdnn's {driver} problems", stacklevel=1)
        self._driver = driver

    def _requests(self, problem: str) -> Iterator[Request]:
        for count, values in enumerate(itertools.product(*self._options.values())):
            if count > MAX_COMBINATIONS:  # --match may keep them all from being counted as cases
                raise InputError(f"its options multiply out to over {MAX_COMBINATIONS:,} cases")
            options = dict(zip(self._options, values, strict=True))
            line = " ".join([*(f"--{x}={value}" for x, value in options.items() if value), problem])
            request = DRIVERS[self._driver].request(problem, options)
            if self._match.search(line):
                yield request

    def _set(self, word: str) -> None:
        name, equals, value = word.removeprefix("--").partition("=")
        name = name.replace("_", "-")  # benchdnn has had both --bia_dt and --bia-dt
        if word == "--reset":
            self._options, self._match = {}, re.compile("")
        elif IGNORED.fullmatch(name) or re.fullmatch(r"-v[0-9]+", word):
            pass
        elif equals and re.fullmatch(r"[a-z][a-z0-9-]{0,40}", name):
            values = value.strip('"').split(",")
            pattern, wording = DRIVERS[self._driver].FORMS.get(name, (".*", ""))
            if wrong := [each for each in values if not re.fullmatch(pattern, each)]:
                raise InputError(f"--{name} takes {wording}, not {quoted(wrong[0])}")
            self._options[name] = values
            if len(self._options) > MAX_OPTIONS:
                raise InputError(f"more than {MAX_OPTIONS} options are set")
        else:
            raise InputError(f"{quoted(word)} is not an option of benchdnn's {self._driver} driver")

    def _include(self, name: str, chain: list[Source]) -> Source:
        """As benchdnn does, it looks in the working folder and beside each file read so far."""
        paths = (folder / name for folder in self._folders)
        if not (path := next(filter(os.path.isfile, paths), None)):
            raise InputError(f"there is no file {quoted(name)} here or beside {chain[-1].path}")
        if any(os.path.realpath(path) == os.path.realpath(each.path) for each in chain):
            loop = " -> ".join(each.name for each in (*(each.path for each in chain), path))
            raise InputError(f"the includes form a loop: {loop}")
        included = Source.load(path)
        self._includes, self._bytes = self._includes + 1, self._bytes + included.size
        if len(chain) > MAX_DEPTH or self._includes > MAX_INCLUDES or self._bytes > MAX_BYTES:
            raise InputError(
                f"includes may be {MAX_DEPTH} deep, and come to {MAX_INCLUDES:,} files "
                f"and {MAX_BYTES >> 20} MiB in all"
            )
        return included


def _basic_regex(pattern: str) -> re.Pattern[str]:
    """In POSIX's basic syntax, a backslash makes these characters special, and not plain."""

    def swapped(found: re.Match[str]) -> str:
        return found[1] or (f"\\{found[2]}" if found[2] else found[0])

    try:
        return re.compile(re.sub(r"\\([+?|(){}])|([+?|(){}])|\\.", swapped, pattern))
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"--match={quoted(pattern)} is no regular expression: {error}") from error


def _joined_words(source: Source) -> Iterator[tuple[int, str]]:
    """A word that ends in a backslash goes on in the next. So does a list, before a lone one."""
    start, parts, goes_on = 0, [""], False
    for number, words in source.words():
        for word in words:
            if word == "\\":
                goes_on = goes_on or parts[-1].endswith((",", "+", ":"))
                continue
            if not goes_on:
                if start:
                    yield start, "".join(parts)
                start, parts = number, []
            parts.append(word.removesuffix("\\"))
            goes_on = word.endswith("\\")
    if start:
        yield start, "".join(parts)
