import dataclasses
import json
import warnings

import pytest
from support import run_cli, target_of

import jmbench
from jmbench.kernels import tuning
from jmbench.kernels.selection import choose
from jmbench.problem import Problem
from jmbench.runner.options import Options
from jmbench.runner.tuner import Tuner

PROBLEM = Problem(512, 512, 512)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("JMBENCH_TUNING", str(tmp_path / "tuning.json"))
    return tmp_path / "tuning.json"


def save(**changes):
    device = target_of().device
    entry = tuning.Entry(device.name, device.driver, "bf16", "512", "simd_avx2", {"wg_k": 32})
    entry = dataclasses.replace(entry, **changes)
    tuning.replace_entry(entry.key, entry)


def test_run_uses_a_tuning_for_its_shape_class_and_says_so(path):
    save()
    frame = jmbench.run(size=[64, 1024], device="cpu", kernel="simd_avx2", check_only=True)
    assert frame.tuned.tolist() == [True, False]
    assert "wg_k=32 " in frame.blocking[0]
    assert not jmbench.run(size=64, device="cpu", list=True, no_tuned=True).tuned.any()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: save(driver="an older one"),
        lambda path: save(kernel="since_removed"),
        lambda path: save(blocking={"since_removed": 1}),
        lambda path: save(blocking={"wg_k": 7}),
        lambda path: path.write_text('{"schema": 1, "entr'),
        lambda path: path.write_text("[]"),
        lambda path: path.write_text('{"schema": 1, "entries": [{"device": 3}]}'),
        lambda path: path.write_text('{"schema": 2, "entries": []}'),
        lambda path: path.write_bytes(b"\xff\x00\xfe"),
    ],
)
def test_a_stale_or_damaged_file_gives_a_warning_and_the_defaults(path, spoil):
    spoil(path)
    with pytest.warns(tuning.TuningWarning, match="tuning.json.*using the defaults"):
        choices = choose(PROBLEM, target_of(), tuning=tuning.Tuning())
    assert choices == choose(PROBLEM, target_of())


def test_saving_sets_an_unreadable_file_aside(path):
    path.write_text("notes")
    with warnings.catch_warnings(action="ignore"):
        save()
    assert [aside.read_text() for aside in path.parent.glob("*.unread")] == ["notes"]
    assert len(json.loads(path.read_text())["entries"]) == 1


class MadeUpMachine:
    """Stands in for the supervisor: a function of the blocking gives each case's time."""

    def __init__(self, time_of):
        self.time_of = time_of

    def run(self, job):
        for case in job.cases:
            ms = self.time_of(case.choice.preferred, job.options.min_time == 1)
            times = {"ms_per_iteration": ms, "ci_low_ms": ms * 0.99, "ci_high_ms": ms * 1.01}
            yield case.record("passed", **times) if ms else case.record("failed")


def search(time_of):
    tuner = Tuner(PROBLEM, target_of(), Options(kernel=["simd_avx2"]), lambda record: None)
    return tuner.search(MadeUpMachine(time_of), budget_s=60)


def test_the_search_combines_knobs_and_never_picks_a_wrong_result():
    def time_of(blocking, is_final):
        if blocking.get("band") == 1:
            return 0
        return 10 - 2 * (blocking.get("band") == 16) - 3 * (blocking.get("pack_ahead") == 1)

    outcome = search(time_of)
    assert outcome.winner.choice.preferred.items() >= {"band": 16, "pack_ahead": 1}.items()
    assert {fault.status for fault in outcome.faults} == {"failed"}


def test_a_lucky_winner_that_does_not_win_again_is_dropped():
    assert (
        search(lambda blocking, final: 5 if blocking.get("band") == 16 and not final else 10).winner
        is None
    )


def test_the_command_searches_real_kernels(path):
    result = run_cli("tune", "--size", 64, "--device", "cpu", "--budget", 1, "--min-time", 0.05)
    assert result.returncode == 0, result.stderr
    saved = json.loads(path.read_text())["entries"]
    assert len(saved) == ("Saved for shape class 512" in result.stdout)
    assert ("the default stands" in result.stdout) != bool(saved)
