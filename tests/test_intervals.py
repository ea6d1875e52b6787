import numpy as np
import pytest
from scipy import stats

from jmbench.intervals import median_of, median_over, t_quantile


@pytest.mark.parametrize("probability", [0.975, 0.99])
@pytest.mark.parametrize("freedom", [1, 2, 2.5, 4, 7, 30, 1000])
def test_the_t_quantile(probability, freedom):
    assert 0.998 <= t_quantile(probability, freedom) / stats.t.ppf(probability, freedom) <= 1.04


def test_a_median_has_an_interval_exactly_where_it_covers_95_in_100():
    for count in range(1, 6):
        assert median_of(range(count)) == ((count - 1) / 2, None, None)
    for count in range(6, 400):
        outside = median_of(range(count)).low
        assert 0.95 <= 1 - 2 * stats.binom.cdf(outside, count, 0.5) <= 0.995


@pytest.mark.parametrize("processes", [2, 3, 5])
def test_the_interval_over_processes_covers_their_spread(processes):
    rng = np.random.default_rng(1)
    runs = rng.lognormal(0, 0.1, (1000, processes, 1)) * rng.lognormal(0, 0.002, (1000, 1, 10))
    intervals = [median_over(run.tolist()) for run in runs]
    assert 0.935 <= np.mean([low <= 1 <= high for _, low, high in intervals]) <= 0.98
