"""Segmental duplication, and the control that grows a genome by as much without it."""

import numpy as np

from ..compiled import kernel, part
from .chance import uniform, within
from .genome import arrange, count_nodes, first_hidden, insert, resized
from .parameters import MAX_GENES, Interface, Rates
from .structure import Innovations, add_link, add_node, fresh


@kernel
def find_segment(genes: np.ndarray, interface: Interface, rng: np.ndarray) -> np.ndarray:
    """The places of the genes on a path from an input, through hidden nodes, to an output. Empty if there is none.

    The thesis walks at random, and starts again after a dead end or a direct link. This draws from the same
    distribution in one pass, by weighing each step by the chance that such a walk would succeed from there.
    """
    nodes, hidden = count_nodes(genes), first_hidden(interface)
    exits, success, odds = np.zeros(nodes), np.zeros(nodes), np.zeros(len(genes))
    for gene in genes:
        exits[gene.source] += gene.enabled and not gene.recurrent
    for place in range(len(genes) - 1, -1, -1):
        index = genes[place].turn
        gene = genes[index]
        if gene.enabled and not gene.recurrent and (gene.source < interface.inputs or gene.source >= hidden):
            onward = success[gene.target] if gene.target >= hidden else 1.0 * (gene.source >= hidden)
            odds[index] = onward / exits[gene.source]
            success[gene.source] += odds[index]

    path, length = np.empty(nodes, np.int64), 0
    index = _draw(genes, odds, 0, interface.inputs, rng)
    while index >= 0:
        path[length], length = index, length + 1
        node = genes[index].target
        index = _draw(genes, odds, node, node + 1, rng)
    return path[:length]


@part
def _draw(genes: np.ndarray, odds: np.ndarray, first: int, end: int, rng: np.ndarray) -> int:
    """A gene whose source is from `first` up to `end`, by its odds; -1 if none has any."""
    chosen, total = -1, 0.0
    for index, gene in enumerate(genes):
        if first <= gene.source < end and odds[index] > 0:
            total += odds[index]
            chosen = index if uniform(rng) * total <= odds[index] else chosen
    return chosen


@kernel
def duplicate(
    genes: np.ndarray, interface: Interface, rates: Rates, innovations: Innovations, rng: np.ndarray
) -> np.ndarray:
    """Copy a segment of k hidden nodes as k new nodes and k + 1 new links, with strongly perturbed weights."""
    path, count = find_segment(genes, interface, rng), len(genes)
    if not len(path) or count + len(path) > MAX_GENES:
        return genes
    segment = 0
    for gene in genes:
        segment = max(segment, gene.segment)
    grown, node = resized(genes, count + len(path)), count_nodes(genes)
    number, source = fresh(innovations.next, len(path)), np.int64(genes[path[0]].source)
    for step, index in enumerate(path):
        target = node + step if step < len(path) - 1 else genes[index].target
        weight = capped(genes[index].weight + within(rng, rates.duplication_power * rates.power), rates)
        insert(grown, count + step, number + step, source, target, weight, np.bool_(False))
        grown[count + step].segment, source = segment + 1, target
    arrange(grown)
    return grown


@kernel
def grow_as_if_duplicated(
    genes: np.ndarray, interface: Interface, rates: Rates, innovations: Innovations, rng: np.ndarray
) -> np.ndarray:
    """As many nodes and enabled links as a duplication would add: each of k splits adds one of both."""
    links = len(find_segment(genes, interface, rng))
    for _ in range(links - 1):
        genes = add_node(genes, interface, rates, innovations, rng)
    # A link of the kind that was drawn may have no place, so it is drawn again.
    count = len(genes)
    for _ in range(20 if links else 0):
        genes = add_link(genes, interface, rates, innovations, rng)
        if len(genes) > count:
            break
    return genes


@part
def capped(weight: float, rates: Rates) -> float:
    return min(max(weight, -rates.weight_cap), rates.weight_cap)
