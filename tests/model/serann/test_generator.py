import random
from collections import Counter
from itertools import pairwise

import pytest

from evolarium.model import serann
from evolarium.model.serann.generator import _branch
from evolarium.model.serann.tokens import VOCABULARY

SOURCES = serann.generate(4000, seed=0)


def test_a_seed_fixes_the_sources():
    assert serann.generate(50, seed=0) == SOURCES[:50] != serann.generate(50, seed=1)


def test_sources_build_and_about_a_quarter_exceed_the_cap():
    assert sum(not serann.parse(text).is_viable() for text in SOURCES) / len(SOURCES) == pytest.approx(0.25, abs=0.04)


def test_sources_are_in_standard_spelling_and_within_the_papers_350_tokens():
    for text in SOURCES[:300]:
        tokens = serann.tokenise(text)
        assert set(tokens) <= set(VOCABULARY)
        assert len(tokens) <= 350
        assert serann.standardise(text) == text


def test_the_genotype_branch_follows_its_chain():
    """Before any redrawing, which trims long branches."""
    rng = random.Random(0)
    after = {"start": Counter(), "Dens": Counter(), "Conv": Counter(), "Batc": Counter()}
    for _ in range(20_000):
        kinds = [line.split(" = ")[1][:4] for line in _branch("g_layer", rng)]
        for state, following in pairwise(["start", *kinds, "end"]):
            after[state][following] += 1
    expected = {
        "start": {"Dens": 0.4, "Conv": 0.4, "end": 0.2},
        "Dens": {"Dens": 0.1, "Conv": 0.2, "Batc": 0.2, "end": 0.5},
        "Conv": {"Dens": 0.3, "Conv": 0.2, "Batc": 0.2, "end": 0.3},
        "Batc": {"Dens": 0.2, "Conv": 0.15, "end": 0.65},
    }
    for state, counts in after.items():
        assert {key: n / counts.total() for key, n in counts.items()} == pytest.approx(expected[state], abs=0.02)


def test_a_typed_source_is_respelt():
    typed = '\r\n  con=Dense( units = 8,activation="relu" )(X_layer)  # a note\r\n\r\n  loss_weight=.25\r\n'
    assert serann.standardise(typed) == "con = Dense(units=8, activation='relu')(X_layer)\nloss_weight = 0.2500"
