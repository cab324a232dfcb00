"""What can be counted in a network's graph: motifs, effective nodes and paths."""

import numpy as np

from ..compiled import inlined, kernel
from .edges import unpack

# The search for paths also gives up after this many steps for each path that the cap allows.
STEPS_PER_PATH = 100


@kernel
def count(networks: np.ndarray, genes: int, cap: int) -> tuple[np.ndarray, np.ndarray]:
    """A row for each network of what `_count_paths` gives, and one of its motifs."""
    paths, motifs = np.empty((len(networks), 3), np.int64), np.zeros((len(networks), 11), np.int64)
    for network in range(len(networks)):
        paths[network, 0], paths[network, 1], paths[network, 2] = _count_paths(networks[network], genes, cap)
        _count_motifs(networks[network], genes, motifs[network])
    return paths, motifs


@inlined
def _count_motifs(edges: np.ndarray, genes: int, counts: np.ndarray) -> None:
    """In the order of MOTIFS. Further edges among a motif's genes do not disqualify it."""
    link = np.zeros((genes, genes), np.int8)
    for edge in edges:
        a, b, sign = unpack(edge)
        link[a, b] = sign
    for edge in edges:
        a, b, sign = unpack(edge)
        if a == b:
            counts[0 + (sign < 0)] += 1
            continue
        if a < b and link[b, a] == -sign:
            counts[4] += 1
        elif a < b and link[b, a] == sign:
            counts[2 + (sign < 0)] += 1
            counts[5 + (sign < 0)] += link[a, a] > 0 and link[b, b] > 0
        for c in range(genes):
            if link[b, c] and c != a and c != b:
                counts[7 + (sign * link[b, c] != link[a, c])] += link[a, c] != 0
                counts[9 + (sign * link[b, c] != link[c, a])] += link[c, a] != 0 and a < b and a < c


@inlined
def _count_paths(edges: np.ndarray, genes: int, cap: int) -> tuple[int, int, bool]:
    """The effective nodes (the output among them), the simple paths from input to output, and whether the
    count of paths stopped short."""
    # Edges are sorted by target, so the regulators of gene g are those of edges first[g] to first[g + 1].
    first, sources = np.zeros(genes + 1, np.int64), np.empty(len(edges), np.int64)
    for index in range(len(edges)):
        sources[index], target, _ = unpack(edges[index])
        first[target + 1] += 1
    for gene in range(genes):
        first[gene + 1] += first[gene]

    effective, free = np.zeros(genes, np.bool_), np.zeros(genes, np.bool_)
    effective[genes - 1] = free[0] = True
    spreading = True
    while spreading:
        spreading = False
        for edge in edges:
            source, target, _ = unpack(edge)
            spreading |= (effective[target] and not effective[source]) or (free[source] and not free[target])
            effective[source] |= effective[target]
            free[target] |= free[source]
    n_effective = 0
    for gene in range(genes):
        n_effective += effective[gene]

    # Walk back from the output, through genes that the input reaches and that are not yet on the path.
    path, next_edge = np.empty(genes, np.int64), np.empty(genes, np.int64)
    path[0], next_edge[0], free[genes - 1] = genes - 1, first[genes - 1], False
    depth = paths = steps = 0
    while depth >= 0:
        gene, index = path[depth], next_edge[depth]
        if index == first[gene + 1]:
            free[gene] = True
            depth -= 1
            continue
        next_edge[depth], source = index + 1, sources[index]
        steps += free[source]
        if (source == 0 and paths == cap) or steps > STEPS_PER_PATH * cap:
            return n_effective, paths, True
        if source == 0:
            paths += 1
        elif free[source]:
            depth += 1
            path[depth], next_edge[depth], free[source] = source, first[source], False
    return n_effective, paths, False
