"""A SeRANN's layers as boxes, and a population's clones as a Muller plot."""

from typing import Any

import numpy as np
import xarray
from matplotlib import colormaps

from ...model.serann import Dimensions, SourceError, parse
from ...model.serann.network import Layer

_FILLS = {frozenset([0]): "#f9d9c5", frozenset([1]): "#cfe5f5", frozenset([0, 1]): "#e6e6e6"}


def draw_network(axes: Any, source: str, dimensions: Dimensions, title: str) -> None:
    """Layers that see only the image are orange, and those that see only the genotype blue."""
    axes.axis("off")
    try:
        network = parse(source, dimensions)
    except SourceError:
        axes.set_title(f"{title}\ndoes not build", loc="center")
        return
    # Flattening is left out, so each layer stands for the nearest drawn one above it.
    drawn: list[int] = []
    roots: list[frozenset[int]] = []
    depths: list[int] = []
    for index, layer in enumerate(network.layers):
        hidden = layer.kind == "flatten"
        drawn.append(drawn[layer.inputs[0]] if hidden else index)
        roots.append(frozenset().union(*(roots[i] for i in layer.inputs)) or frozenset([index]))
        depths.append(max((depths[i] for i in layer.inputs), default=-1) + (not hidden))
    places = {}
    for index in dict.fromkeys(drawn):
        row = sorted({i for i in drawn if depths[i] == depths[index]}, key=lambda i: (np.mean(list(roots[i])), i))
        alone = 0.25 + 0.5 * np.mean(list(roots[index]))
        places[index] = (row.index(index) + 0.5) / len(row) if len(row) > 1 else alone, -depths[index]
    heads = {len(drawn) - 2: "class", len(drawn) - 1: "offspring"}
    for index, place in places.items():
        layer = network.layers[index]
        label = f"{heads.get(index) or _label(layer)}\n{' x '.join(str(n) for n in layer.shape if n > 1) or 1}"
        box = {"boxstyle": "round,pad=0.35", "facecolor": _FILLS[roots[index]], "linewidth": 0}
        axes.text(*place, label, ha="center", va="center", size=7.5, bbox=box)
        for above in layer.inputs:
            axes.plot(*zip(places[drawn[above]], place, strict=True), color="#999", linewidth=1)
    axes.set(xlim=(0, 1), ylim=(-max(depths) - 0.5, 0.5))
    axes.set_title(f"{title}\n{network.n_parameters:,} parameters, loss_weight {network.loss_weight:g}", loc="center")


def _label(layer: Layer) -> str:
    names = {
        "dense": "Dense",
        "conv": f"Conv{len(layer.shape) - 1}D, width {layer.width}" + f", stride {layer.stride}" * (layer.stride > 1),
        "pool": f"MaxPool2D, width {layer.width}",
        "norm": "BatchNormalization",
    }
    return ", ".join(filter(None, [names.get(layer.kind, layer.kind), layer.activation]))


def draw_muller(axes: Any, clones: xarray.Dataset) -> None:
    """Each clone lies within the one that it descends from."""
    own, descends = clones.frequency.values.T, clones.descends.values
    total = own.copy()
    for clone in np.flatnonzero(descends >= 0)[::-1]:
        total[descends[clone]] += total[clone]
    # The last row is for the whole population, of which the founders' clones are parts.
    gaps = np.vstack([own, 1 - total[descends < 0].sum(axis=0)])
    gaps /= 1 + np.bincount(descends % len(gaps), minlength=len(gaps))[:, None]
    edges = np.zeros_like(gaps)
    for clone, parent in enumerate(descends):
        edges[clone] = bottom = edges[parent] + gaps[parent]
        edges[parent] = bottom + total[clone]
        colour = colormaps["tab20"]((7 * clone + 1) % 20)
        axes.fill_between(clones.generation, bottom, bottom + total[clone], color=colour, linewidth=0)
    axes.set(xlabel="generation", ylabel="frequency", ylim=(0, 1))
    axes.margins(x=0)
