"""The ledger of shared trainings."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.sharing import Bank, compare
from evolarium.model.serann.sharing import Ledger, Training


def bits(numbers):
    return (np.array(numbers)[:, None] >> np.arange(20) & 1).astype(np.uint8)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 40), min_size=6, max_size=6), min_size=1, max_size=40))
def test_everyone_has_a_training_of_its_own_genotype_that_is_still_in_use(history):
    ledger = Ledger()
    for generation, numbers in enumerate(history):
        before = ledger.in_use()
        for number, training in zip(numbers, ledger.assign(generation, bits(numbers)), strict=True):
            assert history[training.generation][training.individual] == number
            assert training in before or training.generation == generation


def test_a_clone_trains_its_first_individuals_and_ever_fewer_later_and_uses_neighbouring_trainings_equally():
    ledger = Ledger()
    assigned = [training for generation in range(200) for training in ledger.assign(generation, bits([7] * 100))]
    own = [n for n, training in enumerate(assigned, 1) if training == Training(*divmod(n - 1, 100))]
    assert own[:6] == [1, 2, 4, 8, 13, 20] and len(own) == 1 + int(20_000**0.5 + 20_000 / 30)
    uses = list(Counter(assigned).values())[400:-8]
    assert 22 <= min(uses) <= max(uses) <= 30


def test_what_is_kept_does_not_grow_with_the_run_but_a_recent_mutant_is_remembered():
    ledger, sizes = Ledger(), []
    for generation in range(2000):
        ledger.assign(generation, bits([0] * 9 + [generation + 1]))
        sizes.append(len(ledger.in_use()))
    assert max(sizes) == 8 + 19
    ledger.assign(2000, bits([1990, 1] * 5))
    assert [clone.individuals for clone in ledger.clones.values()][-2:] == [6, 5]


def test_sharing_keeps_the_mean_of_a_heavy_tailed_mutation_rate():
    """Selection would lower it if a lucky training stayed in use."""
    rng = np.random.default_rng(0)
    rates = rng.lognormal(-5, 2, 300).clip(max=1)
    bank = Bank(rng.normal(1, 0.02, 300), rng.random((300, 200, 100)) < rates[:, None, None] / 100)
    everyone, shared = compare(bank, True, range(30), population=300, generations=60)
    assert shared[:, 0].mean() > 5
    # A small clone that a bad training ends leaves it partly unused, so a few per cent are lost.
    assert shared[:, 2].mean() == pytest.approx(everyone[:, 2].mean(), rel=0.08)
