"""A genome is an array of link genes, in order of innovation number. Its nodes are those that the genes join.

Links that are not recurrent, disabled ones included, never form a cycle, and a recurrent link always closes one.
A hidden node is born with the first gene that leads to it.
"""

import numpy as np

from ..compiled import kernel, part
from .parameters import Interface

GENE = np.dtype(
    [
        ("weight", "<f8"),
        ("innovation", "<i8"),
        ("source", "<i4"),
        ("target", "<i4"),
        # Read down the genome, these list the genes in the order in which they are evaluated.
        ("turn", "<i4"),
        # 0, or which of the genome's duplications made the gene.
        ("segment", "<i2"),
        ("enabled", "?"),
        ("recurrent", "?"),
    ],
)


def minimal(interface: Interface) -> np.ndarray:
    """Every input and the bias linked to every output, with weights of 0."""
    sensors = interface.inputs + 1
    genes = np.zeros(sensors * interface.outputs, GENE)
    genes["innovation"] = genes["turn"] = np.arange(len(genes))
    genes["source"], genes["target"] = genes["turn"] % sensors, sensors + genes["turn"] // sensors
    genes["enabled"] = True
    return genes


@part
def first_hidden(interface: Interface) -> int:
    return interface.inputs + 1 + interface.outputs


@part
def count_nodes(genes: np.ndarray) -> int:
    last = 0
    for gene in genes:
        last = max(last, gene.target)
    return last + 1


@kernel
def depths(genes: np.ndarray) -> np.ndarray:
    """The most links that are not recurrent on any path to each node."""
    depth = np.zeros(count_nodes(genes), np.int64)
    for _ in range(len(depth) + 1):
        settled = True
        for gene in genes:
            if not gene.recurrent and depth[gene.target] <= depth[gene.source]:
                depth[gene.target], settled = depth[gene.source] + 1, False
        if settled:
            return depth
    raise ValueError("links that are not recurrent form a cycle")


@kernel
def ranking(keys: np.ndarray) -> np.ndarray:
    """A stable argsort, compiled once."""
    return np.argsort(keys, kind="mergesort")


@kernel
def arrange(genes: np.ndarray) -> None:
    """Set `turn`, so that each node is evaluated after those that feed it and before those that feed back to it."""
    depth = depths(genes)
    keys = np.empty(len(genes))
    for index, gene in enumerate(genes):
        keys[index] = depth[gene.target] * len(depth) + gene.target
    for index, turn in enumerate(ranking(keys)):
        genes[index].turn = turn


@part
def copy_genes(genes: np.ndarray, into: np.ndarray, start: int) -> None:
    for index in range(len(genes)):
        into[start + index] = genes[index]


@kernel
def resized(genes: np.ndarray, length: int) -> np.ndarray:
    """A copy with room for `length` genes."""
    longer = np.empty(length, GENE)
    copy_genes(genes[:length], longer, 0)
    return longer


@part
def insert(
    genes: np.ndarray, count: int, innovation: int, source: int, target: int, weight: float, recurrent: bool
) -> None:
    """Put an enabled gene in its place among the first `count`."""
    while count and genes[count - 1].innovation > innovation:
        genes[count] = genes[count - 1]
        count -= 1
    gene = genes[count]
    gene.innovation, gene.source, gene.target, gene.weight = innovation, source, target, weight
    gene.segment, gene.enabled, gene.recurrent = 0, True, recurrent
