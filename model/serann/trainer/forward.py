"""The network and its loss, in `keras.ops`. The weights are those of the plain Keras model, in its order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import prod

import numpy as np
from keras import ops

from ..examples import View
from ..images import WHITE
from ..network import Architecture, Layer, State
from .affine import Affine, Arithmetic, Tensor, activate, convolve, project, rescale, without_kernel

# Keras's defaults for BatchNormalization.
MOMENTUM = 0.99
EPSILON = 1e-3

# A larger table of a genotype's patterns costs more than it saves.
_MAX_PATTERNS = 32
# The statistics of patches come from the products of all pairs of pixels.
_MAX_PIXELS = 4096

# A flattened output stays in its parts, which a Dense layer takes one by one.
Parts = tuple[Affine, ...]


@dataclass(frozen=True)
class Batch:
    """The inputs of one step. In training, `moments(view, width, stride)` has its patches' covariance and mean."""

    view: Callable[[View], Tensor]
    moments: Callable[[View, int, int], Tensor] | None = None


def forward(
    layers: Architecture, state: State, batch: Batch, arithmetic: Arithmetic
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """The logits of the classes and of the offspring's sites, and the updated moving statistics."""
    unused_weights, unused_statistics = map(iter, state)
    updated: list[Tensor] = []
    outputs: list[Affine | Parts] = []

    def whole(x: Affine | Parts) -> Affine:
        return x if isinstance(x, Affine) else _join([_flattened(part, arithmetic) for part in x], -1, arithmetic)

    for layer in layers:
        inputs = [outputs[index] for index in layer.inputs]
        y: Affine | Parts
        match layer.kind, inputs:
            case "image", _:
                scale = ops.full(layer.shape[-1:], 1 / WHITE, arithmetic.full)
                y = Affine(batch.view(View("image")), scale=scale, view=View("image"))
            case "genotype", _:
                y = Affine(batch.view(View("genotype")), view=View("genotype"))
            case "flatten", [x]:
                y = (x,) if isinstance(x, Affine) else x
            case "concatenate", _ if layer.axis == -1 and not any(isinstance(x, Affine) for x in inputs):
                y = tuple(part for x in inputs if isinstance(x, tuple) for part in x)
            case "concatenate", _:
                y = _join([arithmetic.values(whole(x)) for x in inputs], layer.axis, arithmetic)
            case "dense", [tuple() as parts]:
                y = _dense(layer, parts, next(unused_weights), next(unused_weights), arithmetic)
            case "dense" | "conv", [x]:
                y = _convolution(layer, whole(x), next(unused_weights), next(unused_weights), arithmetic)
            case "pool", [x]:
                y = _pool(layer, whole(x), batch, arithmetic)
            case _:
                y, moved = _normalise(layer, whole(inputs[0]), unused_weights, unused_statistics, batch, arithmetic)
                updated += moved
        outputs.append(y)
    classes, sites = (ops.squeeze(whole(head).base, 1) for head in outputs[-2:])
    return classes, sites, updated


def loss(classes: Tensor, sites: Tensor, labels: Tensor, genotypes: Tensor, loss_weight: Tensor) -> Tensor:
    """The paper's Eq 1: cross entropy on the class, and mean squared error on the genotype."""
    classification = ops.mean(ops.sparse_categorical_crossentropy(labels, classes, from_logits=True))
    errors = ops.sigmoid(sites) - ops.cast(ops.reshape(genotypes, sites.shape), sites.dtype)
    return loss_weight * classification + (1 - loss_weight) * _mean(ops.square(errors))


def _mean(x: Tensor) -> Tensor:
    return ops.sum(x) / prod(x.shape)


def _flattened(x: Affine, arithmetic: Arithmetic) -> Tensor:
    return ops.reshape(arithmetic.values(x), (-1, 1, prod(x.shape)))


def _join(tensors: list[Tensor], axis: int, arithmetic: Arithmetic) -> Affine:
    return Affine(ops.concatenate([ops.cast(tensor, arithmetic.full) for tensor in tensors], axis))


def _dense(layer: Layer, parts: Parts, kernel: Tensor, bias: Tensor, arithmetic: Arithmetic) -> Affine:
    edges = np.cumsum([prod(part.shape) for part in parts])[:-1].tolist()
    total = None
    for part, block in zip(parts, ops.split(kernel, edges) if edges else [kernel], strict=True):
        product, shift = project(part, block, arithmetic)
        total, bias = product if total is None else total + product, bias + shift
    y = ops.add(total, bias)
    return Affine(ops.expand_dims(getattr(ops, layer.activation)(y) if layer.activation else y, 1))


def _convolution(layer: Layer, x: Affine, kernel: Tensor, bias: Tensor, arithmetic: Arithmetic) -> Affine:
    """A convolution, or a Dense layer on an unflattened input, which is one of width 1."""
    kernel = ops.reshape(kernel, (layer.width,) * (len(layer.shape) - 1) + tuple(kernel.shape[-2:]))
    y = convolve(x, kernel, layer.stride, bias, arithmetic)
    if layer.activation is None:
        return y
    if y.view == View("genotype") and 2**y.width <= max(2, min(_MAX_PATTERNS, layer.shape[-1])):
        return _tabulate(y, layer.activation, arithmetic)
    if y.patterns is not None and y.width == y.stride == 1:
        return _from_table(y, ops.concatenate([y.bias[None], y.matrix + y.bias]), layer.activation)
    return activate(y, layer.activation, arithmetic)


def _tabulate(x: Affine, activation: str, arithmetic: Arithmetic) -> Affine:
    """A window on the genotype sees few patterns, so any function of it is linear in their indicators."""
    count = 2**x.width
    patterns = (np.arange(count)[:, None] >> np.arange(x.width)) & 1
    table = ops.convert_to_tensor(patterns, arithmetic.full) @ x.matrix + x.bias
    if x.width > 1:
        positions = np.arange(x.shape[0])
        place_values = np.zeros((x.base_shape[0], len(positions)), np.float32)
        for offset in range(x.width):
            place_values[positions * x.stride + offset, positions] = 2**offset
        codes = ops.cast(ops.cast(ops.squeeze(x.base, 2), "float32") @ place_values, "int32")
        indicators = ops.cast(np.eye(count)[:, 1:], arithmetic.of((len(positions), count - 1)))
        x = Affine(ops.take(indicators, codes, axis=0), patterns=codes)
    return _from_table(x, table, activation)


def _from_table(x: Affine, table: Tensor, activation: str) -> Affine:
    """The first row of the table is the pattern that has no indicator."""
    table = getattr(ops, activation)(table)
    return replace(x, kernel=(table[1:] - table[0])[None], bias=table[0])


def _pool(layer: Layer, x: Affine, batch: Batch, arithmetic: Arithmetic) -> Affine:
    if x.view and x.kernel is None and x.bias is None:
        view = View("image", (*x.view.pools, (layer.width, layer.stride)))
        return replace(x, base=batch.view(view), view=view)
    # The bias and the size of the scale are the same all over a window, so they can wait.
    sign = size = None
    if x.scale is not None:
        sign = ops.stop_gradient(1 - 2 * ops.cast(x.scale < 0, arithmetic.full))
        size = x.scale * sign
    pooled = arithmetic.max_pool(replace(x, scale=sign, bias=None), layer.width, layer.stride)
    return Affine(pooled, scale=size, bias=x.bias)


def _normalise(
    layer: Layer,
    x: Affine,
    weights: Iterator[Tensor],
    statistics: Iterator[Tensor],
    batch: Batch,
    arithmetic: Arithmetic,
) -> tuple[Affine, list[Tensor]]:
    """BatchNormalization, and its new moving mean and variance."""
    gamma, beta = next(weights), next(weights)
    mean, variance = moving = next(statistics), next(statistics)
    if layer.axis != -1:
        x = Affine(ops.swapaxes(arithmetic.values(x), layer.axis, -1))
    if batch.moments:
        x, mean, variance = _batch_statistics(x, batch.moments, arithmetic)
    scale = gamma * ops.rsqrt(variance + EPSILON)
    y = rescale(x, scale, beta - mean * scale)
    if layer.axis != -1:
        y = Affine(ops.swapaxes(arithmetic.values(y), layer.axis, -1))
    elif prod(layer.shape[:-1]) == 1:
        y = activate(y, None, arithmetic)
    return y, [MOMENTUM * old + (1 - MOMENTUM) * new for old, new in zip(moving, (mean, variance), strict=True)]


def _batch_statistics(
    x: Affine, moments: Callable[[View, int, int], Tensor], arithmetic: Arithmetic
) -> tuple[Affine, Tensor, Tensor]:
    """`x` again, perhaps computed, and the mean and variance of each of its channels."""
    # A covariance is kept for every batch, which is worth its memory only if patches are smaller than batches.
    small = x.kernel is not None and 2 * x.matrix.shape[0] <= x.base.shape[0] and prod(x.base_shape) <= _MAX_PIXELS
    if small and x.view:
        products = moments(x.view, x.width, x.stride) @ x.matrix
        return x, products[-1] + x.bias, ops.relu(ops.sum(products[:-1] * x.matrix, axis=0))
    if x.patterns is not None and x.width == x.stride == 1:
        shares = _channel_means(x.base, arithmetic)[:, None]
        mean = ops.sum(shares * x.matrix, axis=0)
        variance = ops.sum(shares * (x.matrix - mean) ** 2, axis=0) + (1 - ops.sum(shares)) * mean**2
        return x, mean + x.bias, variance

    if x.kernel is not None:
        x = without_kernel(x, arithmetic)
    mean, variance = _moments(ops.cast(x.base, arithmetic.of(x.shape)), arithmetic)
    if x.scale is not None:
        mean, variance = mean * x.scale, variance * x.scale**2
    return x, mean if x.bias is None else mean + x.bias, variance


def _channel_means(values: Tensor, arithmetic: Arithmetic) -> Tensor:
    """Summing over the batch first keeps the rows long, which is several times faster."""
    by_position = ops.cast(ops.sum(ops.reshape(values, (values.shape[0], -1)), axis=0), arithmetic.full)
    return ops.sum(ops.reshape(by_position, (-1, values.shape[-1])), axis=0) / prod(values.shape[:-1])


def _moments(values: Tensor, arithmetic: Arithmetic) -> tuple[Tensor, Tensor]:
    mean = _channel_means(values, arithmetic)
    # Any constant near the mean avoids cancellation, and a constant needs no gradient.
    centre = ops.stop_gradient(ops.cast(mean, values.dtype))
    squares = ops.square(ops.reshape(values, (values.shape[0], -1)) - ops.tile(centre, prod(values.shape[1:-1])))
    spread = _channel_means(ops.reshape(squares, values.shape), arithmetic)
    return mean, ops.relu(spread - (mean - ops.cast(centre, arithmetic.full)) ** 2)
