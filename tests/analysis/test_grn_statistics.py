"""Each statistic recovers an answer planted in synthetic samples."""

import numpy as np
import pytest
import xarray
from scipy import stats

from evolarium.analysis.grn import statistics as st
from evolarium.analysis.page import Chapter, Section, render


def samples(**columns):
    columns = {"weight": 1, "lineage": 0} | columns
    arrays = np.broadcast_arrays(*columns.values())
    return xarray.Dataset({name: ("sample", array) for name, array in zip(columns, arrays, strict=True)}).chunk(3)


def test_errors_come_from_lineages_not_from_samples():
    means = np.random.default_rng(0).random(20)
    data = samples(lineage=np.repeat(range(20), 5), robustness=np.repeat(means, 5), fitness=0.505)
    result = st.by_fitness(data, "robustness")
    assert result.value.chunks, "it is lazy"
    assert [result.value[50], result.error[50]] == pytest.approx([means.mean(), stats.sem(means)])
    assert result.value.count() == 1


def test_a_network_counts_for_its_generations_and_its_thinning():
    data = samples(fitness=[0.5, 0.5, 1.0], robustness=[0.0, 1.0, 0.3], duration=[3, 1, 1], weight=[1, 2, 1])
    result = st.by_fitness(data, "robustness").compute()
    assert result.value[[50, 99]].values == pytest.approx([0.4, 0.3])
    assert result.error.isnull().all(), "one lineage gives no error"


def test_sub_bins_are_reweighted_to_the_reference():
    evolved = samples(fitness=[0.9905, 0.9915, 0.9915, 0.9915, 0.9995, 0.5], n_essential=[0, 1, 1, 2, 3, 3])
    reference = samples(fitness=[0.9905] * 7 + [0.9915] * 3 + [0.9955])
    result = st.distribution(evolved, evolved.n_essential, 4, 99, like=reference)
    np.testing.assert_allclose(result.value, [0.7, 0.2, 0.1, 0])
    np.testing.assert_allclose(st.distribution(evolved, evolved.n_essential, 4, 99).value, [0.2, 0.4, 0.2, 0.2])
    assert float(st.mean(evolved, evolved.n_essential, 99, like=reference).value) == pytest.approx(0.4)


def test_a_trajectory_follows_each_lineage_through_its_networks():
    data = samples(lineage=[0, 0, 1, 1], generation=[0, 1, 0, 3], duration=[1, 3, 3, 1], fitness=[0.1, 0.5, 0.3, 0.9])
    np.testing.assert_allclose(st.trajectory(data, 3).value, [0.2, 0.4, 0.4, 0.7])


def test_the_turn_to_bistability_is_found():
    fitness = (np.arange(100) + 0.5) / 100
    data = samples(fitness=fitness, bistable_strict=fitness > 0.73).chunk(50)
    assert float(st.monostable_span(data, "bistable_strict").value) == pytest.approx(0.73)
    assert st.monostable_span(data.isel(sample=slice(80)), "bistable_strict").value.isnull()


def test_users_text_stays_text_in_a_page():
    text = "<script>alert(1)</script>"
    page = render([Chapter(text, [text], [Section(text, text, table=[[text], [text]])])])
    assert "<script>" not in page and page.count("&lt;script&gt;") == 7
