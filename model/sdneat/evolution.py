"""A run of NEAT: a small state, and a pure step from one generation to the next."""

import io
import math
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from .breeding import Population, breed, census, founders
from .parameters import METHODS, Interface, Rates
from .task import Task


class Record(NamedTuple):
    """What a generation was like."""

    best_fitness: float
    mean_fitness: float
    n_species: float
    mean_hidden_nodes: float
    mean_links: float
    duplicated_share: float


@dataclass(frozen=True, eq=False)
class Run:
    """`population` is yet to be evaluated. `champion` solved the task, or else is the fittest genome so far."""

    population: Population
    champion: np.ndarray
    champion_fitness: float = -math.inf
    generations: int = 0
    evaluations: int = 0
    # Generations since the champion changed, or since the search was last refocused.
    idle: int = 0
    solved: bool = False

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        for value in (*self.population, *(getattr(self, field.name) for field in fields(self)[1:])):
            np.save(file, value)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Run":
        file = io.BytesIO(data)
        population = Population(*(np.load(file) for _ in Population._fields))
        return cls(population, np.load(file), *(np.load(file).item() for _ in fields(cls)[2:]))


def start(size: int, interface: Interface, rates: Rates, seed: np.random.SeedSequence) -> Run:
    population = founders(size, interface, rates, seed)
    return Run(population, population.genome(0))


def step(run: Run, task: Task, method: str, rates: Rates) -> tuple[Run, Record]:
    """Evaluate a generation, and breed the next unless the task is solved."""
    population, champion, champion_fitness, idle = run.population, run.champion, run.champion_fitness, run.idle + 1
    fitness, winner = task.evaluate(population, run.generations)
    if task.examine:
        population, candidate = _next_candidate(population, fitness)
        winner = candidate if candidate >= 0 and task.examine(population.genome(candidate)) else -1
    best = int(fitness.argmax())
    sizes = census(population.genes, population.starts, task.interface)
    record = Record(fitness[best], (fitness / len(fitness)).sum(), len(population.records), *sizes)
    if winner >= 0 or fitness[best] > champion_fitness:
        chosen = best if winner < 0 else winner
        champion, champion_fitness, idle = population.genome(chosen).copy(), float(fitness[chosen]), 0
    refocus = idle >= rates.population_stagnation
    if winner < 0:
        population = breed(population, fitness, refocus, METHODS.index(method), task.interface, rates)
    evaluations = run.evaluations + len(fitness)
    following = Run(
        population, champion, champion_fitness, run.generations + 1, evaluations, 0 if refocus else idle, winner >= 0
    )
    return following, record


def _next_candidate(population: Population, fitness: np.ndarray) -> tuple[Population, int]:
    """The fittest genome that beats the last of its species to be examined, or -1. Its species then notes it."""
    new = np.flatnonzero(fitness > population.records["examined"][population.species])
    if not len(new):
        return population, -1
    candidate, records = int(new[fitness[new].argmax()]), population.records.copy()
    records["examined"][population.species[candidate]] = fitness[candidate]
    return population._replace(records=records), candidate
