"""Speciation, fitness sharing and stagnation."""

import numpy as np

from ..compiled import kernel, part
from .chance import uniform
from .parameters import Rates

# A species' best fitness so far, the generations since that rose, and the fitness of its last champion to be examined.
SPECIES = np.dtype([("peak", "<f8"), ("idle", "<i8"), ("examined", "<f8")])


@part
def distance(one: np.ndarray, other: np.ndarray, rates: Rates) -> float:
    """Eq 1 of the NEAT paper with N = 1, as it has for small genomes, so that a gene counts the same in large ones."""
    i = j = matching = 0
    difference = 0.0
    while i < len(one) and j < len(other):
        first, second = one[i].innovation, other[j].innovation
        if first == second:
            matching += 1
            difference += abs(one[i].weight - other[j].weight)
        i += first <= second
        j += second <= first
    excess, disjoint = len(one) - i + len(other) - j, i + j - 2 * matching
    structure = rates.excess_coefficient * excess + rates.disjoint_coefficient * disjoint
    return structure + rates.weight_coefficient * difference / max(matching, 1)


@kernel
def speciate(
    genes: np.ndarray, starts: np.ndarray, earlier: np.ndarray, spans: np.ndarray, records: np.ndarray, rates: Rates
) -> tuple[np.ndarray, np.ndarray]:
    """Each genome's species, and the record of each species that has members.

    The last generation's species have `records`, and representatives at `spans` of the genes `earlier`.
    """
    count, old = len(starts) - 1, len(records)
    species, founders = np.empty(count, np.int64), np.empty(count, np.int64)
    known = _assign(genes, starts, earlier, spans, rates, species, founders)
    number, kept = np.zeros(known, np.int64), np.empty(known, SPECIES)
    for s in species:
        number[s] = 1
    living = 0
    for index in range(known):
        if number[index]:
            if index < old:
                kept[living] = records[index]
            else:
                kept[living].peak, kept[living].idle, kept[living].examined = -np.inf, 0, -np.inf
            number[index], living = living, living + 1
    for genome in range(count):
        species[genome] = number[species[genome]]
    return species, kept[:living]


@part
def _assign(
    genes: np.ndarray,
    starts: np.ndarray,
    earlier: np.ndarray,
    spans: np.ndarray,
    rates: Rates,
    species: np.ndarray,
    founders: np.ndarray,
) -> int:
    old = known = len(spans)
    least = min(rates.excess_coefficient, rates.disjoint_coefficient)
    for genome in range(len(species)):
        own, index = genes[starts[genome] : starts[genome + 1]], 0
        while index < known:
            if index < old:
                other = earlier[spans[index, 0] : spans[index, 1]]
            else:
                other = genes[starts[founders[index - old]] : starts[founders[index - old] + 1]]
            if least * abs(len(own) - len(other)) < rates.threshold and distance(own, other, rates) < rates.threshold:
                break
            index += 1
        if index == known:
            founders[known - old], known = genome, known + 1
        species[genome] = index
    return known


@kernel
def apportion(
    fitness: np.ndarray,
    members: np.ndarray,
    edges: np.ndarray,
    records: np.ndarray,
    refocus: bool,
    rates: Rates,
    rng: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each species keeps its champion, and its other offspring. They add up to the population.

    Species s has `members[edges[s] : edges[s + 1]]`, the fittest first. Its record is brought up to date.
    """
    count = len(records)
    best = second = -1
    breeds = np.zeros(count, np.bool_)
    for s in range(count):
        top, record = fitness[members[edges[s]]], records[s]
        record.idle = 0 if top > record.peak else record.idle + 1
        record.peak = max(top, record.peak)
        breeds[s] = record.idle < rates.stagnation
        if best < 0 or top > fitness[members[edges[best]]]:
            best, second = s, best
        elif second < 0 or top > fitness[members[edges[second]]]:
            second = s
    if refocus or not breeds.any():
        for s in range(count):
            breeds[s] = s in (best, second)
            records[s].idle *= not breeds[s]

    # Sharing needs fitness from 0 up. Dividing by the largest size keeps its sums finite.
    lowest = size = 0.0
    for value in fitness:
        lowest, size = min(lowest, value), max(size, abs(value))
    elite, shares = np.zeros(count, np.bool_), np.zeros(count)
    places, total = len(fitness), 0.0
    for s in range(count):
        own = members[edges[s] : edges[s + 1]]
        elite[s] = s == best or (breeds[s] and len(own) > rates.elite_above)
        places -= elite[s]
        if breeds[s]:
            for member in own:
                shares[s] += fitness[member] / size - lowest / size if size else 0.0
            # The small term shares places equally where nobody has any fitness.
            total += shares[s] / len(own) + 1e-300
        shares[s] = total
    # Rounding the running total from a random offset is fair to every species, and exact in sum.
    offspring, offset, given = np.empty(count, np.int64), uniform(rng), 0
    for s in range(count):
        offspring[s] = min(places, int(shares[s] / total * places + offset)) - given
        given += offspring[s]
    return elite, offspring
