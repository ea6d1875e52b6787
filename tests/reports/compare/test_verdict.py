import itertools
import math
import random
from collections import Counter

import pytest
from scipy import stats

from jmbench.reports.compare.verdict import estimate_change, fastest_stretch, paired_change

QUIET = [1.0, 1.01, 0.99, 1.005, 0.995]


def verdict(base, new, threshold=0.05):
    return estimate_change(base, new).verdict(threshold)


def scaled(times, factor):
    return [ms * factor for ms in times]


def made_up_runs(rng, count, factor=1.0, noise=0.05, drift=0.0):
    levels = (factor * rng.lognormvariate(0, drift) for _ in range(count))
    return [[level * rng.lognormvariate(0, noise) for _ in range(5)] for level in levels]


@pytest.mark.parametrize(
    ("factor", "expected"),
    [(1, "same"), (1.03, "same"), (1.05, "unsure"), (1.08, "slower"), (0.92, "faster")],
)
def test_five_quiet_processes_a_side(factor, expected):
    assert verdict([QUIET], [scaled(QUIET, factor)]) == expected


def test_the_threshold_says_what_matters():
    assert verdict([QUIET], [scaled(QUIET, 1.08)], threshold=0.1) == "same"


@pytest.mark.parametrize(
    ("ms", "expected"), [(1, "unsure"), (1.5, "unsure"), (1.6, "slower"), (0.6, "faster")]
)
def test_one_process_a_side_shows_only_a_large_change(ms, expected):
    assert verdict([[1.0]], [[ms]]) == expected


def test_a_history_vouches_for_one_new_process():
    assert verdict([[ms] for ms in QUIET], [[1.15]]) == "slower"


def test_one_slow_process_more_is_no_change():
    assert verdict([[1, 1, 1, 1.3, 1.3]], [[1, 1, 1.3, 1.3, 1.3]]) == "unsure"
    assert verdict([QUIET], [[*QUIET[:4], 4.0]]) == "unsure"


def test_the_interval_is_welchs():
    base, new = [1.0, 1.04, 0.97, 1.02, 0.99], [1.2, 1.25, 1.17, 1.22, 1.19]
    logs = ([math.log(ms) for ms in side] for side in (new, base))
    interval = stats.ttest_ind(*logs, equal_var=False).confidence_interval(0.98)
    change = estimate_change([base], [new])
    assert (change.low, change.high) == pytest.approx(list(map(math.exp, interval)), rel=0.002)


@pytest.mark.parametrize("noise", [0.01, 0.05, 0.2])
def test_reruns_are_rarely_slower(noise):
    rng = random.Random(1)
    pairs = ([made_up_runs(rng, 1, noise=noise) for _ in range(2)] for _ in range(1000))
    assert Counter(verdict(*pair) for pair in pairs)["slower"] <= (10 if noise > 0.1 else 2)


@pytest.mark.parametrize(("share", "slow"), [*itertools.product([0.17, 0.3, 0.5], [1.3, 1.8])])
def test_reruns_with_two_speeds_are_slower_at_most_once_in_a_hundred(share, slow):
    rng = random.Random(4)

    def side():
        speeds = (slow if rng.random() < share else 1 for _ in range(5))
        return [[speed * rng.lognormvariate(0, 0.01) for speed in speeds]]

    assert sum(verdict(side(), side()) == "slower" for _ in range(4000)) <= 40


def test_three_steady_processes_catch_a_tenth():
    rng = random.Random(5)

    def side(factor):
        return [[factor * rng.lognormvariate(0, 0.005) for _ in range(3)]]

    assert sum(verdict(side(1), side(1.1)) == "slower" for _ in range(1000)) >= 980


def test_the_fastest_stretch_of_a_long_noisy_history_raises_few_false_alarms():
    rng = random.Random(6)
    histories = (made_up_runs(rng, 101, noise=0.02, drift=0.05) for _ in range(500))
    found = (verdict(runs[fastest_stretch(runs[:-1])], runs[-1:]) for runs in histories)
    assert Counter(found)["slower"] <= 5


def test_the_paired_interval_is_students():
    ratios = [1.08, 1.12, 1.1, 1.07, 1.13, 1.1]
    interval = stats.ttest_1samp(list(map(math.log, ratios)), 0).confidence_interval(0.98)
    change = paired_change([1, 2, 3, 1, 2, 3], ratios)
    assert (change.low, change.high) == pytest.approx(list(map(math.exp, interval)), rel=0.001)


def test_a_quarter_slower_is_caught():
    rng = random.Random(2)
    found = Counter(verdict(made_up_runs(rng, 1), made_up_runs(rng, 1, 1.25)) for _ in range(1000))
    assert found["slower"] >= 950


def test_a_history_learns_the_drift_between_runs():
    rng = random.Random(3)

    def false_alarms(history):
        runs = (made_up_runs(rng, history + 1, noise=0.01, drift=0.1) for _ in range(500))
        return sum(verdict(each[:-1], each[-1:]) == "slower" for each in runs)

    assert false_alarms(history=10) <= 10 < 100 <= false_alarms(history=1)
