"""The operator against its definition."""

import random
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from evolarium.model.sdneat import Interface, Network
from evolarium.model.sdneat.duplication import duplicate, find_segment, grow_as_if_duplicated
from evolarium.model.sdneat.genome import minimal
from evolarium.model.sdneat.structure import add_node, new_generation
from tests.model.sdneat import oracle
from tests.model.sdneat.genomes import rates, varied

INHERITED = ["weight", "innovation", "source", "target", "segment", "enabled", "recurrent"]


def stream(seed):
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)


def innovations():
    return new_generation(np.array([10**6]))


@pytest.mark.parametrize("recurrent", [False, True])
def test_a_duplicate_is_a_fresh_copy_of_a_path_and_nothing_else_changes(recurrent):
    (interface, genomes), numbers, lengths = varied(recurrent), innovations(), Counter()
    for seed, genes in enumerate(genomes):
        before, free = genes.copy(), numbers.next[0]
        path = genes[find_segment(genes, interface, stream(seed))]
        grown = duplicate(genes, interface, rates(), numbers, stream(seed))
        copy = grown[len(genes) :]
        lengths[len(path)] += 1
        assert genes.tolist() == before.tolist()
        assert grown[: len(genes)][INHERITED].tolist() == genes[INHERITED].tolist()
        assert len(copy) == len(path) != 1
        if len(path):
            for links in (path, copy):
                assert links["enabled"].all() and not links["recurrent"].any()
                assert (links["source"][1:] == links["target"][:-1]).all()
                assert len(set(links["target"])) == len(links) and (links["target"][:-1] >= 6).all()
            assert copy["source"][0] == path["source"][0] < 3
            assert copy["target"][-1] == path["target"][-1] in (4, 5)
            assert (copy["target"][:-1] > genes["target"].max()).all()
            assert copy["innovation"].tolist() == list(range(free, free + len(path)))
            assert (copy["segment"] == genes["segment"].max() + 1).all()
            assert (np.abs(copy["weight"] - path["weight"]) <= 5).all() and (np.abs(copy["weight"]) <= 8).all()
    assert lengths[0] and lengths[2] and lengths[4]


def test_every_copied_weight_moves_by_more_than_an_ordinary_perturbation():
    interface, genomes = varied(False)
    genes, changes = genomes[-1], []
    for seed in range(500):
        path = genes[find_segment(genes, interface, stream(seed))]
        copy = duplicate(genes, interface, rates(weight_cap=100), innovations(), stream(seed))[len(genes) :]
        changes += (copy["weight"] - path["weight"]).tolist()
    assert stats.kstest(changes, stats.uniform(-5, 10).cdf).pvalue > 0.001


@pytest.mark.parametrize("recurrent", [False, True])
def test_segments_are_drawn_as_the_thesis_walk_finds_them(recurrent):
    interface, genomes = varied(recurrent)
    genes, rng, state = max(genomes, key=len), random.Random(0), stream(0)
    walked = Counter(oracle.segment_by_walking(genes, interface, rng) for _ in range(5000))
    drawn = Counter(tuple(find_segment(genes, interface, state).tolist()) for _ in range(5000))
    assert len(walked) >= 5
    assert stats.chi2_contingency([[walked[path], drawn[path]] for path in walked | drawn]).pvalue > 0.001


@pytest.mark.parametrize(
    "links",
    [
        [(0, 2, True, False), (1, 2, True, False)],
        [(0, 2, True, False), (1, 3, True, False), (3, 2, True, False)],
        [(0, 2, True, False), (0, 3, True, False), (3, 2, False, False)],
        [(0, 2, True, False), (0, 3, True, False), (2, 3, True, False), (3, 2, True, True)],
    ],
    ids=["direct", "from the bias", "disabled", "recurrent"],
)
def test_a_genome_with_no_segment_is_left_as_it_is(links):
    columns = dict(zip(("source", "target", "enabled", "recurrent"), zip(*links, strict=True), strict=True))
    interface = Interface(1, 1, 1.0, True)
    genes = Network.of(columns | {"innovation": range(len(links)), "weight": 1, "segment": 0}, interface).genes
    for operator in (duplicate, grow_as_if_duplicated):
        assert operator(genes, interface, rates(), innovations(), stream(0)).tolist() == genes.tolist()


def test_the_only_segment_among_many_inputs_is_always_found():
    interface = Interface(2000, 5)
    genes = add_node(minimal(interface), interface, rates(), innovations(), stream(0))
    assert all(len(find_segment(genes, interface, stream(seed))) == 2 for seed in range(20))


@pytest.mark.parametrize("recurrent", [False, True])
def test_the_control_adds_as_many_nodes_and_links_and_marks_none(recurrent):
    (interface, genomes), chosen = varied(recurrent), rates(recurrent=0.3 * recurrent)
    for seed, genes in enumerate(genomes):
        copied, grown = (
            operator(genes, interface, chosen, innovations(), stream(seed))
            for operator in (duplicate, grow_as_if_duplicated)
        )
        assert (grown["target"].max(), grown["enabled"].sum()) == (copied["target"].max(), copied["enabled"].sum())
        assert (grown["segment"] > 0).sum() == (genes["segment"] > 0).sum()
