"""A champion's network, with its duplicated segments marked."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from ...model.sdneat.network import Network, colour

# Past this, the weakest links are left out.
MOST_LINKS = 400


def draw_network(network: Network) -> Figure:
    names, segments, depth = network.node_names(), network.node_segments(), network.node_depths()
    sensors = network.interface.inputs + 1
    ends = sensors + network.interface.outputs
    depth[ends:] = np.maximum(depth[ends:], 1)
    depth[sensors:ends] = depth[ends:].max(initial=0) + 1
    places, tallest = np.zeros((len(names), 2)), np.bincount(depth).max()
    for level in np.unique(depth):
        nodes = np.flatnonzero(depth == level)
        # Hidden columns are staggered, so that a link does not run through the nodes that it passes.
        stagger = 0.2 * (-1) ** level * (0 < level < depth.max())
        places[nodes] = np.column_stack([[level] * len(nodes), -(np.arange(len(nodes)) + 0.5 + stagger) / len(nodes)])
    figure = Figure((9, min(6.5, 2.2 + 0.27 * tallest)), layout="constrained")
    axes, size = figure.subplots(), min(20, 330 / tallest, 400 / depth.max())

    links = network.genes[network.genes["enabled"]]
    for link in links[np.argsort(np.abs(links["weight"]))[-MOST_LINKS:]]:
        start, end = places[link["source"]], places[link["target"]]
        width, style = 0.4 + min(abs(link["weight"]), 8) / 3.5, "-" if link["weight"] > 0 else "--"
        look: Any = {"color": colour(link["segment"]), "linewidth": width, "linestyle": style}
        look["alpha"] = 1 if link["segment"] else 0.45
        if link["source"] == link["target"]:
            loop = {"boxstyle": f"circle,pad={size / 25}", "fill": False, **look}
            axes.annotate(" ", start, (0, size * 0.6), textcoords="offset points", ha="center", va="center", bbox=loop)
        else:
            bend: Any = {"connectionstyle": f"arc3,rad={0.35 if link['recurrent'] else 0.05}", "shrinkB": size / 2 + 1}
            axes.add_patch(FancyArrowPatch(start, end, arrowstyle="-|>", mutation_scale=8, **bend, **look))
    for name, place, segment in zip(names, places, segments, strict=True):
        axes.plot(*place, "o", markersize=size, color=colour(segment) if segment else "#e6e6e6", zorder=4)
        axes.text(
            place[0], place[1], name, ha="center", va="center", size=size / 3, color="w" if segment else "k", zorder=5
        )

    signs: Any = {"positive": "-", "negative": "--"}
    key = [Line2D([], [], color=colour(0), linestyle=style, label=name) for name, style in signs.items()]
    key += [Line2D([], [], color=colour(s), label=f"segment {s}") for s in np.unique(links["segment"])[:7] if s]
    axes.legend(handles=key, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=8)
    axes.set(xlim=(-0.2, depth.max() + 0.2), ylim=(-1.03, 0.03))
    axes.axis("off")
    return figure
