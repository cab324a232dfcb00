"""Networks with a fitness: the paper's, compiled, or the user's own Python function of J."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from ..compiled import copy, kernel
from . import bistability, structure
from .dynamics import new_circuits, responses
from .edges import mutate, random_networks, to_matrix
from .evolution import evolve
from .multicanonical import walk
from .names import CRITERIA, MOTIFS
from .parameters import Parameters

Fitness = Callable[[np.ndarray], float]

# Deletion mutants are made about this many edges at a time.
_BLOCK = 2**18


class FitnessError(ValueError):
    """A user's fitness function gave something that is no fitness."""


@kernel
def _deletions(networks: np.ndarray) -> np.ndarray:
    size = networks.shape[1]
    mutants = np.empty((networks.size, max(0, size - 1)), np.int16)
    for row in range(len(mutants)):
        edges, deleted = networks[row // size], row % size
        copy(edges[:deleted], mutants[row, :deleted])
        copy(edges[deleted + 1 :], mutants[row, deleted:])
    return mutants


@kernel
def _mutate(edges: np.ndarray, out: np.ndarray, genes: int, rng: np.random.Generator) -> None:
    mutate(edges, out, genes, rng)


@kernel
def _compiled_score(circuits: Any, networks: np.ndarray, scores: np.ndarray) -> None:
    responses(circuits, networks, scores)


@kernel
def _compiled_walk(
    circuits: Any, walkers: Any, log_omega: Any, gain: float, histogram: Any, trips: Any, stops: Any, rng: Any
) -> np.ndarray:
    return walk(mutate, circuits[0].genes, responses, circuits, walkers, log_omega, gain, histogram, trips, stops, rng)


@kernel
def _compiled_evolve(
    circuits: Any, founders: Any, genes: int, survivors: int, generations: int, cap: float, until: bool, rng: Any
) -> Any:
    return evolve(mutate, responses, circuits, founders, genes, survivors, generations, cap, until, rng)


class Landscape:
    """Its methods take networks of one size, a row each.

    `walk` and `evolve` are the same loops either way: compiled, or run by Python around `fitness`.
    """

    def __init__(self, parameters: Parameters, fitness: Fitness | None = None) -> None:
        self.parameters = parameters
        shape = parameters.genes, parameters.beta, parameters.mu
        self._precise = new_circuits(*shape, np.float64)
        if fitness is None:
            circuits = new_circuits(*shape, np.float32)
            self._score = partial(_compiled_score, circuits)
            self.walk = partial(_compiled_walk, circuits)
            self.evolve = partial(_compiled_evolve, circuits)
        else:
            self._score = partial(self._ask, fitness)
            self.walk = partial(walk.py_func, _mutate, parameters.genes, self._ask, fitness)
            self.evolve = partial(evolve.py_func, _mutate, self._ask, fitness)

    def _ask(self, fitness: Fitness, networks: np.ndarray, scores: np.ndarray) -> None:
        for index, edges in enumerate(networks):
            value = fitness(to_matrix(edges, self.parameters.genes))
            if not isinstance(value, Real | np.bool_) or not 0 <= float(value) <= 1:
                raise FitnessError(f"the fitness function must return a number from 0 to 1, but returned {value!r}")
            scores[index] = np.float32(value)

    def scores(self, networks: np.ndarray) -> np.ndarray:
        self._score(np.ascontiguousarray(networks), scores := np.empty(len(networks)))
        return scores

    def random(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return random_networks(n, self.parameters.genes, self.parameters.edges, rng)

    def robustness(self, networks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The paper's Eq 4, and the fitness after each edge's deletion, of which it is the mean."""
        size = networks.shape[1]
        blocks = np.array_split(networks, min(len(networks), networks.size * size // _BLOCK) + 1)
        after = np.concatenate([self.scores(_deletions(block)) for block in blocks]).reshape(networks.shape)
        return after.sum(axis=1) / (size or np.nan), after

    def switches(self, networks: np.ndarray, criterion: str) -> np.ndarray:
        return bistability.switches(self._precise, networks, *CRITERIA[criterion])

    def hysteresis(self, networks: np.ndarray, steps: int) -> np.ndarray:
        """The output at `steps + 1` inputs from 0 to 1: a row going up, and a row coming down."""
        return bistability.sweeps(self._precise, networks, steps, 1e-10)[:, :2]

    def measure(self, networks: np.ndarray) -> dict[str, np.ndarray]:
        parameters = self.parameters
        robustness, after = self.robustness(networks)
        essential = after < parameters.essential_below
        paths, motifs = structure.count(networks, parameters.genes, parameters.max_paths)
        switches = {criterion: self.switches(networks, criterion) for criterion in CRITERIA}
        return {
            "fitness": self.scores(networks),
            "robustness": robustness,
            "n_essential": essential.sum(axis=1),
            "edge_essential": essential,
            "n_effective": paths[:, 0],
            **{f"bistable_{criterion}": switch > 0 for criterion, switch in switches.items()},
            **{f"switch_{criterion}": switch for criterion, switch in switches.items()},
            "n_paths": paths[:, 1],
            "paths_capped": paths[:, 2] > 0,
            **{f"n_{name}": counts for name, counts in zip(MOTIFS, motifs.T, strict=True)},
        }
