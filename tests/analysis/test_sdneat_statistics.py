import numpy as np
import pytest
import xarray
from scipy import stats

from evolarium.analysis.sdneat.findings import findings
from evolarium.analysis.sdneat.statistics import effects, success


def planted(means, runs, limit, seed=0):
    """Exponential times to a solution, censored at `limit`."""
    rng = np.random.default_rng(seed)
    times = np.ceil(rng.exponential(np.array(means)[:, None], (len(means), runs)))
    values = {"evaluations": np.minimum(times, limit).astype(int), "solved": times <= limit}
    values |= {
        name: rng.normal(np.arange(len(means))[:, None], 1, times.shape)
        for name in ("champion_fitness", "unseen_score", "random_score")
    }
    methods = ["neat", "sdneat", "control"][: len(means)]
    return xarray.Dataset({name: (("method", "run"), each) for name, each in values.items()}, {"method": methods})


def test_success_is_scipys_kaplan_meier_curve():
    runs = planted([40], 80, np.random.default_rng(1).integers(10, 90, 80))
    evaluations, solved = runs.evaluations.values[0], runs.solved.values[0]
    theirs = stats.ecdf(stats.CensoredData.right_censored(evaluations, ~solved))
    ours = success(runs).isel(method=0).sel(evaluations=theirs.cdf.quantiles.astype(int))
    np.testing.assert_allclose(ours.solved, theirs.cdf.probabilities)
    with np.errstate(all="ignore"):
        band = theirs.cdf.confidence_interval(method="log-log")
    np.testing.assert_allclose(ours.low, band.low.probabilities, atol=1e-4)
    np.testing.assert_allclose(ours.high, band.high.probabilities, atol=1e-4)
    area = theirs.sf.evaluate(np.arange(evaluations.max())).sum()
    assert effects(runs)["mean"][0, 0, 0] == pytest.approx(area)


def test_intervals_cover_a_planted_effect_under_censoring():
    truth = 500 * (1 - np.exp(-1500 / 500)) / (1000 * (1 - np.exp(-1500 / 1000)))
    found = np.array([effects(planted([1000, 500], 50, 1500, seed)).effect.values[:2, 0] for seed in range(60)])
    for measure, value in enumerate([truth, 1]):
        assert found[:, measure, 0].mean() == pytest.approx(value, rel=0.06)
        assert np.mean((found[:, measure, 1] < value) & (value < found[:, measure, 2])) >= 0.85


def test_the_verdict_follows_the_interval():
    text = " ".join(findings(planted([3000, 1000, 300], 60, 5000)))
    assert "Against NEAT: duplication helps" in text and "Against the control: duplication hinders" in text
    assert "at least 10 runs" in " ".join(findings(planted([3000, 1000], 3, 5000)))
