"""NEAT's structural mutations. Each returns a new genome, or the same one if there is no room for the change."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.typed import Dict

from ..compiled import kernel, part
from .chance import below, uniform, within
from .genome import arrange, count_nodes, first_hidden, insert, resized
from .parameters import MAX_GENES, Interface, Rates

_TRIES = 200
_SPLIT, _FORWARD, _RECURRENT = range(3)
_CHANGE = types.UniTuple(types.int64, 3)


class Innovations(NamedTuple):
    """The next free number, and the numbers given to each change of structure in this generation."""

    next: np.ndarray
    given: Any


@kernel
def new_generation(next_number: np.ndarray) -> Innovations:
    return Innovations(next_number, Dict.empty(_CHANGE, types.int64))


@part
def fresh(next_number: np.ndarray, count: int) -> int:
    """The first of `count` numbers that nothing has had."""
    next_number[0] += count
    return next_number[0] - count


@kernel
def _number(innovations: Innovations, change: tuple[int, int, int], count: int) -> int:
    if change not in innovations.given:
        innovations.given[change] = fresh(innovations.next, count)
    return innovations.given[change]


@part
def _identity(genes: np.ndarray, node: int, interface: Interface) -> int:
    """What a node is called in every genome that has it."""
    if node >= first_hidden(interface):
        for gene in genes:
            if gene.target == node:
                return gene.innovation
    return -1 - node


@kernel
def add_node(
    genes: np.ndarray, interface: Interface, rates: Rates, innovations: Innovations, rng: np.ndarray
) -> np.ndarray:
    """Split an enabled link, other than the bias's: weight 1 into the new node, and the old weight out of it."""
    chosen, seen = -1, 0
    for index, gene in enumerate(genes):
        if gene.enabled and gene.source != interface.inputs:
            seen += 1
            chosen = index if below(rng, seen) == 0 else chosen
    count = len(genes)
    if chosen < 0 or count + 2 > MAX_GENES:
        return genes
    old, node, grown = genes[chosen], count_nodes(genes), resized(genes, count + 2)
    grown[chosen].enabled = False
    number = _number(innovations, (_SPLIT, old.innovation, 0), 2)
    insert(grown, count, number, np.int64(old.source), node, min(1.0, rates.weight_cap), old.recurrent)
    insert(grown, count + 1, number + 1, node, np.int64(old.target), old.weight, np.bool_(False))
    arrange(grown)
    return grown


@kernel
def add_link(
    genes: np.ndarray, interface: Interface, rates: Rates, innovations: Innovations, rng: np.ndarray
) -> np.ndarray:
    """Join two nodes that no gene joins. The link is to be recurrent with the chance `rates.recurrent`."""
    count, nodes, sensors = len(genes), count_nodes(genes), interface.inputs + 1
    recurrent = uniform(rng) < rates.recurrent
    reached = np.empty(nodes, np.bool_)
    for _ in range(_TRIES if count < MAX_GENES else 0):
        target = sensors + below(rng, nodes - sensors)
        source = sensors + below(rng, nodes - sensors) if recurrent else below(rng, nodes)
        if not _joined(genes, source, target) and _leads_to(genes, target, source, reached) == recurrent:
            ends = _identity(genes, source, interface), _identity(genes, target, interface)
            number = _number(innovations, (_RECURRENT if recurrent else _FORWARD, ends[0], ends[1]), 1)
            grown = resized(genes, count + 1)
            insert(grown, count, number, source, target, within(rng, min(1.0, rates.weight_cap)), recurrent)
            arrange(grown)
            return grown
    return genes


@part
def _joined(genes: np.ndarray, source: int, target: int) -> bool:
    found = False
    for gene in genes:
        found |= gene.source == source and gene.target == target
    return found


@part
def _leads_to(genes: np.ndarray, start: int, end: int, reached: np.ndarray) -> bool:
    """Disabled links count, because crossover may enable them."""
    for node in range(len(reached)):
        reached[node] = node == start
    for place in genes:
        gene = genes[place.turn]
        reached[gene.target] |= reached[gene.source] and not gene.recurrent
    return reached[end]
