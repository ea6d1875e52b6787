#!/usr/bin/env python3
"""Shows how far `jmbench compare` can be trusted on this machine.

Runs of one problem alternate with runs that do a quarter more work. Each of the first kind is the
base for the next of either kind. Runs that FOLDER already holds are not made again.

  scripts/try_compare.py FOLDER
"""

import sys
from collections import Counter
from pathlib import Path
from statistics import geometric_mean

import jmbench

TRIALS = 20
BATCHES = (4, 5)


def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    runs = []
    for number in range(2 * TRIALS + 1):
        path, batch = folder / f"{number:02}.json", BATCHES[number % 2]
        if not path.exists():
            terms = {"repeat": 5, "min_time": 0.5, "no_peak": True, "no_tuned": True}
            jmbench.run(shape="256x256x512", batch=batch, **terms, json=str(path))
        # Under one name, the extra work is a slow-down.
        runs.append(jmbench.load(path).assign(case_id="trial", batch=BATCHES[0]))

    for relative_to, title in ((None, "by default"), ("none", "without the yardstick")):
        for kind, others in (("reruns", runs[2::2]), ("slow-downs", runs[1::2])):
            pairs = zip(runs[:-1:2], others, strict=True)
            rows = [jmbench.compare(*pair, relative_to=relative_to).iloc[0] for pair in pairs]
            verdicts = dict(Counter(row.verdict for row in rows))
            ratio = geometric_mean(row.ratio for row in rows)
            print(f"{kind}, {title}: {verdicts}, mean ratio {ratio:.3f}")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
