#!/usr/bin/env python3
"""Shows how far the verdicts of `compare` and `--against` can be trusted on this machine.

  same    --against the same build
  extra   --against the same build, with a tenth more work on this side
  busy    a run with a busy loop on one core, compared with an earlier, quiet run of one build

The outcomes go to FOLDER/compare-trials.csv. Runs that FOLDER already holds are not made again.
"""

import argparse
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

import jmbench

JMBENCH = [sys.executable, "-m", "jmbench"]
TERMS = ["--device", "cpu", "--no-tuned", "--no-peak", "--min-time", "0.15"]
DEFAULT_KERNEL = ["--size", "256"]
EXTRA_WORK = Path(os.path.relpath(Path(__file__).with_name("extra_work.cpp")))
REPEATED_KERNEL = ["--kernel-file", str(EXTRA_WORK), "--size", "64", "--epilogue", "none"]
TRIALS_PER_BASE = 4
COLUMNS = ["base_ms", "new_ms", "ratio", "ratio_low", "ratio_high", "verdict", "reason"]


def run(path: Path, *options: str, **variables: str) -> Path:
    """Keeps how long the run took beside it, which also shows that it was finished."""
    if not (stamp := path.with_suffix(".seconds")).exists():
        start, command = time.monotonic(), [*JMBENCH, *TERMS, *options, "--json", str(path)]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        if done.returncode not in (0, 1):
            sys.exit(done.stderr)
        stamp.write_text(f"{time.monotonic() - start:.1f}")
    return path


def same(path: Path) -> pd.DataFrame:
    return jmbench.compare(run(path, *DEFAULT_KERNEL, "--against", shlex.join(JMBENCH)))


def extra(path: Path) -> pd.DataFrame:
    other = shlex.join(["env", "-u", "EXTRA_WORK", *JMBENCH])
    return jmbench.compare(run(path, *REPEATED_KERNEL, "--against", other, EXTRA_WORK="1"))


def busy(path: Path) -> pd.DataFrame:
    options = (*DEFAULT_KERNEL, "--repeat", "5")
    trial = int(path.stem.rpartition("-")[2])
    base = run(path.with_name(f"quiet-{(trial - 1) // TRIALS_PER_BASE}.json"), *options)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as loop:
        try:
            os.sched_setaffinity(loop.pid, {max(os.sched_getaffinity(0))})
            return jmbench.compare(base, run(path, *options))
        finally:
            loop.kill()


KINDS = {"same": same, "extra": extra, "busy": busy}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--trials", type=int, default=20, help="of each kind; default 20")
    parser.add_argument("--only", choices=KINDS)
    arguments = parser.parse_args()
    if arguments.trials < 1:
        parser.error("--trials must be at least 1")
    arguments.folder.mkdir(exist_ok=True)

    rows = []
    for kind in [arguments.only] if arguments.only else KINDS:
        for trial in range(1, arguments.trials + 1):
            path = arguments.folder / f"{kind}-{trial:02}.json"
            outcome = KINDS[kind](path).iloc[0][COLUMNS].to_dict()
            seconds = float(path.with_suffix(".seconds").read_text())
            rows.append({"kind": kind, "trial": trial, "seconds": seconds, **outcome})
            print(kind, trial, outcome["verdict"], f"{outcome['ratio']:.3f}", file=sys.stderr)
    frame = pd.DataFrame(rows)
    frame.to_csv(arguments.folder / "compare-trials.csv", index=False, float_format="%.4g")
    print(pd.crosstab(frame["kind"], frame["verdict"]))
    print(frame.groupby("kind")[["ratio", "seconds"]].agg(["min", "median", "max"]))


if __name__ == "__main__":
    main()
