import json
import sys
from pathlib import Path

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
        ("compare shards new.json --threshold 30", 0, "threshold 30%"),
        ("compare shards new.json --threshold 0.3", 0, "threshold 30%"),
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
