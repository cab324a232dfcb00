"""Evolved genomes with every kind of gene."""

from functools import cache

import numpy as np

from evolarium.model.sdneat import METHODS, Interface, Neat
from evolarium.model.sdneat.breeding import breed, founders
from evolarium.model.sdneat.parameters import Rates

BUSY = {"add_node": 0.3, "add_link": 0.5, "duplication": 0.3, "between_species": 0.3}


def rates(**changes):
    return Rates.of(Neat(**changes))


def generations(interface, method, count, size=30, seed=0, fitness=None, **changes):
    """(population, fitness, offspring) for each generation. By default fitness is random, with ties."""
    rng, chosen = np.random.default_rng(seed), rates(**changes)
    population = founders(size, interface, chosen, np.random.SeedSequence(seed))
    for _ in range(count):
        scores = fitness(rng, size) if fitness else rng.integers(6, size=size).astype(float)
        offspring = breed(population, scores, False, METHODS.index(method), interface, chosen)
        yield population, scores, offspring
        population = offspring


def genomes_of(population):
    return [population.genome(index) for index in range(len(population.species))]


@cache
def varied(recurrent):
    interface = Interface(3, 2, 0.5, recurrent)
    history = generations(interface, "sdneat", 16, size=12, recurrent=0.3 * recurrent, **BUSY)
    return interface, [genes for *_, offspring in history for genes in genomes_of(offspring)]
