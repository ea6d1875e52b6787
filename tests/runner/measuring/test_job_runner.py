"""Faulty contenders, taken through the worker's own steps."""

import contextlib

import pytest
from support import target_of

from jmbench.kernels.contender import KernelContender
from jmbench.kernels.selection import choose
from jmbench.problem import Problem
from jmbench.runner.case import Case, Job
from jmbench.runner.measuring.job_runner import JobRunner
from jmbench.runner.options import Options

PROBLEM = Problem(20, 30, 40)


class Listener(dict):
    def calling(self, index):
        return contextlib.nullcontext()

    def hand_over(self, wants_more):
        return False

    def finished(self, index, record):
        self[index] = record


class StopsWriting(KernelContender):
    """Right once for each data set, as a kernel is that forgets to reset a counter."""

    def prepare(self, operands):
        self.first = None
        return super().prepare(operands)

    def sample(self, iterations, cold=False):
        self.first = self.first or super().sample(iterations, cold)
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
