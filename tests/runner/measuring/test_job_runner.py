"""Faulty contenders, taken through the worker's own steps."""

import contextlib
import math

import numpy as np
import pytest
from support import target_of

from jmbench.kernels.contender import KernelContender
from jmbench.kernels.selection import choose
from jmbench.problem import Problem
from jmbench.runner.case import Case, Job
from jmbench.runner.measuring import job_runner
from jmbench.runner.measuring.check import Checker
from jmbench.runner.measuring.job_runner import JobRunner
from jmbench.runner.options import Options

PROBLEM = Problem(20, 30, 40)


class Listener(dict):
    def calling(self, callee, compiles=False):
        return contextlib.nullcontext()

    def hand_over(self, wants_more):
        return False

    def finished(self, index, record):
        self[index] = record


class StopsWriting(KernelContender):
    """Right in every checked launch, and not once the timing has begun."""

    data_sets = 0

    def prepare(self, operands):
        self.first, self.data_sets = None, self.data_sets + 1
        return super().prepare(operands)

    def sample(self, iterations, cold=False):
        if self.data_sets == 1 or not self.first:
            self.first = super().sample(iterations, cold)
        return self.first


class KeepsOldWeights(KernelContender):
    def prepare(self, operands):
        self.b = getattr(self, "b", operands.b)
        return super().prepare(type(operands)(operands.a, self.b))


@pytest.mark.parametrize("faulty", [StopsWriting, KeepsOldWeights])
def test_the_timed_output_is_checked_and_a_failed_case_has_no_time(faulty, monkeypatch):
    target = target_of()
    choice = choose(PROBLEM, target)[0]
    kinds = iter([faulty, KernelContender])
    monkeypatch.setattr(Case, "open", lambda case: next(kinds)(choice, PROBLEM, target))
    records = Listener()
    options = Options(iterations=3, min_time=0.01, no_peak=True)
    JobRunner(Job([Case(PROBLEM, target, choice)] * 2, options), records).run()
    assert (records[0].status, records[0].samples_ms) == ("failed", None)
    assert "wrong on the random data" in records[0].reason
    assert (records[1].status, records[1].iterations) == ("passed", 3)


def check_only(**options):
    target, records = target_of(), Listener()
    case = Case(PROBLEM, target, choose(PROBLEM, target)[0])
    JobRunner(Job([case], Options(check_only=True, **options)), records).run()
    return records[0]


@pytest.mark.parametrize(("budget_s", "launches"), [(0, 3), (math.inf, 32)])
def test_the_checked_launches_are_counted(budget_s, launches, monkeypatch):
    monkeypatch.setattr(job_runner, "LAUNCHES_S", budget_s)
    record = check_only()
    assert (record.status, record.checked_launches) == ("passed", launches)


def test_the_last_checked_launch_counts_too(monkeypatch):
    launches, launch = iter(range(1, 99)), KernelContender.sample
    monkeypatch.setattr(job_runner, "LAUNCHES_S", math.inf)
    monkeypatch.setattr(
        KernelContender, "sample", lambda self, n: next(launches) == 32 or launch(self, n)
    )
    assert "launch 32;" in check_only().reason


def test_a_check_that_runs_out_of_memory_skips_its_case(monkeypatch):
    monkeypatch.setattr(Checker, "judge", lambda *_: bytearray(2**60))
    record = check_only()
    assert (record.status, record.reason[:17]) == ("skipped", "not enough memory")


def test_a_wrong_output_is_saved_with_its_reference(tmp_path, monkeypatch):
    folder, output = tmp_path / "new/wrong", KernelContender.output
    assert check_only(save_wrong=folder).status == "passed" and not folder.exists()

    def with_a_wrong_row(self):
        result = output(self)
        result.values[0, 3] = 99
        return result

    monkeypatch.setattr(KernelContender, "output", with_a_wrong_row)
    reason = check_only(save_wrong=folder).reason
    (path,) = folder.iterdir()
    assert reason.endswith(f"row 3 and every column; the arrays are in {path}")
    with np.load(path) as arrays:
        is_close = np.isclose(arrays["got"], arrays["expected"], atol=1e-4)
    assert np.flatnonzero(~is_close[0].all(axis=1)).tolist() == [3]

    record = check_only(save_wrong=path / "folder")
    assert record.status == "failed" and "could not be saved" in record.reason
