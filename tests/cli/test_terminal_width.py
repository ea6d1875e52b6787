"""In a terminal of 80 columns every command fits, and a pipe gets everything."""

import sys

import pytest
from made_up import record, run
from support import ROOT

from jmbench.cli import jmbench as cli
from jmbench.reports.table import render_table

FILES = sorted((ROOT / "results/reference").glob("*.json"))


@pytest.fixture
def on_terminal(capsys, monkeypatch):
    def shown(*words):
        monkeypatch.setenv("COLUMNS", "80")
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        cli.main([*map(str, words)], standalone_mode=False)
        lines = capsys.readouterr().out.splitlines()
        assert lines and not [line for line in lines if len(line) > 80]
        return "\n".join(lines)

    return shown


@pytest.mark.parametrize(
    "words",
    [
        ["kernels"],
        ["kernels", "--why", "64"],
        ["devices"],
        ["peers"],
        ["inspect", "--family", "cdna"],
        ["compare", FILES[0], FILES[0]],
        *(["report", path] for path in FILES[::4]),
    ],
    ids=lambda words: words[0],
)
def test_a_command_fits(words, on_terminal):
    on_terminal(*words)


def test_what_matters_least_is_left_out(on_terminal):
    path = ROOT / "results/reference/amx-classic.json"
    titles = on_terminal("report", path).splitlines()[3].split()
    assert titles[0] == "kernel" and titles[-1] == "status" and "error" not in titles


def test_listed_cases_are_not_called_skipped(on_terminal):
    text = on_terminal("run", "--size", "64,128", "--list")
    assert text.count("listed") == 2 and "kipped" not in text


def test_memory_bound_rows_give_bandwidth_and_emulated_ones_no_speed():
    text = render_table([run(record(gbps=123.0, bound_by="memory"), record(size=8, gbps=456.0))])
    assert "GB/s" in text and "123" in text and "456" not in text
    text = render_table([run(record(engine="emulated"))])
    assert "ms/iteration" not in text and "TFLOP/s" not in text
