"""The stop rule, the rounds and the figures, on made-up samples and a made-up clock."""

import collections
import dataclasses
import hashlib
import itertools
import threading
import types

import numpy as np
import pytest
from support import target_of

from jmbench.contender import Sample
from jmbench.kernels.families import recorded_device
from jmbench.kernels.target import Target
from jmbench.problem import Problem
from jmbench.runner.case import Case
from jmbench.runner.measuring import timer as timer_module
from jmbench.runner.measuring.figures import with_figures
from jmbench.runner.measuring.job_timing import TimedCase, time_cases
from jmbench.runner.measuring.statistics import StopRule, summarise
from jmbench.runner.measuring.timer import Stopwatch, Timer, balanced_orders
from jmbench.runner.options import Options


class Bench:
    """Contenders that advance a clock instead of working."""

    def __init__(self):
        self.now, self.calls, self.rng = 0.0, [], np.random.default_rng(0)

    def perf_counter(self):
        return self.now

    def watch(self, name, ms, noise=0.0, **terms):
        def sample(iterations):
            each = ms * float(np.exp(noise * self.rng.standard_normal()))
            self.now += each * iterations / 1e3
            self.calls.append(name)
            return Sample(each, each)

        return Stopwatch(sample, **terms)

    def measure(self, watches, budget_s=1.0, iterations=None):
        timer = Timer(StopRule(budget_s), iterations)
        for watch in watches:
            timer.warm_up(watch)
        self.calls.clear()
        timer.measure(watches)

    @property
    def turns(self):
        return [
            name
            for name, before in zip(self.calls, [None, *self.calls], strict=False)
            if name != before
        ]


@pytest.fixture
def bench(monkeypatch):
    bench = Bench()
    monkeypatch.setattr(timer_module, "time", bench)
    monkeypatch.setattr(timer_module, "wait_for_idle_threads", lambda: bench.calls.append("idle"))
    return bench


def test_steady_samples_stop_on_the_interval_and_noisy_ones_on_the_budget(bench):
    steady, noisy = bench.watch("steady", 3, 0.005), bench.watch("noisy", 3, 0.8)
    bench.measure([steady])
    bench.measure([noisy])
    assert (steady.stopped_by, steady.rounds) == ("interval", 6)
    assert noisy.stopped_by == "budget"
    assert 1 <= noisy.spent_s < 1.1
    assert not summarise([steady.samples_ms])["noisy"]
    assert summarise([noisy.samples_ms])["noisy"]


@pytest.mark.parametrize(
    ("ramps_up", "ramp_s", "least_s", "most_s"),
    [(False, 3, 0.2, 0.21), (True, 0.01, 0.4, 0.42), (True, 1.5, 1.5, 6.6), (True, 60, 8, 8.01)],
)
def test_a_clock_that_ramps_is_waited_for_up_to_a_limit(bench, ramps_up, ramp_s, least_s, most_s):
    def sample(iterations):
        ms = 1 + 4 * max(1 - bench.now / ramp_s, 0) ** 8
        bench.now += ms * iterations / 1e3
        return Sample(ms, ms)

    Timer(StopRule(1.0)).warm_up(Stopwatch(sample, ramps_up=ramps_up))
    assert least_s <= bench.now <= most_s


@pytest.mark.parametrize(("name", "ramps_up"), [("bmg", True), ("sm_90", False), ("spr", False)])
def test_only_intel_gpus_get_the_long_warm_up(name, ramps_up):
    case = Case(Problem(8, 8, 8), Target(recorded_device(name)))
    assert TimedCase(case, lambda *_: None).stopwatch().ramps_up == ramps_up


def test_contenders_alternate_and_wait_for_another_librarys_threads(bench):
    ours = [bench.watch(name, 3, thread_pool="sycl") for name in "ab"]
    bench.measure([*ours, bench.watch("peer", 3, thread_pool="blas")])
    rounds = "idle a b idle peer | idle b a | b idle peer idle a | idle peer idle b"  # no repeats
    assert bench.turns[:17] == rounds.replace("|", "").split()


def test_a_steady_contender_keeps_a_noisy_one_company(bench):
    steady, noisy = bench.watch("steady", 3), bench.watch("noisy", 3, 0.8)
    bench.measure([steady, noisy])
    assert steady.rounds >= noisy.rounds - 1 > 10


def test_a_slow_contender_still_gives_three_samples(bench):
    slow = bench.watch("slow", 5000)
    bench.measure([slow])
    assert (len(slow.samples_ms), slow.stopped_by) == (3, "budget")


@pytest.mark.parametrize("ms", [0.01, 30])
@pytest.mark.parametrize("count", [1, 2, 7, 1000])
def test_a_fixed_count_is_exact(bench, count, ms):
    watch = bench.watch("a", ms)
    bench.measure([watch], iterations=count)
    assert (watch.iterations, watch.stopped_by) == (count, "iterations")


@pytest.mark.parametrize("samples", [[1.0], [1.0, 1.1, 1.2]])
def test_too_few_samples_have_no_interval(samples):
    summary = summarise([samples])
    assert (summary["ci_low_ms"], summary["ci_high_ms"], summary["noisy"]) == (None, None, None)


def test_one_slow_process_in_six_is_noisy():
    summary = summarise([[1.16] * 50] * 5 + [[2.1] * 30])
    assert summary["process_medians_ms"] == [1.16] * 5 + [2.1]
    assert (summary["ms_per_iteration"], summary["noisy"]) == (1.16, True)


def test_each_round_is_handed_over_with_idle_threads_until_neither_side_wants_more(bench):
    def hand_over(wants_more):
        bench.calls.append("other")
        return bench.calls.count("other") <= 9

    watch, timer = bench.watch("a", 3), Timer(StopRule(1.0), hand_over=hand_over)
    timer.warm_up(watch)
    bench.calls.clear()
    timer.measure([watch])
    assert bench.turns == ["idle", "other", "a"] * 9 + ["idle", "other"]


@pytest.mark.parametrize(("peer_wall_ms", "clock", "ms"), [(3.0, "host", 2.5), (3.5, "device", 2)])
def test_the_rounds_of_a_job_share_one_clock(peer_wall_ms, clock, ms):
    case = Case(Problem(8, 8, 8), target_of())
    timed = [
        TimedCase(case, lambda *_: Sample(2.0, 2.5)),
        TimedCase(case, lambda *_: Sample(3.0, peer_wall_ms)),
    ]
    ceilings = types.SimpleNamespace(stopwatches=[], tflops=lambda case: None)
    ours, peer = time_cases(timed, Options(iterations=6, min_time=1e-3), ceilings, list, bool)
    assert (ours["clock"], set(ours["samples_ms"]), peer["clock"]) == ("device", {2.0}, clock)
    assert (ours["round_clock"], ours["round_medians_ms"]) == (clock, [[ms] * 6])


def figures(problem, ms, **peaks):
    case = Case(problem, target_of())
    return with_figures(case, [case.record("passed", samples_ms=[ms] * 3, iterations=3, **peaks)])


def test_a_figure_above_the_hardwares_peak_is_an_error():
    record = figures(Problem(2048, 2048, 2048), 0.001)
    assert (record.status, record.ms_per_iteration) == ("failed", None)
    assert "above the hardware's peak" in record.reason


def test_rates_and_the_place_on_the_roofline():
    square = Problem(1000, 1000, 1000)
    record = figures(square, 20.0, peak_tflops=0.2, peak_gbps=10.0)
    assert (record.tflops, record.gbps) == pytest.approx((0.1, 0.4))
    assert (record.peak_fraction, record.bound_by) == (pytest.approx(0.5), "compute")
    skinny = dataclasses.replace(square, m=1)
    assert figures(skinny, 0.5, peak_tflops=0.2, peak_gbps=10.0).bound_by == "memory"


def test_a_share_above_the_measured_peak_is_withheld():
    record = figures(Problem(1000, 1000, 1000), 20.0, peak_tflops=0.043, peak_gbps=10.0)
    assert (record.status, record.peak_fraction, record.bound_by) == ("passed", None, None)
    assert "it beat the probe" in record.note


@pytest.mark.parametrize(("launch_ms", "bound_by"), [(10.5, "launch"), (9.5, "compute")])
def test_a_case_that_is_mostly_launch_says_so(launch_ms, bound_by):
    peaks = {"peak_tflops": 0.2, "peak_gbps": 10.0, "launch_ms": launch_ms}
    record = figures(Problem(1000, 1000, 1000), 20.0, **peaks)
    assert (record.launch_ms, record.bound_by) == (launch_ms, bound_by)


@pytest.mark.parametrize(
    ("shares", "is_marked"), [([0.5], True), ([0, 0.5, 0.4], True), ([0, 0.5, 0], False)]
)
def test_a_case_is_disturbed_and_noisy_if_half_its_processes_were(shares, is_marked):
    case, timing = Case(Problem(8, 8, 8), target_of()), {"samples_ms": [1.0] * 9, "iterations": 9}
    processes = [case.record("passed", **timing, disturbance=s, disturbed_by="x") for s in shares]
    record = with_figures(case, processes)
    assert (record.disturbed_by == "x", record.noisy) == (is_marked, is_marked)


def test_a_busy_thread_is_seen_and_an_ended_one_is_not():
    done, block = threading.Event(), bytes(32 << 20)

    def hash_until_done():  # hashing releases the interpreter's lock, as a library's threads do
        while not done.is_set():
            hashlib.sha256(block)

    thread = threading.Thread(target=hash_until_done)
    thread.start()
    seen = any(timer_module._other_threads_are_running() for _ in range(1000))
    done.set()
    thread.join()
    timer_module.wait_for_idle_threads()
    assert seen
    assert not all(timer_module._other_threads_are_running() for _ in range(1000))


@pytest.mark.parametrize("count", range(1, 8))
def test_each_contender_takes_every_place_and_follows_every_other_equally_often(count):
    orders = list(itertools.islice(balanced_orders(count), 2 * count))
    assert all(sorted(order) == list(range(count)) for order in orders)
    places = collections.Counter(pair for order in orders for pair in enumerate(order))
    follows = collections.Counter(pair for order in orders for pair in itertools.pairwise(order))
    assert (len(places), set(places.values())) == (count**2, {2})
    assert len(follows) == count * (count - 1) and set(follows.values()) <= {2}
