import csv
import io
import re

import pytest
from made_up import AWKWARD_NAMES, peer, record, run
from markdown_it import MarkdownIt

from jmbench.reports.frame import from_frame, to_csv, to_frame
from jmbench.reports.table import render_table
from jmbench.reports.text import printable


def titles(text):
    return re.split(r"\s{2,}", text.splitlines()[2].strip())


def test_what_all_rows_share_is_said_once():
    fields = {
        "tile": "16x16x32",
        "max_abs_error": 1e-5,
        "peak_fraction": 0.6,
        "bound_by": "compute",
    }
    text = render_table([run(record(2, kernel="amx_bf16_packed", **fields), record(4, **fields))])
    assert text.startswith("512x512x512, joint_matrix, Xeon, gemm, bf16->fp32,")
    assert text.splitlines()[3].split() == [
        *("amx_bf16_packed", "16x16x32", "2.000", "±1.0%", "0.134", "60%", "compute", "1.0e-05"),
        "passed",
    ]
    assert max(map(len, text.splitlines())) <= 110


def test_what_tells_rows_apart_gets_a_column():
    records = (record(), record(layout="nt", size=64), record(cache="cold"), record(blocking="2x2"))
    assert titles(render_table([run(*records)]))[:5] == [
        "shape",
        "layout",
        "cache",
        "kernel",
        "blocking",
    ]


def test_shards_read_as_one_run_and_reruns_do_not():
    first = run(record(size=64))
    assert titles(render_table([first, run(record(), day=2)]))[0] == "shape"
    assert titles(render_table([first, run(record(size=64), day=2)]))[0] == "run"


def test_footnotes_explain_faults_skips_and_lesser_engines():
    text = render_table(
        [
            run(
                record(
                    None, status="crashed", reason="SIGSEGV\nlast words", reproduce="jmbench -x"
                ),
                *(peer(None, size=size, status="skipped", reason="install it") for size in (1, 2)),
                record(kernel="avx", engine="simd", noisy=True, tuned=True, note="fp32 inputs"),
                record(kernel="pvc", engine="emulated"),
            )
        ]
    )
    assert text.endswith(
        "CRASHED 512x512x512 amx: SIGSEGV\n  | last words\n  reproduce: jmbench -x"
    )
    assert text.count("install it") == 1
    for words in ("avx*", "~1.000", "not on matrix hardware", "no speed", "fp32 inputs"):
        assert words in text


def test_the_geometric_mean_takes_our_best_real_kernel():
    first = (
        record(1),
        record(3, kernel="slow"),
        record(0.1, kernel="e", engine="emulated"),
        peer(8),
    )
    text = render_table([run(*first, record(2, size=64), peer(1, size=64))])
    said = "joint_matrix kernel has 2.00x the speed of torch (geometric mean of 2 problems; lowest"
    assert f"{said} 0.50x)" in " ".join(text.split())


@pytest.mark.parametrize("name", [*AWKWARD_NAMES, "[a](b) ![c](d) `e` _f_ &amp; \\"])
def test_a_name_stays_text(name):
    fault = record(None, size=8, status="failed", reason=name, reproduce=f"`{name}`")
    runs = [run(record(name=name), fault)]
    terminal = render_table(runs)
    assert printable(name) in terminal
    assert terminal.replace("\n", "").isprintable()
    tokens = MarkdownIt().enable("table").parse(render_table(runs, "markdown"))
    inline = [child for token in tokens for child in token.children or []]
    assert printable(name) in [child.content for child in inline if child.type == "text"]
    markup = {child.content for child in inline if child.type != "text"}
    assert markup == {"<br>", printable(f"`{name}`")}


@pytest.mark.parametrize(
    ("name", "cell"),
    [("=1+1", "'=1+1"), (" @x", "' @x"), ("\t=1", "\\t=1"), ("a,b", "a,b"), ('a"b', 'a"b')],
)
def test_a_name_stays_text_in_a_spreadsheet(name, cell):
    (row,) = csv.DictReader(io.StringIO(to_csv([run(record(name=name), tags={"a": "b c"})])))
    assert (row["name"], row["m"], row["tile"], row["tags"]) == (cell, "512", "", "'a=b c'")


def test_vs_peer_is_within_one_problem_device_and_run():
    frame = to_frame(
        [
            run(
                record(2),
                peer(3),
                peer(6, kernel="numpy"),
                peer(1, kernel="onednn", status="failed"),
                record(1, kernel="pvc", engine="emulated"),
                record(1, size=64),
                record(1, device_id="cuda:0"),
            ),
            run(record(1), day=2),
        ]
    )
    assert frame["vs_peer"].fillna(0).tolist() == [1.5, 1, 0.5, 0, 0, 0, 0, 0]
    assert frame["run_id"].tolist() == ["run1"] * 7 + ["run2"]


def test_a_frame_turns_back_into_runs():
    runs = [run(record([1.0, 2.0], noisy=True), record(None, status="skipped")), run(peer(), day=2)]
    assert from_frame(to_frame(runs)) == runs


def test_no_results():
    assert render_table([run()]) == "No results."
    assert {"case_id", "tflops", "vs_peer"} < set(to_frame([]).columns)


def test_vs_peer_comes_from_paired_rounds_and_has_an_interval():
    moods, ratios = [1, 1, 1, 2, 2, 2, 2], [1.3, 1.2, 1.25, 1.22, 1.28, 1.21, 1.24]
    theirs = [mood * ratio for mood, ratio in zip(moods, ratios, strict=True)]
    runs = [run(record(2, round_medians_ms=[moods]), peer(1.3, round_medians_ms=[theirs]))]
    row = to_frame(runs).iloc[0]
    assert [row.vs_peer, row.vs_peer_low, row.vs_peer_high] == pytest.approx([1.24, 1.2, 1.3])
    assert "1.24x  1.20-1.30" in render_table(runs)


@pytest.mark.parametrize(
    ("fields", "shown", "hidden"),
    [
        ({"peak_fraction": 2.31}, "it beat the probe", "231%"),
        ({"samples_ms": [1.0], "ci_low_ms": 1.0, "ci_high_ms": 1.0}, "1.000", "±"),
        ({"bound_by": "launch"}, "launch: an empty launch", "Disturbed"),
        ({"disturbed_by": "the hypervisor"}, "the hypervisor kept a thread off", "clock"),
        ({"disturbed_by": "a quota", "engine": "emulated"}, "no speed is shown", "Disturbed"),
        ({"clock": "device", "round_clock": "host"}, "host's clock on both sides", "failed"),
        ({"clock": "host", "round_clock": "host"}, "as the device's failed", "both sides"),
    ],
)
def test_a_figure_is_shown_with_what_it_is_worth(fields, shown, hidden):
    text = render_table([run(record(**fields))])
    assert shown in text and hidden not in text
