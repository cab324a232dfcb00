"""From one generation of genomes and their fitness to the next."""

from typing import NamedTuple

import numpy as np

from ..compiled import kernel, part
from .chance import below, uniform, within
from .duplication import capped, duplicate, grow_as_if_duplicated
from .genome import GENE, copy_genes, count_nodes, first_hidden, minimal, ranking, resized
from .parameters import METHODS, Interface, Rates
from .species import SPECIES, apportion, speciate
from .structure import add_link, add_node, new_generation

_NEAT, _SDNEAT = METHODS.index("neat"), METHODS.index("sdneat")


class Population(NamedTuple):
    """Genome i is `genes[starts[i] : starts[i + 1]]`, and belongs to the species with `records[species[i]]`."""

    genes: np.ndarray
    starts: np.ndarray
    species: np.ndarray
    records: np.ndarray
    next_innovation: np.ndarray
    rng: np.ndarray

    def genome(self, index: int) -> np.ndarray:
        return self.genes[self.starts[index] : self.starts[index + 1]]


def founders(size: int, interface: Interface, rates: Rates, seed: np.random.SeedSequence) -> Population:
    """Minimal networks with weights within 1."""
    links, rng = minimal(interface), seed.generate_state(1, np.uint64)
    genes, starts = np.tile(links, size), np.arange(size + 1) * len(links)
    _redraw(genes, min(1.0, rates.weight_cap), rng)
    species, records = speciate(genes, starts, genes, np.empty((0, 2), np.int64), np.empty(0, SPECIES), rates)
    return Population(genes, starts, species, records, np.array([len(links)]), rng)


@kernel
def _redraw(genes: np.ndarray, size: float, rng: np.ndarray) -> None:
    for gene in genes:
        gene.weight = within(rng, size)


@part
def cross(child: np.ndarray, mate: np.ndarray, rates: Rates, rng: np.ndarray) -> None:
    """Mix a mate's matching genes into a copy of the fitter parent. The structure is that parent's alone."""
    averaging, j = uniform(rng) < rates.averaging, 0
    for gene in child:
        while j < len(mate) and mate[j].innovation < gene.innovation:
            j += 1
        enabled = gene.enabled
        if j < len(mate) and mate[j].innovation == gene.innovation:
            enabled &= mate[j].enabled
            if averaging:
                gene.weight = (gene.weight + mate[j].weight) / 2
            else:
                gene.weight = mate[j].weight if uniform(rng) < 0.5 else gene.weight
        gene.enabled = enabled or uniform(rng) >= rates.stays_disabled


@part
def mutate_weights(genes: np.ndarray, rates: Rates, rng: np.ndarray) -> None:
    for gene in genes:
        kept = gene.weight if uniform(rng) < rates.perturbation else 0.0
        gene.weight = capped(kept + within(rng, rates.power), rates)


@part
def _breeder(members: np.ndarray, edges: np.ndarray, species: int, rates: Rates, rng: np.ndarray) -> int:
    size = edges[species + 1] - edges[species]
    return members[edges[species] + below(rng, min(size, int(rates.breeding_share * size) + 1))]


@part
def _parents(
    starts: np.ndarray,
    fitness: np.ndarray,
    members: np.ndarray,
    edges: np.ndarray,
    species: int,
    rates: Rates,
    rng: np.ndarray,
) -> tuple[int, int]:
    """The fitter parent, or of equals the smaller, and its mate; -1 if it has none."""
    one, others = _breeder(members, edges, species, rates, rng), len(edges) - 2
    if uniform(rng) < rates.mutation_only:
        return one, -1
    if others and uniform(rng) < rates.between_species:
        species = (species + 1 + below(rng, others)) % (others + 1)
    two = _breeder(members, edges, species, rates, rng)
    smaller = starts[two + 1] - starts[two] < starts[one + 1] - starts[one]
    return (two, one) if fitness[two] > fitness[one] or (fitness[two] == fitness[one] and smaller) else (one, two)


@kernel
def _by_species(species: np.ndarray, count: int, fitness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The genomes by species, the fittest first, and where each species starts."""
    edges, members, keys = np.zeros(count + 2, np.int64), np.empty(len(species), np.int64), np.empty(len(species))
    for genome, s in enumerate(species):
        edges[s + 2] += 1
        keys[genome] = -fitness[genome]
    for s in range(count):
        edges[s + 2] += edges[s + 1]
    for genome in ranking(keys):
        members[edges[species[genome] + 1]] = genome
        edges[species[genome] + 1] += 1
    return members, edges[:-1]


@kernel
def breed(
    population: Population, fitness: np.ndarray, refocus: bool, method: int, interface: Interface, rates: Rates
) -> Population:
    """The next generation, by `METHODS[method]`. With `refocus`, only the two best species breed."""
    old, spans = population.genes, population.starts
    rng, records = population.rng.copy(), population.records.copy()
    innovations = new_generation(population.next_innovation.copy())
    members, edges = _by_species(population.species, len(records), fitness)
    elite, offspring = apportion(fitness, members, edges, records, refocus, rates, rng)

    genes, starts, born = np.empty(len(old) + len(old) // 4, GENE), np.zeros(len(spans), np.int64), 0
    representatives = np.empty((len(records), 2), np.int64)
    for s in range(len(records)):
        champion = members[edges[s]]
        representatives[s, 0], representatives[s, 1] = spans[champion], spans[champion + 1]
        # The champion, if it is kept, is number -1.
        for number in range(-1 if elite[s] else 0, offspring[s]):
            parent, mate = champion, -1
            if number >= 0:
                parent, mate = _parents(spans, fitness, members, edges, s, rates, rng)
            start = starts[born]
            end = start + spans[parent + 1] - spans[parent]
            if end > len(genes):
                genes = resized(genes, 2 * end)
            child = genes[start:end]
            copy_genes(old[spans[parent] : spans[parent + 1]], child, 0)
            if mate >= 0:
                cross(child, old[spans[mate] : spans[mate + 1]], rates, rng)
            if number >= 0 and (mate in (-1, parent) or uniform(rng) >= rates.mating_only):
                if uniform(rng) < rates.weight_mutation:
                    mutate_weights(child, rates, rng)
                if uniform(rng) < rates.add_node:
                    child = add_node(child, interface, rates, innovations, rng)
                if uniform(rng) < rates.add_link:
                    child = add_link(child, interface, rates, innovations, rng)
                if method != _NEAT and uniform(rng) < rates.duplication:
                    if method == _SDNEAT:
                        child = duplicate(child, interface, rates, innovations, rng)
                    else:
                        child = grow_as_if_duplicated(child, interface, rates, innovations, rng)
            if start + len(child) > end:
                end = start + len(child)
                if end > len(genes):
                    genes = resized(genes, 2 * end)
                copy_genes(child, genes, start)
            born += 1
            starts[born] = end

    genes = genes[: starts[born]]
    species, records = speciate(genes, starts, old, representatives, records, rates)
    return Population(genes, starts, species, records, innovations.next, rng)


@kernel
def census(genes: np.ndarray, starts: np.ndarray, interface: Interface) -> tuple[float, float, float]:
    """Means over the genomes: hidden nodes, enabled links, and the share of genes that came from a duplication."""
    count = len(starts) - 1
    nodes = links = duplicated = 0.0
    for genome in range(count):
        own, enabled, copied = genes[starts[genome] : starts[genome + 1]], 0, 0
        for gene in own:
            enabled += gene.enabled
            copied += gene.segment > 0
        nodes += count_nodes(own) - first_hidden(interface)
        links += enabled
        duplicated += copied / len(own)
    return nodes / count, links / count, duplicated / count
