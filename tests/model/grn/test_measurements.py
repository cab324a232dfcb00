import os
import platform
import subprocess
import sys
from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from evolarium.model import grn
from evolarium.model.grn.names import CRITERIA, MOTIFS, SWITCHES
from tests.model.grn import oracle
from tests.model.grn.networks import from_every_bin, random_matrices

at_length = pytest.mark.science


@pytest.mark.parametrize("each", [50, pytest.param(300, marks=at_length)])
def test_fitness_agrees_with_float64_in_every_bin(each):
    J = from_every_bin(each)
    errors = abs(grn.fitness(J) - oracle.fitness(J))
    print(f"\nworst error {errors.max():.1e}; within 1e-4: {np.mean(errors < 1e-4):.4%}")
    assert errors.max() < 1e-3
    assert np.mean(errors < 1e-4) >= 0.999


@pytest.mark.parametrize(
    ("genes", "edges", "beta", "mu"),
    [(2, 4, 2, 0), (5, 12, 3, 0.3), (33, 80, 2, -0.2), (64, 160, 2, 0), (100, 400, 1, 0)],
)
def test_fitness_agrees_at_other_sizes_and_shapes(genes, edges, beta, mu):
    J = random_matrices(60, genes, edges)
    expected = oracle.fitness(J, beta=beta, mu=mu)
    assert expected.max() > 0.005
    np.testing.assert_allclose(grn.fitness(J, beta=beta, mu=mu), expected, atol=1e-4)


@pytest.mark.parametrize("genes", [12, 32, 64, 128])
def test_fitness_is_right_from_empty_to_full_whatever_was_wired_before(genes):
    sizes = [size for size in (1, 31, 32, 33, 127, 128, 129, 257, genes**2 // 2, genes**2) if size <= genes**2]
    J = np.concatenate([np.zeros((1, genes, genes)), *(random_matrices(4, genes, size) for size in sizes)])
    J[1::4, -1] = np.random.default_rng(0).choice([-1, 1], J[1::4, -1].shape)
    beta = 2 / genes**0.5
    together = grn.fitness(J, beta=beta)
    np.testing.assert_allclose(together, oracle.fitness(J, beta=beta), atol=2e-6)
    assert np.mean(together > 1e-4) > 0.3
    assert together.tolist() == [grn.fitness(one, beta=beta) for one in J]


def test_an_oscillating_network_gets_its_time_average():
    J = np.array([[[0, 0, -1], [1, -1, 0], [0, 1, -1]], [[-1, 0, 0], [0, 0, 0], [1, 0, 0]]])
    _, still = oracle.settle(J.astype(float), np.full((2, 3), 0.5), 1.0, 5000, beta=8, mu=0.1)
    assert not still.any()
    np.testing.assert_allclose(grn.fitness(J, beta=8, mu=0.1), oracle.fitness(J, beta=8, mu=0.1), atol=1e-4)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("every", [50, pytest.param(5, marks=at_length)])
def test_bistability_and_its_class_agree_wherever_float64_converges(criterion, every):
    J = from_every_bin(50)[::every]
    steps, threshold = CRITERIA[criterion]
    gaps, converged = oracle.sweeps(J, steps)
    gap = gaps[converged] > threshold
    expected = np.select(
        [gap[:, 0] & gap[:, -1], gap[:, 0] | gap[:, -1], gap.any(axis=1)],
        ["unswitchable", "one-way", "toggle"],
        "monostable",
    )
    print(f"\n{criterion}: {converged.sum()} of {len(J)} converge: {Counter(expected.tolist())}")
    assert converged.mean() > 0.9 and len(set(expected)) >= 3
    assert [SWITCHES[code] for code in grn.measure(J[converged])[f"switch_{criterion}"]] == expected.tolist()
    np.testing.assert_array_equal(grn.is_bistable(J[converged], criterion), gap.any(axis=1))


def test_robustness_and_essential_edges_come_from_deleting_each_edge():
    for J in from_every_bin(50)[[2500, 4500, 4999]]:
        targets, sources = np.nonzero(J)
        mutants = np.repeat(J[None], 80, axis=0)
        mutants[np.arange(80), targets, sources] = 0
        after, result = oracle.fitness(mutants), grn.measure(J)
        assert result["robustness"] == grn.robustness(J) == pytest.approx(after.mean(), abs=1e-5)
        np.testing.assert_array_equal(result["edge_essential"][targets, sources], after < 0.8)
        assert result["n_essential"] == (after < 0.8).sum()


def by_networkx(J):
    graph, counts = nx.from_numpy_array(J.T, create_using=nx.DiGraph), Counter()

    def sign(*route):
        return np.prod([graph.edges[edge]["weight"] for edge in nx.utils.pairwise(route)])

    for cycle in nx.simple_cycles(graph, length_bound=3):
        positive = sign(*cycle, cycle[0]) > 0
        if len(cycle) == 2:
            kind = "mixed" if not positive else "activation" if sign(*cycle) > 0 else "repression"
            counts[f"mutual_{kind}"] += 1
            counts[f"mutual_{kind}_auto"] += all(J[gene, gene] > 0 for gene in cycle)
        else:
            names = (
                ("auto_repression", "auto_activation")
                if len(cycle) == 1
                else ("negative_feedback", "positive_feedback")
            )
            counts[names[int(positive)]] += 1
    matcher = nx.isomorphism.DiGraphMatcher(graph, nx.DiGraph(combinations("abc", 2)))
    for match in matcher.subgraph_monomorphisms_iter():
        a, b, c = sorted(match, key=match.get)
        counts["coherent_feedforward" if sign(a, b, c) == sign(a, c) else "incoherent_feedforward"] += 1
    counts["paths"] = sum(1 for _ in nx.all_simple_paths(graph, 0, len(J) - 1))
    counts["effective"] = len(nx.ancestors(graph, len(J) - 1) | {len(J) - 1})
    return {f"n_{name}": counts[name] for name in (*MOTIFS, "paths", "effective")}


def test_motifs_paths_and_effective_nodes_agree_with_networkx():
    totals = Counter()
    for J in (*from_every_bin(50)[::200], *random_matrices(30, 7, 30), *random_matrices(30, 6, 5)):
        expected, result = by_networkx(J), grn.measure(J, max_paths=10**6)
        assert {name: result[name] for name in expected} == expected
        assert not result["paths_capped"]
        totals.update(expected)
    assert min(totals.values()) > 0


def test_the_cap_on_paths_is_recorded_only_when_hit():
    complete = np.ones((6, 6))
    for cap, expected in ((65, (65, False)), (64, (64, True))):
        result = grn.measure(complete, max_paths=cap)
        assert (result["n_paths"], result["paths_capped"]) == expected
    # Every long walk back from the output is a dead end, so the search itself must stop.
    maze = np.ones((30, 30))
    maze[:, 0], maze[-1, 0], maze[0] = 0, 1, 0
    assert grn.measure(maze)["paths_capped"]


def test_shapes_are_kept():
    J = random_matrices(6, 8, 20).reshape(2, 3, 8, 8)
    assert grn.fitness(J).shape == grn.is_bistable(J).shape == grn.measure(J)["n_paths"].shape == (2, 3)
    assert grn.fitness(J[1, 2]) == grn.fitness(J)[1, 2]
    assert grn.fitness(np.zeros((4, 4))) == 0 and np.isnan(grn.measure(np.zeros((4, 4)))["robustness"])
    assert grn.measure(J[:0])["edge_essential"].shape == (0, 3, 8, 8)


@pytest.mark.parametrize("J", [np.ones(4), np.ones((3, 4)), np.ones((129, 129)), np.full((3, 3), 0.5)])
def test_other_arrays_are_refused(J):
    with pytest.raises(ValueError, match="J must"):
        grn.fitness(J)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
@pytest.mark.parametrize(("name", "features"), [("haswell", "+avx2,+fma,-avx512f"), ("generic", "")])
def test_other_processors_give_the_same_results(name, features, tmp_path):
    """Both take the dense path that Arm takes. The generic one lacks FMA, and so rounds otherwise."""
    J = from_every_bin(50)[::10]
    np.save(tmp_path / "J.npy", J)
    program = (
        "import numpy as np; from evolarium.model import grn; J = np.load('J.npy');"
        "np.save('out.npy', [grn.fitness(J), grn.is_bistable(J)])"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    fitness, bistable = np.load(tmp_path / "out.npy")
    np.testing.assert_allclose(fitness, grn.fitness(J), rtol=0, atol=0 if features else 1e-4)
    np.testing.assert_array_equal(bistable, grn.is_bistable(J))
