"""Whatever a file holds, it is either refused when loaded or good for every report."""

import json
import random

import pytest
from made_up import peer, record, run

from jmbench.errors import InputError
from jmbench.reports.compare.comparison import compare_runs
from jmbench.reports.compare.comparison_table import comparison_json, render_comparison
from jmbench.reports.exports import FORMATS
from jmbench.reports.frame import to_csv, to_frame
from jmbench.reports.html.page import render_page
from jmbench.reports.table import render_table
from jmbench.results import dumps, parse_run

ODD_VALUES = [
    None,
    0,
    -1,
    2**63,
    1e-320,
    1e-20,
    1e308,
    "",
    "\ud800",
    [],
    [0],
    [1e308],
    [[0, 1e308]],
    {},
    [{}],
]
PEAKS = {"peak_tflops": 2.0, "peak_gbps": 50.0}
BASE = run(record([1.0, 1.1], **PEAKS), record(2, size=64), peer([2.0, 2.1], **PEAKS))


@pytest.mark.parametrize("seed", range(20))
def test_odd_values_break_no_report(seed):
    rng = random.Random(seed)
    document = json.loads(dumps(run(*BASE.results, day=2)))
    for _ in range(400):
        fields = rng.choice([document["environment"], *document["results"]])
        name = rng.choice(list(fields))
        kept, fields[name] = fields[name], rng.choice(ODD_VALUES)
        try:
            parse_run(document, "odd.json")
        except InputError:
            fields[name] = kept
    runs = [BASE, parse_run(document, "odd.json")]
    comparison = compare_runs(runs[:1], runs[1:], allow_different_devices=True)
    assert len(json.loads(comparison_json(comparison))["cases"]) >= 3
    assert len(to_frame(runs)) == 6
    outputs = [render(runs) for render in (render_table, render_page, to_csv, *FORMATS.values())]
    for text in (*outputs, render_comparison(comparison)):
        assert text.replace("\n", "").isprintable()
