import math
import random
from collections import Counter

import pytest
from scipy import stats

from jmbench.reports.compare.verdict import estimate_change, t_quantile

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
    ("ms", "expected"), [(1, "unsure"), (1.4, "unsure"), (1.5, "slower"), (0.6, "faster")]
)
def test_one_process_a_side_shows_only_a_large_change(ms, expected):
    assert verdict([[1.0]], [[ms]]) == expected


def test_a_history_vouches_for_one_new_process():
    assert verdict([[ms] for ms in QUIET], [[1.15]]) == "slower"


def test_only_recent_history_counts():
    assert verdict([scaled(QUIET, 2)] * 30 + [QUIET] * 10, [scaled(QUIET, 1.2)]) == "slower"


def test_one_disturbed_process_neither_makes_nor_hides_a_change():
    assert verdict([QUIET], [[*QUIET[:4], 4.0]]) == "unsure"
    assert verdict([[*QUIET[:4], 4.0]], [scaled(QUIET, 1.25)]) == "slower"


def test_the_interval_is_welchs():
    base, new = [1.0, 1.04, 0.97, 1.02, 0.99], [1.2, 1.25, 1.17, 1.22, 1.19]
    logs = ([math.log(ms) for ms in side] for side in (new, base))
    interval = stats.ttest_ind(*logs, equal_var=False).confidence_interval()
    change = estimate_change([base], [new])
    assert (change.low, change.high) == pytest.approx(list(map(math.exp, interval)), rel=0.002)


@pytest.mark.parametrize("freedom", [1, 2, 4, 7, 10, 11, 15, 30, 1000])
def test_the_t_quantile(freedom):
    assert t_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.006)


@pytest.mark.parametrize("noise", [0.01, 0.05, 0.2])
def test_reruns_are_rarely_slower(noise):
    rng = random.Random(1)
    pairs = ([made_up_runs(rng, 1, noise=noise) for _ in range(2)] for _ in range(1000))
    assert Counter(verdict(*pair) for pair in pairs)["slower"] <= (20 if noise > 0.1 else 2)


def test_a_quarter_slower_is_caught():
    rng = random.Random(2)
    found = Counter(verdict(made_up_runs(rng, 1), made_up_runs(rng, 1, 1.25)) for _ in range(1000))
    assert found["slower"] >= 970


def test_a_history_learns_the_drift_between_runs():
    rng = random.Random(3)

    def false_alarms(history):
        runs = (made_up_runs(rng, history + 1, noise=0.01, drift=0.1) for _ in range(500))
        return sum(verdict(each[:-1], each[-1:]) == "slower" for each in runs)

    assert false_alarms(history=10) <= 10 < 100 <= false_alarms(history=1)
