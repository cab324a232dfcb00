"""A network is a sorted array of edges, each one int16: its target, then its source, then 1 if it represses."""

from typing import Any

import numpy as np

from ..compiled import inlined, kernel, part
from ..vector import above, greater, lesser, put_window, where_above, where_equal, window

# Vectors compare whole numbers as unsigned, so this is past every edge.
BEYOND = -1
_LANES = 32


@inlined
def unpack(edge: Any) -> tuple[Any, Any, Any]:
    """The source, the target and the sign. `unpack.py_func` does the same for arrays."""
    return (edge >> 1) & 127, edge >> 8, 1 - 2 * (edge & 1)


@kernel
def from_matrices(matrices: np.ndarray, total: int) -> tuple[np.ndarray, np.ndarray]:
    """The `total` edges of a stack of J, one network after another, and how many each has."""
    edges, counts, done = np.empty(total + 1, np.int16), np.empty(len(matrices), np.int64), 0
    for network, matrix in enumerate(matrices):
        counts[network] = -done
        for target in range(len(matrix)):
            for source in range(len(matrix)):
                edges[np.uintp(done)] = target << 8 | source << 1 | (matrix[target, source] < 0)
                done += matrix[target, source] != 0
        counts[network] += done
    return edges[:total], counts


def pack(source: np.ndarray, target: np.ndarray, sign: np.ndarray) -> np.ndarray:
    return np.sort(target.astype(np.int16) << 8 | source.astype(np.int16) << 1 | (sign < 0), axis=-1)


def to_matrix(edges: np.ndarray, genes: int) -> np.ndarray:
    """J, where `J[i, j]` is the regulation of gene i by gene j."""
    matrix = np.zeros((genes, genes), np.int8)
    source, target, sign = unpack.py_func(edges)
    matrix[target, source] = sign
    return matrix


@inlined
def below(rng: np.random.Generator, n: int) -> int:
    return int(rng.random() * n)


@inlined
def _split(uniform: float, n: int) -> tuple[int, float]:
    """A whole number below n, and what is left of the random number's bits."""
    whole = int(uniform * n)
    return whole, uniform * n - whole


@inlined
def _edge(uniform: float, genes: int) -> int:
    target, rest = _split(uniform, genes)
    return target << 8 | int(rest * 2 * genes)


@part
def _replace(edges: np.ndarray, out: np.ndarray, old: int, new: int) -> bool:
    """Copy the edges with `new` in place of `old`, still sorted, and say whether no other edge links its pair."""
    linked = 0
    for at in range(0, len(edges), _LANES):
        before, here = window(edges, at - 1, _LANES, 0), window(edges, at, _LANES, BEYOND)
        before = where_above(old, before, before, here)
        here = where_above(old, here, here, window(edges, at + 1, _LANES, BEYOND))
        put_window(out, at, greater(before, lesser(here, new)))
        linked |= above(where_equal(here >> 1, new >> 1, 1, 0), 0)
    return not linked


@part
def mutate(edges: np.ndarray, out: np.ndarray, genes: int, rng: np.random.Generator) -> None:
    """Delete a random edge, then add one at a random free pair. The move is symmetric, as Metropolis sampling needs."""
    while True:
        slot, rest = _split(rng.random(), len(edges))
        if _replace(edges, out, edges[np.uintp(slot)], _edge(rest, genes)):
            return


def random_networks(n: int, genes: int, n_edges: int, rng: np.random.Generator) -> np.ndarray:
    return np.sort(_random_edges(n, genes, n_edges, rng), axis=1)


@kernel
def _random_edges(n: int, genes: int, n_edges: int, rng: np.random.Generator) -> np.ndarray:
    networks, taken = np.empty((n, n_edges), np.int16), np.zeros(2**14, np.bool_)
    for edges in networks:
        for count in range(n_edges):
            new = _edge(rng.random(), genes)
            while taken[new >> 1]:
                new = _edge(rng.random(), genes)
            taken[new >> 1], edges[count] = True, new
        for edge in edges:
            taken[edge >> 1] = False
    return networks
