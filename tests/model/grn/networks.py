"""Networks to test on."""

from functools import cache

import numpy as np

from evolarium.model import grn
from evolarium.model.grn import multicanonical
from evolarium.model.grn.edges import to_matrix
from evolarium.model.grn.landscape import Landscape


def random_matrices(n, genes, edges, seed=0):
    landscape = Landscape(grn.Parameters(genes=genes, edges=edges))
    return np.array([to_matrix(network, genes) for network in landscape.random(n, np.random.default_rng(seed))])


@cache
def from_every_bin(each):
    """As many networks from each of the 100 bins, spread along an entropic chain."""
    landscape, rng = Landscape(grn.Parameters()), np.random.default_rng(0)
    chain = multicanonical.Chain.starting(landscape.random(2, rng))
    stops = np.arange(1, 50_001) * max(80, each)
    _, states = multicanonical.advance(landscape.walk, chain, grn.wang_landau(5_000_000), stops, rng)
    networks = states.reshape(-1, 80)
    bins = np.minimum(landscape.scores(networks) * 100, 99).astype(int)
    chosen = np.concatenate([rng.choice(np.flatnonzero(bins == b), each) for b in range(100)])
    return np.array([to_matrix(network, 32) for network in networks[chosen]])
