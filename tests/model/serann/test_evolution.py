"""The sampling step alone, against Wright-Fisher theory."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evolarium.model.serann import Adult, offspring_counts, reproduce
from evolarium.model.serann.development import Pool


def step(carriers, rng, advantage=0.0, strength=1.0):
    fertility = 0.5 * (1 + advantage * carriers)
    return np.repeat(carriers, offspring_counts(fertility, np.ones(len(carriers), bool), strength, rng))


def test_offspring_counts_are_multinomial():
    rng, fertility, draws = np.random.default_rng(0), np.array([0.9, 0.6, 0.3, 0.2]), 20_000
    outcomes, seen = np.unique(
        [offspring_counts(fertility, np.ones(4, bool), 1, rng) for _ in range(draws)], axis=0, return_counts=True
    )
    assert len(outcomes) >= 33
    expected = stats.multinomial(4, fertility / fertility.sum()).pmf(outcomes)
    assert stats.chisquare(seen, draws * expected / expected.sum()).pvalue > 0.001


@pytest.mark.parametrize(("advantage", "strength"), [(0.0, 1.0), (0.8, 0.0)])
def test_heterozygosity_decays_by_one_over_n_each_generation(advantage, strength):
    rng, n, generations = np.random.default_rng(1), 20, 15
    heterozygosity = np.empty((2000, generations))
    for replicate in heterozygosity:
        carriers = np.arange(n) % 2
        for generation in range(generations):
            carriers = step(carriers, rng, advantage, strength)
            replicate[generation] = 2 * carriers.mean() * (1 - carriers.mean())
    expected = 0.5 * (1 - 1 / n) ** np.arange(1, generations + 1)
    assert (abs(heterozygosity.mean(axis=0) - expected) < 4 * stats.sem(heterozygosity)).all()


@pytest.mark.parametrize(("advantage", "strength"), [(0.0, 1.0), (0.1, 1.0), (0.1, 3.0), (-0.05, 1.0)])
def test_fixation_probability_is_that_of_the_exact_markov_chain(advantage, strength):
    rng, n, trials = np.random.default_rng(2), 16, 6000
    fixed = 0
    for _ in range(trials):
        carriers = np.arange(n) < 1
        while 0 < carriers.sum() < n:
            carriers = step(carriers, rng, advantage, strength)
        fixed += carriers.all()

    fitness, i = (1 + advantage) ** strength, np.arange(1, n)
    moves = stats.binom.pmf(np.arange(n + 1), n, (i * fitness / (i * fitness + n - i))[:, None])
    exact = np.linalg.solve(np.eye(n - 1) - moves[:, 1:n], moves[:, n])[0]
    s = np.log(fitness)
    assert exact == pytest.approx(np.expm1(-2 * s) / np.expm1(-2 * n * s) if s else 1 / n, rel=0.03), "Kimura"
    assert stats.binomtest(int(fixed), trials, exact).pvalue > 0.001


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 3000), st.booleans()), min_size=1, max_size=30),
    st.sampled_from([0, 0.5, 1, 1000]),
)
def test_n_is_constant_and_the_dead_never_breed(individuals, strength):
    correct, viable = map(np.array, zip(*individuals, strict=True))
    counts = offspring_counts(correct / 3000, viable, strength, np.random.default_rng(0))
    can_breed = viable & ((correct > 0) | (strength == 0))
    assert not counts[~can_breed].any()
    assert counts.sum() == len(counts) * can_breed.any()


def test_offspring_come_from_a_small_pool_in_its_proportions():
    pool = Pool.of(np.array([[0, 0, 1]] * 3 + [[1, 1, 0]], np.uint8))
    adults = [Adult(cause_of_death="dead")] * 3999 + [Adult(fertility=0.9, pool=pool)]
    counts, offspring = reproduce(adults, 1, np.random.default_rng(0))
    assert counts[-1] == len(offspring) == 4000
    assert {tuple(row) for row in offspring} == {(0, 0, 1), (1, 1, 0)}
    assert stats.binomtest(int(offspring[:, 0].sum()), 4000, 0.25).pvalue > 0.001


def test_offspring_stand_in_the_order_of_their_parents():
    genotypes = np.eye(10, dtype=np.uint8)
    adults = [Adult(fertility=0.5, pool=Pool.of(genotype[None])) for genotype in genotypes]
    counts, offspring = reproduce(adults, 1, np.random.default_rng(0))
    np.testing.assert_array_equal(offspring, np.repeat(genotypes, counts, axis=0))
