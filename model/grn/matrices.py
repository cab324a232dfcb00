"""The model for users' own networks. J has shape (..., N, N), and `J[i, j]` is the regulation of i by j."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import multicanonical
from .edges import from_matrices, unpack
from .landscape import Fitness, Landscape
from .multicanonical import Chain
from .names import BINS, CRITERIA, WALKERS
from .parameters import MAX_GENES, Parameters

Columns = dict[str, np.ndarray]

# The networks of a block, which bounds both working memory and the wait for Ctrl-C.
_BLOCK = 256


def _each(matrices: ArrayLike, measure: Callable[[Landscape, np.ndarray], Columns], **settings: Any) -> Columns:
    """Measure the networks in blocks of one size, and give each result the shape of their stack."""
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
    landscape, firsts = Landscape(Parameters(genes=genes, edges=1, **settings)), np.cumsum(counts) - counts
    results: Columns = {}
    for size in np.unique(counts) if len(counts) else [0]:
        alike = np.flatnonzero(counts == size)
        for block in np.array_split(alike, 1 + len(alike) // _BLOCK):
            for name, values in measure(landscape, edges[firsts[block, None] + np.arange(size)]).items():
                if name not in results:
                    results[name] = np.empty((len(counts), *values.shape[1:]), values.dtype)
                results[name][block] = values
    return {name: values.reshape(array.shape[:-2] + values.shape[1:])[()] for name, values in results.items()}


def _one(matrices: ArrayLike, measure: Callable[[Landscape, np.ndarray], np.ndarray], **settings: Any) -> np.ndarray:
    return _each(matrices, lambda *arguments: {"": measure(*arguments)}, **settings)[""]


def fitness(J: ArrayLike, *, beta: float = 2.0, mu: float = 0.0) -> np.ndarray:
    """The paper's Eq 3."""
    return _one(J, Landscape.scores, beta=beta, mu=mu)


def robustness(J: ArrayLike, *, beta: float = 2.0, mu: float = 0.0) -> np.ndarray:
    """The mean fitness after deleting one edge (Eq 4)."""
    return _one(J, lambda landscape, networks: landscape.robustness(networks)[0], beta=beta, mu=mu)


def is_bistable(J: ArrayLike, criterion: str = "strict", *, beta: float = 2.0, mu: float = 0.0) -> np.ndarray:
    if criterion not in CRITERIA:
        raise ValueError(f"criterion must be {' or '.join(map(repr, CRITERIA))}, not {criterion!r}")
    return _one(J, lambda landscape, networks: landscape.switches(networks, criterion) > 0, beta=beta, mu=mu)


def hysteresis(J: ArrayLike, steps: int = 1000, *, beta: float = 2.0, mu: float = 0.0) -> np.ndarray:
    """The output as the input rises from 0 to 1, and as it falls, both in rising order: (..., 2, steps + 1)."""
    if steps < 1:
        raise ValueError("steps must be at least 1")
    return _one(J, partial(Landscape.hysteresis, steps=steps), beta=beta, mu=mu)


def measure(J: ArrayLike, **settings: Any) -> Columns:
    """Every measurement, by its name in the archive. Takes `beta`, `mu`, `essential_below` and `max_paths`.

    `edge_essential` has the shape of J.
    """

    def every(landscape: Landscape, networks: np.ndarray) -> Columns:
        results, (source, target, _) = landscape.measure(networks), unpack.py_func(networks)
        essential = np.zeros((len(networks), *[landscape.parameters.genes] * 2), bool)
        essential[np.arange(len(networks))[:, None], target, source] = results["edge_essential"]
        return results | {"edge_essential": essential}

    return _each(J, every, **settings)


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
