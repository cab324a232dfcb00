"""The model for users' own networks. J has shape (..., N, N), and `J[i, j]` is the regulation of i by j."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import multicanonical
from .edges import from_matrices, to_matrix
from .landscape import Fitness, Landscape
from .multicanonical import Chain
from .names import BINS, CRITERIA, WALKERS
from .parameters import MAX_GENES, Parameters


def _networks(matrices: ArrayLike, **settings: Any) -> tuple[Landscape, np.ndarray, np.ndarray]:
    """Their landscape, all their edges one after another, and how many each has, in the shape of their stack."""
    array = np.asarray(matrices)
    if array.ndim < 2 or array.shape[-1] != array.shape[-2] or not 2 <= array.shape[-1] <= MAX_GENES:
        raise ValueError(f"J must have shape (..., N, N) with N from 2 to {MAX_GENES}, not {array.shape}")
    blocks = np.array_split(array.ravel(), 1 + array.size // 2**18)
    if not all(((block == 0) | (block == 1) | (block == -1)).all() for block in blocks):
        raise ValueError("J must hold only -1, 0 and 1")
    genes = array.shape[-1]
    edges, counts = from_matrices(
        np.ascontiguousarray(array, np.int8).reshape(-1, genes, genes), np.count_nonzero(array)
    )
    return Landscape(Parameters(genes=genes, edges=1, **settings)), edges, counts.reshape(array.shape[:-2])


def _each(matrices: ArrayLike, measure: Callable[[Landscape, np.ndarray], Any], **settings: Any) -> np.ndarray:
    landscape, edges, counts = _networks(matrices, **settings)
    results = np.array([measure(landscape, own) for own in np.split(edges, np.cumsum(counts))[:-1]])
    return results.reshape(counts.shape + results.shape[1:])


def fitness(J: ArrayLike, *, beta: float = 2.0, mu: float = 0.0) -> np.ndarray:
    """The paper's Eq 3."""
    landscape, edges, counts = _networks(J, beta=beta, mu=mu)
    scores, sizes = np.empty(counts.size), counts.ravel()
    for size in np.unique(sizes):
        alike = sizes == size
        scores[alike] = landscape.scores(edges[np.repeat(alike, sizes)].reshape(alike.sum(), size))
    return scores.reshape(counts.shape)[()]


def robustness(J: ArrayLike, *, beta: float = 2.0, mu: float = 0.0) -> np.ndarray:
    """The mean fitness after deleting one edge (Eq 4)."""
    return _each(J, lambda landscape, edges: landscape.robustness(edges)[0], beta=beta, mu=mu)[()]


def is_bistable(J: ArrayLike, criterion: str = "strict", *, beta: float = 2.0, mu: float = 0.0) -> np.ndarray:
    if criterion not in CRITERIA:
        raise ValueError(f"criterion must be {' or '.join(map(repr, CRITERIA))}, not {criterion!r}")
    return _each(J, lambda landscape, edges: landscape.switch(edges, criterion) > 0, beta=beta, mu=mu)[()]


def hysteresis(J: ArrayLike, steps: int = 1000, *, beta: float = 2.0, mu: float = 0.0) -> np.ndarray:
    """The output as the input rises from 0 to 1, and as it falls, both in rising order: (..., 2, steps + 1)."""
    if steps < 1:
        raise ValueError("steps must be at least 1")
    return _each(J, lambda landscape, edges: landscape.hysteresis(edges, steps), beta=beta, mu=mu)


def measure(J: ArrayLike, **settings: Any) -> dict[str, np.ndarray]:
    """Every measurement, by its name in the archive. Takes `beta`, `mu`, `essential_below` and `max_paths`.

    `edge_essential` has the shape of J.
    """

    def one(landscape: Landscape, edges: np.ndarray) -> dict[str, Any]:
        result = landscape.measure(edges)
        essential = to_matrix(edges[result["edge_essential"]], landscape.parameters.genes) != 0
        return result | {"edge_essential": essential}

    results = _each(J, one, **settings)
    columns = {name: np.array([result[name] for result in results.flat]) for name in next(results.flat, ())}
    return {name: column.reshape(results.shape + column.shape[1:])[()] for name, column in columns.items()}


def wang_landau(proposals: int = 10**7, seed: int = 0, fitness: Fitness | None = None, **settings: Any) -> np.ndarray:
    """Weights for `sample`. Takes `genes`, `edges`, `beta` and `mu`."""
    if proposals < 1:
        raise ValueError("proposals must be at least 1")
    landscape, rng = Landscape(Parameters(**settings), fitness), np.random.default_rng(seed)
    return multicanonical.wang_landau(landscape.walk, landscape.random(WALKERS, rng), proposals, rng)


def sample(
    log10_omega: ArrayLike, proposals: int = 10**7, seed: int = 0, fitness: Fitness | None = None, **settings: Any
) -> Chain:
    """One entropic chain with the given weights, from random networks. Takes `genes`, `edges`, `beta` and `mu`."""
    weights = np.asarray(log10_omega, np.float64)
    if weights.shape != (BINS,) or not np.isfinite(weights).any() or proposals < 1:
        raise ValueError(f"log10_omega must hold {BINS} numbers, not all NaN, and proposals must be at least 1")
    landscape, rng = Landscape(Parameters(**settings), fitness), np.random.default_rng(seed)
    chain = Chain.starting(landscape.random(WALKERS, rng))
    return multicanonical.advance(landscape.walk, chain, weights, np.array([proposals], np.int64), rng)[0]
