"""Truncation selection with mutated copies: the paper's Evo50 and Evo90."""

from typing import Any

import numpy as np

from ..compiled import copy, inlined, kernel, part
from .edges import below


@part
def _ranked(values: np.ndarray, rank: int) -> float:
    """The `rank`th greatest of values in random order, by quickselect, which overwrites them."""
    left = len(values)
    while True:
        pivot, above, equal = values[0], 0, 0
        for index in range(left):
            above += values[index] > pivot
            equal += values[index] == pivot
        if above < rank <= above + equal:
            return pivot
        upward, kept = rank <= above, 0
        if not upward:
            rank -= above + equal
        for index in range(left):
            value = values[kept] = values[index]
            kept += (value != pivot) & ((value > pivot) == upward)
        left = kept


@kernel
def select(alive: np.ndarray, fitness: np.ndarray, survivors: int, cap: float, rng: np.random.Generator) -> None:
    """Move the fittest to the front of `alive`, in random order. Fitness counts as at most `cap`."""
    # The order that decides ties is random. Under a cap all survivors tie, and a stable order would stop evolution.
    size = len(alive)
    capped = np.empty(size)
    for index in range(size):
        other = index + below(rng, size - index)
        alive[index], alive[other] = alive[other], alive[index]
        capped[index] = min(fitness[alive[index]], cap)

    least = _ranked(capped.copy(), survivors)
    places = survivors
    for index in range(size):
        places -= capped[index] > least
    kept = 0
    for index in range(size):
        tied = capped[index] == least
        alive[kept], alive[index] = alive[index], alive[kept]
        kept += (capped[index] > least) | (tied & (places > 0))
        places -= tied
    # Those that won a tie came early, so the parents are drawn afresh.
    for index in range(min(survivors, size - survivors)):
        other = index + below(rng, survivors - index)
        alive[index], alive[other] = alive[other], alive[index]


@inlined
def evolve(
    mutate: Any,
    score: Any,
    context: Any,
    founders: np.ndarray,
    genes: int,
    survivors: int,
    generations: int,
    cap: float,
    until_capped: bool,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
    """Every network that was born, its fitness and its parent, then those alive and the generations run.

    With `until_capped` it stops as soon as all that would survive have reached the cap.
    """
    size, copies = len(founders), len(founders) - survivors
    networks = np.empty((size + generations * copies, founders.shape[1]), np.int16)
    fitness, parent = np.empty(len(networks)), np.empty(len(networks), np.int64)
    alive = np.empty(size, np.int64)
    copy(founders, networks[:size])
    score(context, networks[:size], fitness[:size])
    for born in range(size):
        parent[born], alive[born] = -1, born
    born = size
    for _ in range(generations):
        if until_capped:
            at_cap = 0
            for network in alive:
                at_cap += fitness[network] >= cap
            if at_cap >= survivors:
                break
        select(alive, fitness, survivors, cap, rng)
        for child in range(copies):
            parent[born + child], alive[survivors + child] = alive[child % survivors], born + child
            mutate(networks[parent[born + child]], networks[born + child], genes, rng)
        score(context, networks[born : born + copies], fitness[born : born + copies])
        born += copies
    return networks, fitness, parent, alive, (born - size) // copies
