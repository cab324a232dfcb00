"""One network: its graph with the essential edges marked, and its hysteresis curve."""

from typing import Any

import numpy as np
import xarray
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from ...model import grn
from ..page import panels

_COLOURS = {1: "#009e73", -1: "#cc3311"}


def draw_network(network: xarray.Dataset, genes: int, beta: float, mu: float) -> Figure:
    figure, (graph, curve) = panels(2, height=4.4)
    angles = np.pi - 2 * np.pi * np.arange(genes) / genes
    # The output stands opposite the input.
    order = np.insert(np.arange(genes - 1), genes // 2, genes - 1)
    places = np.column_stack([np.cos(angles), np.sin(angles)])[np.argsort(order)]
    size = min(15, 500 / genes)

    columns = [network[f"edge_{name}"].values.tolist() for name in ("source", "target", "sign", "essential")]
    for source, target, sign, essential in zip(*columns, strict=True):
        style: Any = {
            "color": _COLOURS[sign],
            "linewidth": 1.8 if essential else 0.6,
            "alpha": 1 if essential else 0.35,
        }
        if source == target:
            graph.plot(*(places[source] * 1.09), "o", markersize=size * 0.8, fillstyle="none", color=style["color"],
                       markeredgewidth=style["linewidth"], alpha=style["alpha"])  # fmt: skip
        else:
            head = "-|>" if sign > 0 else "-[,widthB=0.35,lengthB=0"
            bend: Any = {"connectionstyle": "arc3,rad=0.15", "shrinkA": size / 2, "shrinkB": size / 2 + 2}
            graph.add_patch(
                FancyArrowPatch(places[source], places[target], arrowstyle=head, mutation_scale=9, **bend, **style)
            )
    for gene, place in enumerate(places):
        end = gene in (0, genes - 1)
        graph.plot(*place, "o", markersize=size, color="#333" if end else "#e6e6e6", zorder=3)
        label = {0: "in", genes - 1: "out"}.get(gene, str(gene))
        graph.text(
            *place, label, ha="center", va="center", size=size / 2.2, color="white" if end else "black", zorder=4
        )
    key = [("activation", _COLOURS[1], 0.8), ("repression", _COLOURS[-1], 0.8), ("essential", "#333", 2)]
    handles = [Line2D([], [], color=colour, linewidth=width, label=label) for label, colour, width in key]
    graph.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3)
    graph.set(aspect="equal", xlim=(-1.2, 1.2), ylim=(-1.2, 1.2))
    graph.axis("off")

    matrix = np.zeros((genes, genes), np.int8)
    matrix[columns[1], columns[0]] = columns[2]
    up, down = grn.hysteresis(matrix, 200, beta=beta, mu=mu)
    curve.plot(np.linspace(0, 1, 201), up, color="#333", label="input rising")
    curve.plot(np.linspace(0, 1, 201), down, "--", color="#cc79a7", label="input falling")
    curve.set(xlabel="input $I$", ylabel="output", ylim=(-0.03, 1.03))
    curve.legend()
    return figure
