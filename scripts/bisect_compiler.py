#!/usr/bin/env python3
"""A step of `git bisect run` in a compiler's checkout.

It builds the compiler, builds jmbench with it, and runs the cases that follow `--`:

  git bisect run ~/jmbench/scripts/bisect_compiler.py --fault wrong \\
      --build 'ninja -C build sycl-toolchain' --cxx build/bin/clang++ -- --size 512 --kernel all

Exit status: 0 good, 1 bad, 125 this commit cannot be judged, 128 the options are wrong.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

GOOD, BAD, SKIP, ABORT = 0, 1, 125, 128
BAD_OPTIONS = 2  # jmbench's own status
STATUSES = {"wrong": {"failed"}, "crash": {"crashed", "timeout"}, "slower": set()}
FAULTS = STATUSES["wrong"] | STATUSES["crash"]


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse's status of 2 would mark the commit as bad.
        self.exit(ABORT, f"{self.prog}: {message}\n")


def parse_arguments() -> argparse.Namespace:
    parser = Parser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--fault", required=True, choices=STATUSES, help="what makes a commit bad")
    parser.add_argument("--build", required=True, help="a shell command that builds the compiler")
    parser.add_argument("--cxx", required=True, type=Path, help="the compiler that it builds")
    base = parser.add_mutually_exclusive_group()
    base.add_argument("--against", help="for slower: a jmbench built with a good commit")
    base.add_argument("--baseline", type=Path, help="for slower: results of a good commit")
    parser.add_argument("--threshold", default="0.05", help="for slower: as in jmbench compare")
    checkout = Path(__file__).resolve().parent.parent
    parser.add_argument("--checkout", type=Path, default=checkout, help="of jmbench")
    parser.add_argument("cases", nargs="*", help="options of jmbench run")
    arguments = parser.parse_args()
    has_base = arguments.against or (arguments.baseline and arguments.baseline.exists())
    if arguments.fault == "slower" and not has_base:
        parser.error("--fault slower needs an --against command or a --baseline file")
    return arguments


def judge(arguments: argparse.Namespace, results: Path) -> int:
    with_compiler = os.environ | {"CXX": str(arguments.cxx.absolute())}
    if (
        subprocess.run(arguments.build, shell=True).returncode
        or subprocess.run(["make", "-C", arguments.checkout, "build"], env=with_compiler).returncode
    ):
        return SKIP

    jmbench = arguments.checkout / ".venv/bin/jmbench"
    timing = ["--against", arguments.against] if arguments.against else ["--repeat", "5"]
    terms = timing if arguments.fault == "slower" else ["--check-only"]
    run = subprocess.run([jmbench, "--no-tuned", *terms, *arguments.cases, "--json", results])
    if run.returncode == BAD_OPTIONS:
        return ABORT
    rows = json.loads(results.read_text())["results"] if results.exists() else []
    statuses = {row["status"] for row in rows}
    if statuses & STATUSES[arguments.fault] or (arguments.fault == "crash" and run.returncode < 0):
        return BAD
    if run.returncode not in (GOOD, BAD) or not rows or statuses & FAULTS:
        return SKIP  # another fault, which may hide the one we are after
    if arguments.fault != "slower":
        return GOOD
    if arguments.against and not any((row["base"] or {}).get("samples_ms") for row in rows):
        return ABORT  # the good build timed nothing, so no commit can be judged
    sides = [results] if arguments.against else [arguments.baseline, results]
    gate = ["--fail-on", "slower", "--threshold", arguments.threshold]
    verdict = subprocess.run([jmbench, "compare", *sides, *gate]).returncode
    return verdict if verdict in (GOOD, BAD) else ABORT


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(judge(parse_arguments(), Path(folder) / "run.json"))
