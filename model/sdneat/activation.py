"""Evaluate a genome's network.

One pass takes a signal right through a feed-forward network. In a recurrent one it crosses one link, as in the
NEAT paper: each node sees the present inputs, and the other nodes' values from the pass before.
"""

import math

import numpy as np

from ..compiled import inlined, kernel, part
from .genome import count_nodes
from .parameters import Interface

SLOPE = 4.9

# Links in the order of evaluation. Only a node's last link names it as `target`; the others have -1.
LINK = np.dtype([("weight", "<f8"), ("source", "<u4"), ("target", "<i4")], align=True)


@kernel
def workspace(starts: np.ndarray, interface: Interface) -> tuple[np.ndarray, np.ndarray]:
    """Room for the links and the node values of any of the genomes."""
    most = 0
    for genome in range(len(starts) - 1):
        most = max(most, starts[genome + 1] - starts[genome])
    return np.empty(most, LINK), np.empty(2 * (most + interface.inputs + 1))


@inlined
def wire(genes: np.ndarray, room: tuple[np.ndarray, np.ndarray], interface: Interface) -> tuple[np.ndarray, np.ndarray]:
    """The part of a workspace that the genome needs, with its links laid out."""
    nodes = count_nodes(genes)
    past = nodes if interface.recurrent else 0
    return room[0][: _lay_out(genes, room[0], interface.inputs, past)], room[1][: nodes + past]


@part
def _lay_out(genes: np.ndarray, links: np.ndarray, inputs: int, past: int) -> int:
    """A node's value from the pass before lies `past` places after its present one."""
    count = first = 0
    for place in range(len(genes)):
        gene = genes[genes[place].turn]
        last = place + 1 == len(genes) or genes[genes[place + 1].turn].target != gene.target
        # A node with no enabled link into it still has a value.
        if gene.enabled or (last and count == first):
            link, count = links[count], count + 1
            link.weight, link.source = (gene.weight, gene.source) if gene.enabled else (0.0, gene.target)
            link.source += past if link.source > inputs else 0
            link.target = -1
        if last:
            links[count - 1].target, first = gene.target, count
    return count


@part
def reset(values: np.ndarray, interface: Interface) -> None:
    for node in range(len(values)):
        values[node] = 0.0
    values[interface.inputs] = interface.bias


@part
def activate(links: np.ndarray, values: np.ndarray, recurrent: bool) -> None:
    past = len(values) // 2 if recurrent else 0
    for node in range(past):
        values[past + node] = values[node]
    total = 0.0
    for link in links:
        total += link.weight * values[link.source]
        if link.target >= 0:
            values[np.uint32(link.target)], total = 1 / (1 + math.exp(-SLOPE * total)), 0.0


@kernel
def build(genes: np.ndarray, interface: Interface) -> tuple[np.ndarray, np.ndarray]:
    """One genome's links, and its node values at rest."""
    links, values = wire(genes, (np.empty(len(genes), LINK), np.empty(2 * count_nodes(genes))), interface)
    reset(values, interface)
    return links, values


@kernel
def step(links: np.ndarray, values: np.ndarray, recurrent: bool) -> None:
    activate(links, values, recurrent)
