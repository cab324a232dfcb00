"""Wright-Fisher reproduction: steps 3 and 4 of the paper's evolutionary model."""

from collections.abc import Sequence

import numpy as np

from .development import Adult


def offspring_counts(
    fertility: np.ndarray, viable: np.ndarray, selection_strength: float, rng: np.random.Generator
) -> np.ndarray:
    """Multinomial(N, f), with f in proportion to `fertility ** selection_strength` among the living.

    All zeros if nobody can breed.
    """
    # Relative to the best, so that strong selection does not underflow.
    best = fertility.max(initial=0, where=viable) or 1
    weights = np.where(viable, fertility / best, 0) ** selection_strength * viable
    counts = np.zeros(len(weights), np.int64)
    # Only breeders enter the draw: the last category takes up any rounding error.
    breeders = np.flatnonzero(weights)
    if len(breeders):
        counts[breeders] = rng.multinomial(len(weights), weights[breeders] / weights.sum())
    return counts


def reproduce(
    adults: Sequence[Adult], selection_strength: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None]:
    """Each adult's number of offspring, and the offspring's genotypes in the order of their parents.

    Offspring are drawn from their parent's pool with replacement, so a pool of any size will do.
    The genotypes are None if the population has died out.
    """
    fertility = np.array([adult.fertility for adult in adults])
    counts = offspring_counts(fertility, np.array([adult.viable for adult in adults]), selection_strength, rng)
    broods = []
    for adult, count in zip(adults, counts, strict=True):
        if count and adult.pool:
            edges = np.cumsum(adult.pool.counts)
            broods.append(adult.pool.genotypes(edges.searchsorted(rng.integers(edges[-1], size=count), "right")))
    return counts, np.concatenate(broods) if broods else None
