"""The sampler against exact enumeration, and selection against its definition."""

from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
import xarray
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evolarium.analysis.grn.entropy import genotypic_entropy
from evolarium.model import grn
from evolarium.model.grn import multicanonical
from evolarium.model.grn.edges import to_matrix
from evolarium.model.grn.evolution import select
from evolarium.model.grn.landscape import Landscape, _mutate
from tests.model.grn import oracle


def estimate(weights, proposals, chains, **model):
    runs = [grn.sample(weights, proposals, seed, **model) for seed in range(chains)]
    histograms = {"histogram": (("chain", "bin"), [run.histogram for run in runs])}
    chains = xarray.Dataset(histograms | {"round_trips": ("chain", [run.round_trips for run in runs])})
    return genotypic_entropy(chains, xarray.Dataset({"log10_omega": ("bin", weights)}))


def test_omega_matches_exact_enumeration():
    model = {"genes": 4, "edges": 5}
    signs = np.array(list(product((1, -1), repeat=5)))
    J = np.zeros((4368, 32, 16), np.int8)
    for networks, pairs in zip(J, combinations(range(16), 5), strict=True):
        networks[:, pairs] = signs
    bins = (oracle.fitness(J.reshape(-1, 4, 4)) * 100).astype(int)
    exact = np.bincount(bins, minlength=100) / len(bins)

    result = estimate(grn.wang_landau(1_000_000, **model), 300_000, 32, **model)
    np.testing.assert_array_equal(result.log10_omega.notnull(), exact > 0)
    z = (result.log10_omega[exact > 0] - np.log10(exact[exact > 0])) / result.log10_omega_error[exact > 0]
    print(f"\n{len(z)} bins, the worst {abs(z).max():.1f} standard errors off")
    assert abs(z).max() < 4
    assert z.std() > 0.5 and result.log10_omega_error.max() < 0.05, "the errors must not be loose"


def test_a_python_fitness_gives_its_known_omega():
    """The share of activations is binomial."""
    model = {"genes": 4, "edges": 8, "fitness": lambda J: (J > 0).sum() / 8}
    result = estimate(grn.wang_landau(50_000, **model), 10_000, 8, **model).dropna("bin")
    assert (abs(result.log10_omega - np.log10(stats.binom.pmf(range(9), 8, 0.5))) < 5 * result.log10_omega_error).all()


def test_the_sampler_needs_only_a_proposal_and_a_score():
    def flip(coins, out, _, rng):
        out[:] = coins
        out[rng.integers(30)] ^= 1

    def heads(_, walkers, out):
        out[:] = walkers.mean(axis=1)

    def steps(*arguments):
        return multicanonical.walk.py_func(flip, None, heads, None, *arguments)

    weights = multicanonical.wang_landau(steps, np.zeros((3, 30), int), 200_000, np.random.default_rng(0))
    np.testing.assert_allclose(weights[np.isfinite(weights)], np.log10(stats.binom.pmf(range(31), 30, 0.5)), atol=0.4)


def test_an_unconverged_estimate_is_withheld():
    result = estimate(np.linspace(0, -16, 100), 2000, 4)
    assert not result.converged and result.log10_omega.isnull().all()


@pytest.mark.parametrize("value", [float("nan"), None, 1.5, "0.5"])
def test_a_fitness_outside_0_to_1_is_an_error(value):
    with pytest.raises(ValueError, match="must return a number from 0 to 1"):
        grn.wang_landau(10, fitness=lambda J: value)


@pytest.mark.parametrize(("genes", "edges"), [(2, 1), (4, 16), (5, 17), (32, 80), (128, 16_000)])
def test_a_mutation_moves_at_most_one_edge_and_keeps_the_order(genes, edges):
    rng = np.random.default_rng(0)
    (before,) = Landscape(grn.Parameters(genes=genes, edges=edges)).random(1, rng)
    for _ in range(300):
        guarded = np.full(edges + 32, -7, np.int16)
        _mutate(before, after := guarded[16:-16], genes, rng)
        assert (np.diff(after >> 1) > 0).all() and len(np.setdiff1d(after, before)) <= 1
        assert (guarded == -7).sum() == 32 and np.count_nonzero(to_matrix(after, genes)) == edges
        before = after


def test_a_fitness_does_not_depend_on_the_networks_beside_it():
    landscape = Landscape(grn.Parameters(beta=4.0))
    networks = landscape.random(3000, np.random.default_rng(0))
    np.testing.assert_array_equal(landscape.scores(networks), [landscape.scores(each[None])[0] for each in networks])


def test_a_chain_does_not_depend_on_where_it_stops():
    landscape, weights = Landscape(grn.Parameters(genes=8, edges=20)), np.linspace(0, -8, 100)

    def after(*cuts):
        rng = np.random.default_rng(0)
        chain = multicanonical.Chain.starting(landscape.random(2, rng))
        for cut in cuts:
            chain, _ = multicanonical.advance(landscape.walk, chain, weights, np.array([cut]), rng)
        return vars(chain)

    np.testing.assert_equal(after(5001), after(1, 2, 7, 7, 1000, 3333, 5001))


def test_a_mutation_is_uniform_over_deletions_and_additions():
    rng = np.random.default_rng(0)
    (edges,) = Landscape(grn.Parameters(genes=3, edges=4)).random(1, rng)
    expected, seen, out = Counter(), Counter(), np.empty_like(edges)
    for deleted in np.flatnonzero(before := to_matrix(edges, 3).ravel()):
        for added, sign in product([deleted, *np.flatnonzero(before == 0)], (1, -1)):
            after = before.copy()
            after[deleted], after[added] = 0, sign
            expected[after.tobytes()] += 500
    for _ in range(expected.total()):
        _mutate(edges, out, 3, rng)
        assert (np.diff(out) > 0).all()
        seen[to_matrix(out, 3).tobytes()] += 1
    assert seen.keys() == expected.keys()
    assert stats.chisquare([seen[key] for key in expected], list(expected.values())).pvalue > 0.001


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 10), min_size=2, max_size=40), st.data())
def test_the_fittest_survive(tenths, data):
    fitness, alive = np.array(tenths) / 10, np.arange(len(tenths))
    survivors = data.draw(st.integers(1, len(tenths) - 1))
    select(alive, fitness, survivors, 0.8, np.random.default_rng(0))
    assert sorted(alive) == list(range(len(tenths)))
    assert min(fitness[alive[:survivors]].min(), 0.8) >= min(fitness[alive[survivors:]].max(), 0.8)


def test_ties_and_parents_are_drawn_at_random():
    rng, fitness = np.random.default_rng(0), np.array([0.9, 0.8, 0.5, 0.5, 0.5, 0.5])
    survived, bred = np.zeros(6), np.zeros(6)
    for _ in range(6000):
        select(alive := np.arange(6), fitness, 4, 1.0, rng)
        survived[alive[:4]] += 1 / 6000
        bred[alive[:2]] += 1 / 6000
    np.testing.assert_allclose(survived, [1, 1, 0.5, 0.5, 0.5, 0.5], atol=0.03)
    np.testing.assert_allclose(bred, survived / 2, atol=0.03)


def test_a_python_fitness_evolves_just_as_the_compiled_one():
    parameters = grn.Parameters(genes=6, edges=12)
    compiled = Landscape(parameters)
    founders = compiled.random(20, np.random.default_rng(0))
    ours, theirs = (
        landscape.evolve(founders, 6, 10, 15, 1.0, False, np.random.default_rng(1))
        for landscape in (compiled, Landscape(parameters, grn.fitness))
    )
    np.testing.assert_equal(ours, theirs)
    networks, fitness, parent, alive, _ = ours
    assert fitness[alive].mean() > 2 * fitness[:20].mean()
    assert all(len(set(networks[child]) - set(networks[parent[child]])) <= 1 for child in range(20, len(networks)))
    assert len(set(parent[20:30])) == 10, "each survivor has one copy"
