"""The Markov chain that writes SeRANN sources."""

import random
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, islice
from statistics import NormalDist

from .network import PAPER, Dimensions
from .parser import parse
from .tokens import SourceError

MERGE = "con = concatenate([Reshape((1, -1))(X_layer), Reshape((1, -1))(g_layer)])"

# The most layers that a source has on each variable; the ribosome has a slot for each.
MAX_LAYERS = {"X_layer": 6, "g_layer": 5, "con": 4}

TRANSITIONS: dict[str, dict[str, dict[str, float]]] = {
    "X_layer": {
        "start": {"conv": 0.6, "dense": 0.1, "pool": 0.1, "end": 0.2},
        "dense": {"dense": 0.1, "conv": 0.2, "norm": 0.2, "end": 0.5},
        "conv": {"pool": 0.4, "conv": 0.2, "norm": 0.2, "dense": 0.1, "end": 0.1},
        "pool": {"conv": 0.4, "dense": 0.3, "end": 0.3},
        "norm": {"dense": 0.2, "pool": 0.1, "end": 0.7},
    },
    "g_layer": {
        "start": {"dense": 0.4, "conv": 0.4, "end": 0.2},
        "dense": {"dense": 0.1, "conv": 0.2, "norm": 0.2, "end": 0.5},
        "conv": {"dense": 0.3, "conv": 0.2, "norm": 0.2, "end": 0.3},
        "norm": {"dense": 0.2, "conv": 0.15, "end": 0.65},
    },
    "con": {
        "start": {"dense": 1.0},
        "dense": {"dense": 0.2, "norm": 0.2, "end": 0.6},
        "norm": {"dense": 0.1, "end": 0.9},
    },
}

# Mean, standard deviation, least and most.
_UNITS = {"X_layer": (64, 8, 8, 128), "g_layer": (64, 15, 8, 128), "con": (128, 30, 32, 256)}
_STANDARD_NORMAL = NormalDist()


def generate(n: int, seed: int = 0, dimensions: Dimensions = PAPER) -> list[str]:
    """Draw `n` sources that build. Some exceed the parameter cap."""
    return list(islice(stream(seed, dimensions), n))


def stream(seed: int, dimensions: Dimensions = PAPER) -> Iterator[str]:
    # Only `random()` is promised to give the same stream in every Python, so all draws come from it.
    rng = random.Random(seed)
    while True:
        branches = {name: _branch(name, rng) for name in TRANSITIONS}
        if any(len(lines) > MAX_LAYERS[name] for name, lines in branches.items()):
            continue
        loss_weight = f"loss_weight = 0.{int(rng.random() * 10_000):04d}"
        source = "\n".join([*branches["X_layer"], *branches["g_layer"], MERGE, *branches["con"], loss_weight])
        try:
            parse(source, dimensions)
        except SourceError:
            continue
        yield source


def _branch(name: str, rng: random.Random) -> list[str]:
    lines: list[str] = []
    state = "start"
    while True:
        options = TRANSITIONS[name][state]
        edges = list(accumulate(options.values()))
        state = list(options)[bisect(edges, rng.random() * edges[-1])]
        if state == "end":
            return lines
        lines.append(f"{name} = {_layer(state, name, rng)}({name})")


def _layer(kind: str, name: str, rng: random.Random) -> str:
    def normal(mean: float, deviation: float, least: int, most: int) -> float:
        return min(max(mean + deviation * _STANDARD_NORMAL.inv_cdf(rng.random() or 0.5), least), most)

    match kind:
        case "dense":
            activation = "relu" if rng.random() < 0.8 else "sigmoid"
            return f"Dense(units={round(normal(*_UNITS[name]))}, activation='{activation}')"
        case "conv":
            filters = 2 ** int(normal(4.5, 1, 0, 6))
            width = int(normal(6, 1.3, 2, 10))
            stride = 1 if rng.random() < 0.8 else 2
            conv = "Conv2D" if name == "X_layer" else "Conv1D"
            return f"{conv}(filters={filters}, kernel_size={width - 1 + width % 2}, strides={stride})"
        case "pool":
            return f"MaxPool2D(pool_size={round(normal(2, 1.1, 2, 5))})"
    return "BatchNormalization()"
