"""In a terminal of 80 columns every command fits, and a pipe gets everything."""

import sys

import pytest
from made_up import record, run
from support import ROOT, rows_of

from jmbench.cli import jmbench as cli
from jmbench.reports.table import render_table
from jmbench.results import save_run

FILES = sorted((ROOT / "results/reference").glob("*.json"))


@pytest.fixture
def on_terminal(capsys, monkeypatch):
    def shown(*words):
        monkeypatch.setenv("COLUMNS", "80")
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        cli.main([*map(str, words)], standalone_mode=False)
        lines = capsys.readouterr().out.splitlines()
        too_long = [line for line in lines if len(line) > 80]
        # A command is left whole, so that it can be copied.
        assert lines and not [line for line in too_long if not line.startswith("  reproduce: ")]
        return "\n".join(lines)

    return shown


@pytest.mark.parametrize(
    "words",
    [
        ["kernels"],
        ["kernels", "--why", "64"],
        ["devices"],
        ["peers"],
        ["conform", "--emulate", "pvc", "--list", "--only", "fill/*"],
        ["compare", FILES[0], FILES[0]],
        *(["report", path] for path in FILES),
    ],
    ids=lambda words: words[0],
)
def test_a_command_fits(words, on_terminal):
    on_terminal(*words)


def test_inspect_fits(on_terminal):
    rows_of("cdna")  # which skips if this build has none
    on_terminal("inspect", "--family", "cdna")


def test_a_models_report_fits(on_terminal, tmp_path):
    terms = {"name": "ffn_down_exps", "count": 32, "tokens": 512, "size": 14336, "gbps": 12.3}
    cases = record(kernel="grouped_avx512_bf16", **terms), record(engine="peer", **terms)
    last = record(**terms | {"name": "output", "count": 1})
    save_run(run(*cases, last), tmp_path / "model.json")
    assert "Total for prefill of 512 tokens" in on_terminal("report", tmp_path / "model.json")


def test_what_matters_least_is_left_out(on_terminal):
    path = ROOT / "results/reference/amx-classic.json"
    titles = on_terminal("report", path).splitlines()[3].split()
    assert titles[0] == "kernel" and titles[-1] == "status" and "error" not in titles


def test_rates_are_left_out_before_a_name_is_broken(on_terminal):
    text = on_terminal("report", ROOT / "results/reference/h100-low-bit.json")
    assert "1x4096x14336    q4_0     lowbit_skinny_ptx" in text


def test_listed_cases_are_not_called_skipped(on_terminal):
    text = on_terminal("run", "--size", "64,128", "--list")
    assert text.count("listed") == 2 and "kipped" not in text


def test_memory_bound_rows_give_bandwidth_and_emulated_ones_no_speed():
    by_compute = record(size=8, gbps=456.0, bound_by="compute")
    text = render_table([run(record(gbps=123.0, bound_by="memory"), by_compute)])
    assert "GB/s" in text and "123" in text and "456" not in text
    text = render_table([run(record(engine="emulated"))])
    assert "ms/iteration" not in text and "TFLOP/s" not in text
