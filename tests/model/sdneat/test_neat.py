"""Breeding and networks, with a test for each fault that other NEAT libraries have had."""

import copy

import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evolarium.model import sdneat
from evolarium.model.sdneat import METHODS, Interface, Network, evolution
from evolarium.model.sdneat.agents import AgentTask
from evolarium.model.sdneat.breeding import breed, founders
from evolarium.model.sdneat.environments import Agents
from evolarium.model.sdneat.poles import BlindPoles
from evolarium.model.sdneat.user_tasks import FunctionTask
from evolarium.model.sdneat.xor import Xor
from tests.model.sdneat import oracle
from tests.model.sdneat.genomes import BUSY, generations, genomes_of, rates, varied

SMALL = Interface(2, 1)
STILL = {"mating_only": 0, "add_node": 0, "add_link": 0, "weight_mutation": 0}
FITNESS = {
    "negative": lambda rng, n: -100 * rng.random(n) - 1,
    "mixed": lambda rng, n: rng.normal(size=n),
    "zero": lambda rng, n: np.zeros(n),
    "huge": lambda rng, n: rng.choice([-1e300, 1e300], n),
    "falling": lambda rng, n: rng.random(n) ** 20,
}


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(2, 60),
    st.sampled_from([0.0, 0.5, 3.0, 100.0]),
    st.sampled_from(list(FITNESS)),
    st.sampled_from(METHODS),
    st.integers(1, 15),
    st.integers(0, 5),
)
def test_the_population_keeps_its_size_and_its_best_genome(size, threshold, kind, method, stagnation, elite_above):
    changes = BUSY | {"threshold": threshold, "stagnation": stagnation, "elite_above": elite_above}
    for parents, fitness, offspring in generations(SMALL, method, 8, size, size, FITNESS[kind], **changes):
        assert len(offspring.starts) == size + 1 and (np.diff(offspring.starts) >= 3).all()
        assert set(offspring.species) == set(range(len(offspring.records)))
        best = {parents.genome(index).tobytes() for index in np.flatnonzero(fitness == fitness.max())}
        assert best & {genes.tobytes() for genes in genomes_of(offspring)}


def test_each_large_species_keeps_its_champion():
    checked = 0
    history = generations(SMALL, "neat", 12, 150, fitness=FITNESS["falling"], add_node=0.2)
    for parents, fitness, offspring in history:
        children = {genes.tobytes() for genes in genomes_of(offspring)}
        for species in np.flatnonzero(np.bincount(parents.species) > 5):
            assert parents.genome(np.where(parents.species == species, fitness, -1).argmax()).tobytes() in children
            checked += 1
    assert checked > 30


def three_species():
    """Of 60, 30 and 10 members, each known by its weights: 0, 1 or 2."""
    population = founders(100, SMALL, rates(), np.random.SeedSequence(0))
    species = np.repeat([0, 1, 2], [60, 30, 10])
    population.genes["weight"] = species.repeat(3)
    return population._replace(species=species, records=population.records.repeat(3))


def families(population, fitness, refocus=False):
    chosen = rates(between_species=0, **STILL)
    offspring = breed(population, np.array(fitness, float)[population.species], refocus, 0, SMALL, chosen)
    return np.bincount(offspring.genes["weight"][::3].astype(int), minlength=3)


@pytest.mark.parametrize(("fitness", "shares"), [([1, 2, 5], [1, 2, 5]), ([-5, -4, -2], [0, 1, 3]), ([0] * 3, [1] * 3)])
def test_a_species_breeds_by_its_mean_fitness_whatever_its_size_or_sign(fitness, shares):
    np.testing.assert_allclose(families(three_species(), fitness), 1 + 97 * np.divide(shares, sum(shares)), atol=1)


def test_a_stagnant_species_has_no_offspring_but_the_best_genome_lives():
    population = three_species()
    population.records["peak"], population.records["idle"] = 9, [14, 13, 14]
    assert families(population, [1, 2, 5]).tolist() == [0, 99, 1]


def test_the_two_best_species_breed_when_all_stagnate_or_the_search_refocuses():
    population = three_species()
    assert (families(population, [5, 1, 2], refocus=True) > 1).tolist() == [True, False, True]
    population.records["peak"], population.records["idle"] = 9, 14
    assert (families(population, [1, 2, 5]) > 1).tolist() == [False, True, True]


def test_a_genome_joins_the_first_species_near_enough():
    c1, c2, c3 = 1.0, 0.6, 0.8
    changes = BUSY | {"excess_coefficient": c1, "disjoint_coefficient": c2, "weight_coefficient": c3}
    for parents, fitness, offspring in generations(SMALL, "sdneat", 10, **changes):
        champions = (np.where(parents.species == s, fitness, -1).argmax() for s in range(len(parents.records)))
        representatives, found = [parents.genome(index) for index in champions], []
        for genes in genomes_of(offspring):
            near = [oracle.distance(genes, other, c1, c2, c3) < 3 for other in representatives]
            representatives += [] if any(near) else [genes]
            found.append([*near, True].index(True))
        np.testing.assert_array_equal(offspring.species, np.unique(found, return_inverse=True)[1])


def test_crossover_and_weight_mutation_have_the_papers_rates():
    population = founders(8000, SMALL, rates(threshold=99), np.random.SeedSequence(0))
    population.genes["weight"], population.genes["enabled"][::3] = 7, False

    def offspring(**changes):
        return breed(population, np.ones(8000), False, 0, SMALL, rates(threshold=99, **STILL | changes)).genes

    assert offspring()["enabled"][::3].mean() == pytest.approx(0.75 * 0.25, abs=0.02)
    weights = offspring(weight_mutation=0.8)["weight"].reshape(-1, 3)
    moved = weights[weights[:, 0] != 7].ravel()
    assert len(moved) / weights.size == pytest.approx(0.8, abs=0.02)
    assert (moved < 2.5).mean() == pytest.approx(0.1, abs=0.01)
    assert (moved == 8).mean() == pytest.approx(0.9 * 1.5 / 5, abs=0.02) and moved.max() == 8
    assert stats.kstest(moved[moved < 2.5], stats.uniform(-2.5, 5).cdf).pvalue > 0.001


def structure(genes):
    """Each gene's innovation number, and the link that it stands for in any genome."""
    names = {}
    for gene in genes[genes["target"] >= 4]:
        names.setdefault(gene["target"], f"born of {gene['innovation']}")
    return {
        g["innovation"]: (*(names.get(g[end], g[end]) for end in ("source", "target")), g["recurrent"]) for g in genes
    }


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("recurrent", [0, 0.3])
def test_a_number_means_one_link_for_ever_and_only_recurrent_links_close_cycles(method, recurrent):
    meanings = {}
    for parents, _, offspring in generations(SMALL, method, 15, recurrent=recurrent, **BUSY):
        new = {}
        for genes in genomes_of(offspring):
            graph = oracle.forward_graph(genes)
            assert networkx.is_directed_acyclic_graph(graph)
            assert all(networkx.has_path(graph, g["target"], g["source"]) for g in genes[genes["recurrent"]])
            assert recurrent or not genes["recurrent"].any()
            assert method == "sdneat" or not genes["segment"].any()
            assert (np.diff(genes["innovation"]) > 0).all()
            assert len(set(genes[["source", "target"]].tolist())) == len(genes)
            for number, link in structure(genes).items():
                assert meanings.setdefault(number, link) == link
                assert number < parents.next_innovation[0] or new.setdefault(link, number) == number


def test_equal_splits_in_one_generation_share_their_numbers():
    ((_, _, offspring),) = generations(SMALL, "neat", 1, 100, add_node=1, add_link=0, threshold=99)
    assert len({tuple(genes["innovation"]) for genes in genomes_of(offspring) if len(genes) == 5}) == 2
    assert offspring.next_innovation[0] == 3 + 4


@pytest.mark.parametrize("recurrent", [False, True])
def test_a_network_its_copies_and_its_export_compute_the_same(recurrent):
    interface, genomes = varied(recurrent)
    inputs, orphans = np.random.default_rng(0).normal(size=(5, 3)), 0
    for genes in genomes:
        network = Network(genes, interface)
        outputs = [network(row) for row in inputs]
        for other in (
            oracle.from_json(network.to_json()),
            Network.from_json(network.to_json()),
            copy.deepcopy(network),
        ):
            np.testing.assert_allclose([other(row.tolist()) for row in inputs], outputs, rtol=1e-10)
        network.reset()
        assert network(inputs[0]) == outputs[0]
        if not recurrent:
            np.testing.assert_allclose(oracle.feed_forward(genes, interface, inputs[-1]), outputs[-1], rtol=1e-10)
        assert network.to_dot().count("->") == genes["enabled"].sum()
        orphans += len(set(genes["target"]) - set(genes["target"][genes["enabled"]]))
    # Nodes with no enabled link into them were among those checked.
    assert orphans


def test_the_wrong_number_of_inputs_is_refused():
    interface, genomes = varied(False)
    with pytest.raises(ValueError, match="takes 3 inputs, not 1"):
        Network(genomes[0], interface)([1.0])


def test_the_champion_outlives_a_collapse_of_fitness():
    scores = iter([1.0] * 7 + [5.0] + [0.0] * 1000)
    task = FunctionTask(lambda network: next(scores), SMALL, np.random.SeedSequence(0), np.inf)
    run = first = evolution.start(10, SMALL, rates(), np.random.SeedSequence(0))
    for _ in range(50):
        run, _ = evolution.step(run, task, "sdneat", rates())
    assert (run.champion_fitness, run.champion.tolist()) == (5, first.population.genome(7).tolist())


def evolved(task, count, between=lambda run: run, size=40):
    chosen = rates(recurrent=0.2 * task.interface.recurrent, **BUSY)
    run = evolution.start(size, task.interface, chosen, np.random.SeedSequence(5))
    for generation in range(count):
        run = between(evolution.step(run, task, METHODS[generation % 3], chosen)[0])
    return run


def test_saving_changes_nothing_and_a_restored_run_goes_on_the_same():
    def saved(run):
        run.to_bytes()
        return run

    ends = [evolved(BlindPoles(), 12, way) for way in (lambda r: r, saved, lambda r: r.from_bytes(r.to_bytes()))]
    assert len({run.to_bytes() for run in ends}) == 1


def test_the_numerics_version_is_pinned():
    agents = AgentTask(Agents(steps=50, layouts=1), np.random.SeedSequence(0), False, 2)
    runs = [evolved(task, 6) for task in (Xor(), BlindPoles(), agents)]
    assert sdneat.NUMERICS_VERSION == 1
    assert [int(run.population.genes["innovation"].sum()) for run in runs] == [64085, 46932, 93786]
    np.testing.assert_allclose([run.champion_fitness for run in runs], [8.99352624, 0.008, 0.466914196], rtol=1e-6)
