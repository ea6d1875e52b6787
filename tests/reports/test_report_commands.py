import json
import sys
from pathlib import Path

import junitparser
import pytest
from made_up import record, run

from jmbench.cli import main
from jmbench.results import load_run, save_run

KERNEL = {"family": "pvc", "kernel": "tiled", "dtype": "bf16", "status": "passed", "spill_bytes": 0}


@pytest.fixture
def jmbench(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder of files, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    Path("shards").mkdir()
    quiet = [1.0, 1.01, 0.99]
    save_run(run(record(quiet)), "shards/1.json")
    save_run(run(record(quiet, size=64), day=2), "shards/2.json")
    save_run(run(record([ms * 1.25 for ms in quiet]), record(quiet, size=64), day=3), "new.json")
    Path("code.json").write_text(json.dumps({"kernels": [KERNEL]}))
    Path("spills.json").write_text(json.dumps({"kernels": [KERNEL | {"spill_bytes": 8}]}))

    def call(line):
        monkeypatch.setattr(sys, "argv", ["jmbench", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code or 0, *capsys.readouterr())

    return call


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("compare shards new.json", 1, "1 regression: 1 slower, 1 same."),
        ("compare new.json shards --markdown", 0, "| faster |"),
        ("compare shards new.json --threshold 30%", 0, "No regression: 2 same."),
        ("compare shards new.json --html -", 1, '<td class="failed">slower (regression)</td>'),
        ("compare code.json spills.json --junit -", 1, '<failure message="spills: spill_bytes 0'),
        ("compare code.json spills.json --html -", 1, "spills (regression)"),
        ("compare shards new.json --fail-on wrong,crash", 0, "slower"),
        ("compare code.json code.json", 0, "No regression: 1 same."),
        ("compare code.json spills.json", 1, "spill_bytes 0 -> 8"),
        ("compare code.json spills.json --json", 1, '"verdict": "spills"'),
        ("report shards", 0, "64x64x64"),
        ("report shards new.json --markdown", 0, "| run | shape |"),
        ("report new.json --html -", 0, "<svg"),
        ("export shards --format JUnit", 0, 'tests="2"'),
    ],
)
def test_commands(jmbench, line, status, words):
    result = jmbench(line)
    assert (result[0], result[2]) == (status, "")
    assert words in result[1]


@pytest.mark.parametrize(("given", "meant"), [("0.5", "50%"), ("1", "1%"), ("30", "30%")])
def test_a_threshold_without_a_unit_is_spelt_out(jmbench, given, meant):
    _, output, errors = jmbench(f"compare shards new.json --threshold {given}")
    assert f"threshold {meant}" in output
    assert errors == f"jmbench: --threshold {given} is taken as {meant}\n"


def test_the_verdicts_go_to_a_page_and_a_test_tab(jmbench):
    name = '<script>"&\x07'
    cases = [record([1.0, 1.01, 0.99], size=size, name=name) for size in (1, 2)]
    save_run(run(*cases, record(1, size=3)), "base.json")
    slow = record([1.3, 1.31, 1.29], size=1, name=name)
    save_run(run(slow, cases[1], record(1.2, size=3), day=2), "new.json")
    status, output, _ = jmbench("compare base.json new.json --html c.html --junit c.xml")
    assert status == 1 and "1 slower, 1 same, 1 unsure" in output
    slower, same, unsure = next(iter(junitparser.JUnitXml.fromfile("c.xml")))
    assert slower.is_failure and slower.result[0].message.startswith("slower: 1.300x")
    assert same.is_passed and same.system_out.startswith("same: 1.000x") and unsure.is_skipped
    assert slower.name.endswith('<script>"&\\x07')
    page = Path("c.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page and "1 slower, 1 same" in page


@pytest.mark.parametrize(
    "line",
    [
        "compare new.json",
        "compare code.json",
        "compare shards new.json --html new.json",
        "compare shards new.json --junit shards/1.json",
        "compare shards new.json --junit out --html ./out",
        "compare shards new.json --junit - --json",
        "compare shards new.json --junit no/such/folder.xml",
    ],
)
def test_a_comparison_that_cannot_be_made_or_saved_is_refused(jmbench, line):
    before = [Path(name).read_text() for name in ("new.json", "shards/1.json")]
    status, output, errors = jmbench(line)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert [Path(name).read_text() for name in ("new.json", "shards/1.json")] == before


def test_json_is_all_that_is_printed(jmbench):
    document = json.loads(jmbench("compare shards new.json --json")[1])
    assert document["regressions"] == 1
    assert document["cases"][0]["ratio"] == pytest.approx(1.25)


def test_outputs_go_to_files(jmbench):
    assert jmbench("report new.json --html page.html") == (0, "", "")
    assert Path("page.html").read_text().startswith("<!DOCTYPE html>")
    assert jmbench("export new.json --format gbench --output g.json") == (0, "", "")
    assert len(json.loads(Path("g.json").read_text())["benchmarks"]) == 6


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("report absent.json", "cannot read absent.json"),
        ("report code.json", "code.json is not a jmbench result file"),
        ("report new.json --html new.json", "files being read"),
        ("report new.json --html absent/page.html", "cannot write absent/page.html"),
        ("export shards --format junit -o shards/1.json", "files being read"),
        ("export new.json --format xlsx", "choose from junit, gbench"),
        ("compare new.json code.json", "new.json is not from jmbench inspect"),
        ("compare shards new.json --threshold nan", "threshold"),
        ("compare shards new.json --threshold -5%", "threshold"),
        ("compare shards new.json --threshold five", "'five'"),
        ("compare shards new.json --expect-fail absent.txt", "cannot read absent.txt"),
    ],
)
def test_bad_input_gets_one_line(jmbench, line, words):
    status, output, errors = jmbench(line)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert words in errors
    assert len(load_run("new.json").results) == 2
