"""The intervals cover the truth when observations depend on one another, and match SciPy's when they do not."""

from dataclasses import astuple

import numpy as np
import pytest
import scipy

from evolarium.analysis.serann import uncertainty
from evolarium.analysis.serann.uncertainty import Estimate, mean, median, over_generations, over_groups, proportion


def coverage(estimates, truth):
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


def test_blocks_cover_the_mean_of_an_autocorrelated_series():
    noise = np.random.default_rng(0).normal(size=(100, 200))
    series = scipy.signal.lfilter([1], [1, -0.8], noise)[:, 50:]
    as_if_independent = np.abs(series.mean(axis=1)) < 1.96 * scipy.stats.sem(series, axis=1)
    assert coverage([over_generations(mean, each) for each in series], 0) >= 0.88
    assert as_if_independent.mean() < 0.6


def test_missing_generations_are_left_out_and_few_get_no_interval():
    assert f"{over_generations(median, np.array([1, np.nan, 1, 14.4])):.1f}" == "1.0"
    assert f"{over_generations(mean, np.full(9, np.nan)):.1f}" == "-"


def test_copies_within_a_group_do_not_narrow_an_interval():
    values = np.random.default_rng(0).normal(size=40)
    once = over_groups(mean, np.arange(40), values)
    np.testing.assert_allclose(astuple(over_groups(mean, np.arange(40).repeat(9), values.repeat(9))), astuple(once))
    np.testing.assert_allclose(
        [once.low, once.high], scipy.stats.ttest_1samp(values, 0).confidence_interval(), atol=0.04
    )


@pytest.mark.parametrize("count", [0, 7, 30])
def test_a_proportion_counts_a_group_once(count):
    hits, groups = np.arange(30) < count, np.arange(30)
    expected = [count / 30, *scipy.stats.binomtest(count, 30).proportion_ci()]
    np.testing.assert_allclose(astuple(proportion(hits, groups)), expected)
    np.testing.assert_allclose(astuple(proportion(hits.repeat(5), groups.repeat(5))), expected)


def test_a_proportion_allows_for_a_second_grouping():
    hits, parents = np.arange(100) < 30, np.arange(100) // 10
    expected = [0.3, *scipy.stats.binomtest(3, 10).proportion_ci()]
    np.testing.assert_allclose(astuple(proportion(hits, np.arange(100), parents)), expected)


def test_a_count_of_events_has_the_exact_poisson_interval():
    five = uncertainty.count_of_events(5)
    np.testing.assert_allclose([scipy.stats.poisson.sf(4, five.low), scipy.stats.poisson.cdf(5, five.high)], 0.025)


def test_a_quotient_spans_its_parts_and_is_written_in_full():
    assert f"{uncertainty.quotient(Estimate(7, 6, 8), Estimate(0.04, 0.002, 0.1)):.3g}" == "175 (60 to 4000)"
    assert f"{uncertainty.quotient(Estimate(7, 6, 8), Estimate(0, 0, 0)):.3g}" == "-"
