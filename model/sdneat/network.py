"""A genome as a function, as JSON and as a Graphviz graph."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .activation import SLOPE, build, step
from .genome import GENE, arrange, depths
from .parameters import Interface

FIELDS = ("innovation", "source", "target", "weight", "enabled", "recurrent", "segment")
SEGMENT_COLOURS = ("#d55e00", "#009e73", "#cc79a7", "#e69f00", "#0072b2", "#56b4e9")


class Network:
    """Call it with its inputs, without the bias, for a list of its outputs, each from 0 to 1.

    A recurrent network remembers earlier calls until `reset`.
    """

    def __init__(self, genes: np.ndarray, interface: Interface) -> None:
        self.genes, self.interface = genes, interface
        self._links, self._values = build(genes, interface)
        self._count = sensors = interface.inputs
        self._recurrent = interface.recurrent
        self._inputs, self._outputs = self._values[:sensors], self._values[sensors + 1 :][: interface.outputs]

    def __call__(self, inputs: Sequence[float] | np.ndarray) -> list[float]:
        if len(inputs) != self._count:
            raise ValueError(f"the network takes {self._count} inputs, not {len(inputs)}")
        self._inputs[...] = inputs
        step(self._links, self._values, self._recurrent)
        return self._outputs.tolist()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts at rest. Copying the arrays one by one would part the inputs from the nodes."""
        return Network, (self.genes, self.interface)

    def reset(self) -> None:
        self._values[self._count + 1 :] = 0

    @classmethod
    def of(cls, columns: Mapping[str, Any], interface: Interface) -> "Network":
        """From an array for each of `FIELDS`."""
        genes = np.zeros(len(columns["innovation"]), GENE)
        for name in FIELDS:
            genes[name] = columns[name]
        sensors, targets = interface.inputs + 1, np.unique(genes["target"])
        nodes = sensors + len(targets)
        numbered = len(targets) >= interface.outputs > 0 < interface.inputs and (targets == range(sensors, nodes)).all()
        if not (numbered and np.isin(genes["source"], range(nodes)).all()):
            raise ValueError("the genes do not number their nodes as inputs, the bias, outputs and hidden nodes")
        arrange(genes)
        return cls(genes, interface)

    @classmethod
    def from_json(cls, text: str) -> "Network":
        data = json.loads(text)
        interface = Interface(int(data["inputs"]), int(data["outputs"]), float(data["bias"]), bool(data["recurrent"]))
        return cls.of({name: [link[name] for link in data["links"]] for name in FIELDS}, interface)

    def to_json(self) -> str:
        """All that it takes to evaluate the network elsewhere; docs/sdneat.md says how."""
        description = self.interface._asdict() | {
            "slope": SLOPE,
            "order": list(dict.fromkeys(self.genes["target"][self.genes["turn"]].tolist())),
            "links": [dict(zip(FIELDS, gene, strict=True)) for gene in self.genes[list(FIELDS)].tolist()],
        }
        return json.dumps(description, indent=1) + "\n"

    def to_dot(self) -> str:
        """Enabled links, dashed if recurrent. Each duplicated segment has a colour."""
        lines = ["digraph network {", "  rankdir=LR;"]
        for node, (name, segment) in enumerate(zip(self.node_names(), self.node_segments(), strict=True)):
            shape = "circle" if name.startswith("h") else "box"
            lines.append(f'  {node} [label="{name}", shape={shape}, color="{colour(segment)}"];')
        for gene in self.genes[self.genes["enabled"]]:
            style = "dashed" if gene["recurrent"] else "solid"
            look = f'label="{gene["weight"]:.3g}", style={style}, color="{colour(gene["segment"])}"'
            lines.append(f"  {gene['source']} -> {gene['target']} [{look}];")
        return "\n".join([*lines, "}", ""])

    def node_names(self) -> list[str]:
        inputs, outputs, *_ = self.interface
        names = [*(f"in{i}" for i in range(inputs)), "bias", *(f"out{i}" for i in range(outputs))]
        return names + [f"h{i}" for i in range(self.genes["target"].max() + 1 - len(names))]

    def node_segments(self) -> np.ndarray:
        """For each node, 0, or which duplication made it."""
        targets, births = np.unique(self.genes["target"], return_index=True)
        segments = np.zeros(targets[-1] + 1, int)
        segments[targets] = self.genes["segment"][births]
        return segments

    def node_depths(self) -> np.ndarray:
        return depths(self.genes)


def colour(segment: int) -> str:
    return SEGMENT_COLOURS[(segment - 1) % len(SEGMENT_COLOURS)] if segment else "#555555"
