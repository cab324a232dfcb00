"""A network is a sorted array of edges, each one int16: its target, then its source, then 1 if it represses."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..compiled import inlined, kernel, part


@inlined
def unpack(edge: Any) -> tuple[Any, Any, Any]:
    """The source, the target and the sign. `unpack.py_func` does the same for arrays."""
    return (edge >> 1) & 127, edge >> 8, 1 - 2 * (edge & 1)


def from_matrix(matrix: np.ndarray) -> np.ndarray:
    target, source = np.nonzero(matrix)
    return pack(source, target, matrix[target, source])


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
def _replace(edges: np.ndarray, slot: int, genes: int, rng: np.random.Generator) -> None:
    """Put an edge of random sign, at a random pair that no other edge links, in place of `edges[slot]`."""
    while True:
        new = below(rng, genes) << 8 | below(rng, 2 * genes)
        # A binary search with no branch to mispredict. Unsigned indices spare Numba its check for negative ones.
        place, span = 0, len(edges)
        while span > 1:
            half = span >> 1
            place += half & -int(edges[np.uintp(place + half - 1)] >> 1 < new >> 1)
            span -= half
        pair = edges[np.uintp(place)] >> 1
        if pair != new >> 1 or place == slot:
            break
    place += pair < new >> 1
    place -= place > slot
    direction = 1 if place > slot else -1
    for index in range(slot, place, direction):
        edges[np.uintp(index)] = edges[np.uintp(index + direction)]
    edges[place] = new


@intrinsic
def copy(_: Any, source: Any, target: Any) -> Any:
    """`target[:] = source` for contiguous arrays. A loop as short as a network is never vectorised."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        old, new = (context.make_array(source)(context, builder, value) for value in values)
        cgutils.raw_memcpy(builder, new.data, old.data, old.nitems, old.itemsize)
        return context.get_dummy_value()

    return types.void(source, source), generate


@part
def mutate(edges: np.ndarray, out: np.ndarray, genes: int, rng: np.random.Generator) -> None:
    """Delete a random edge, then add one. The move is symmetric, as Metropolis sampling needs."""
    copy(edges, out)
    _replace(out, below(rng, len(edges)), genes, rng)


@kernel
def random_networks(n: int, genes: int, n_edges: int, rng: np.random.Generator) -> np.ndarray:
    networks = np.empty((n, n_edges), np.int16)
    for network in range(n):
        for count in range(n_edges):
            # The new edge replaces a stand-in that keeps the order.
            networks[network, count] = 2**15 - 1
            _replace(networks[network, : count + 1], count, genes, rng)
    return networks
