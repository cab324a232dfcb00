"""A SeRANN's architecture as plain data, with Keras's rules for shapes and parameter counts."""

from dataclasses import dataclass
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np

MAX_PARAMETERS = 2_000_000

Shape = tuple[int, ...]
Kind = Literal["image", "genotype", "dense", "conv", "pool", "norm", "flatten", "concatenate"]


@dataclass(frozen=True)
class Dimensions:
    """The sizes of a SeRANN's inputs and outputs."""

    genotype_length: int = 100
    image: Shape = (28, 28, 1)
    classes: int = 10


PAPER = Dimensions()


class Layer(NamedTuple):
    """One node of a network. `shape` is its output without the batch axis, which `axis` also leaves out."""

    kind: Kind
    shape: Shape
    inputs: tuple[int, ...] = ()
    width: int = 1
    stride: int = 1
    activation: str | None = None
    axis: int = -1


# Layers in the order of their construction: the image, the genotype, those that lead to `con`, and then
# its flattening, the classifying head and the replicating head. Both heads give logits.
Architecture = tuple[Layer, ...]


def kernel_shape(layers: Architecture, layer: Layer) -> Shape:
    """The shape of a Dense or convolutional layer's kernel, as Keras lays it out."""
    window = (layer.width,) * (len(layer.shape) - 1) if layer.kind == "conv" else ()
    return (*window, layers[layer.inputs[0]].shape[-1], layer.shape[-1])


def windows(shape: Shape, width: int, stride: int) -> np.ndarray:
    """For each position of a window on an array with channels last, the flat indices of the values under it."""
    places, axes = np.arange(prod(shape), dtype=np.int32).reshape(shape), len(shape) - 1
    corners = places[tuple(slice(0, size - width + 1, stride) for size in shape[:-1])][..., 0]
    return corners.reshape(-1, 1) + places[(slice(width),) * axes].ravel()


def count_parameters(layers: Architecture) -> int:
    total = 0
    for layer in layers:
        if layer.kind in ("dense", "conv"):
            total += prod(kernel_shape(layers, layer)) + layer.shape[-1]
        elif layer.kind == "norm":
            total += 2 * layer.shape[layer.axis]
    return total


def count_units(layers: Architecture) -> int:
    """The outputs of the Dense and convolutional layers for one example, the heads' included."""
    return sum(prod(layer.shape) for layer in layers if layer.kind in ("dense", "conv"))


class State(NamedTuple):
    """The weights in Keras's order, and BatchNormalization's moving means and variances."""

    weights: list[Any]
    statistics: list[Any]


def initial_state(layers: Architecture, rng: np.random.Generator) -> State:
    """Glorot-uniform, as in Keras."""
    weights, statistics = [], []
    for layer in layers:
        if layer.kind in ("dense", "conv"):
            *window, fan_in, fan_out = shape = kernel_shape(layers, layer)
            limit = (6 / (prod(window) * (fan_in + fan_out))) ** 0.5
            weights += [(2 * rng.random(shape, np.float32) - 1) * limit, np.zeros(fan_out, np.float32)]
        elif layer.kind == "norm":
            zeros = np.zeros(layer.shape[layer.axis], np.float32)
            weights += [zeros + 1, zeros]
            statistics += [zeros, zeros + 1]
    return State(weights, statistics)


@dataclass(frozen=True)
class Network:
    """What a source builds. `n_parameters` counts trainable parameters, the heads' included."""

    layers: Architecture
    loss_weight: float
    n_parameters: int

    def is_viable(self, max_parameters: int = MAX_PARAMETERS) -> bool:
        return self.n_parameters <= max_parameters


def training_cost(layers: Architecture) -> float:
    """A rough guide to the time that training takes, for ranking networks: multiply-adds an example."""
    cost, affine = 0.0, {0, 1}
    for index, layer in enumerate(layers[2:], 2):
        # The trainer folds away whatever is an affine map of an input.
        folds = affine.issuperset(layer.inputs)
        pointwise_on_genotype = len(layer.shape) == 2 and layer.width == 1
        if folds and layer.kind != "pool" and (layer.activation is None or pointwise_on_genotype):
            affine.add(index)
        elif layer.inputs != (0,) or layer.kind != "pool":
            cost += 300 * prod(layers[layer.inputs[0]].shape)
        if layer.kind in ("dense", "conv"):
            uses = 0.2 if folds else prod(layer.shape[:-1])
            cost += uses * prod(kernel_shape(layers, layer))
    return cost
