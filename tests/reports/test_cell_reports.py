"""The results of `conform` and `tiles`, in each kind of report."""

import pytest
from made_up import record, run

from jmbench.reports.compare.comparison import compare_runs
from jmbench.reports.compare.comparison_table import render_comparison
from jmbench.reports.exports import to_junit
from jmbench.reports.html.page import render_page
from jmbench.reports.table import render_table

BF16, FP16 = "bf16,bf16,fp32,fp32 (1..8)x16x16", "fp16,fp16,fp32,fp32 16x16x16"


def cell(name, row=BF16, reason=None, **fields):
    feature = name.partition("/")[0]
    fields = {"op": "conform", "ms": None, "status": "failed" if reason else "passed"} | fields
    terms = {"combinations": [row], "feature": feature, "kernel": feature, "reason": reason}
    return record(case_id=f"cell/{name}", name=name, **terms, **fields)


TONIGHT = run(
    cell("mad/1"),
    cell("mad/2", FP16),
    cell("apply/1", reason="undefined reference to load_8x16"),
    cell("apply/2", reason="undefined reference to load_16x16"),
    cell("apply/3"),
    cell("copy/<1>", FP16, reason="it crashed"),
    day=2,
)


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_the_grid_counts_faults_and_groups_them_by_cause():
    lines = lines_of(render_table([TONIGHT]))
    assert lines[2:5] == [
        "A,B,C,D MxNxK mad apply copy",
        "bf16,bf16,fp32,fp32 8x16x16 ok 2/3",
        "fp16,fp16,fp32,fp32 16x16x16 ok 1/1",
    ]
    causes = [line for line in lines if line.startswith("FAILED")]
    assert causes == [
        "FAILED 2 cells: undefined reference to load_8x16",
        "FAILED 1 cell: it crashed",
    ]


def test_the_page_has_the_grid_and_junit_a_test_for_each_cell():
    page = render_page([TONIGHT])
    assert '<td class="failed">2/3</td>' in page and "copy/&lt;1&gt;" in page
    assert 'id="results"' not in page
    assert 'failures="3" errors="0" skipped="0" tests="6"' in to_junit([TONIGHT])


def test_a_comparison_lists_what_broke_and_what_was_mended():
    same = [each for each in TONIGHT.results if each.name not in ("mad/1", "apply/1")]
    comparison = compare_runs([run(*same, cell("mad/1", reason="no"), cell("apply/1"))], [TONIGHT])
    lines = lines_of(render_comparison(comparison))
    assert lines[:5] == [
        "conform: 2 of 6 cells changed",
        "",
        "cell base verdict",
        "mad/1 failed fixed",
        "apply/1 passed wrong (regression)",
    ]
    assert comparison.exit_status == 1 and lines[-1].startswith("1 regression")


def test_tiles_shows_products_and_transfers():
    timed = {"op": "tile", "ms": 1.0}
    results = run(
        cell("throughput/bf16/8x16x16", tflops=9.0, peak_tflops=10.0, **timed),
        cell("latency/bf16/8x16x16", latency_ns=26.0, **timed),
        cell("load/bf16/8x16/a/row", gbps=500.0, **timed),
        cell("load/bf16/8x16/a/col", op="tile", reason="no"),
    )
    lines = lines_of(render_table([results]))
    assert {"bf16 8x16x16 9.00 90% 26.0", "load bf16 8x16 a 500 failed"} <= set(lines)


@pytest.mark.parametrize(
    ("rate", "doubled"), [("tflops", 20.0), ("gbps", 20.0), ("latency_ns", 5.0)]
)
def test_a_shorter_loop_is_not_a_faster_one(rate, doubled):
    def loop(ms, value):
        return cell("loop", op="tile", ms=ms, **{"tflops": None, "gbps": None, rate: value})

    def verdict(value):
        base, new = run(loop(2.0, 10.0)), run(loop(1.0, value), day=2)
        return compare_runs([base], [new]).outcomes[0].verdict

    assert (verdict(doubled), verdict(10.0)) == ("faster", "unsure")
