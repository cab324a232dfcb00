"""Affine maps that are composed in the weights, and applied to a batch as late as possible."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from keras import ops

from ..examples import View
from ..network import Shape

Tensor = Any

# Activations with fewer values an example stay in full precision: converting them would gain nothing.
LARGE = 1500
# The same for the inputs of a Dense layer, which do much more arithmetic each.
_LARGE_INPUT = 400
# Moving a value through memory takes about as long as this many multiply-adds in a matrix product.
_MEMORY_COST = 40
# oneDNN is a hundred times slower at the gradient of a wider kernel, so one is applied in strips.
_MAX_WIDTH = 14


@dataclass(frozen=True)
class Affine:
    """`convolve(base, kernel, stride) + bias`, or `base * scale + bias` if it has no kernel. Not yet computed."""

    base: Tensor
    kernel: Tensor = None
    stride: int = 1
    scale: Tensor = None
    bias: Tensor = None
    # What `base` is, where it is an input, or the numbers of the patterns of which it holds the indicators.
    view: View | None = None
    patterns: Tensor = None

    @property
    def base_shape(self) -> Shape:
        return tuple(self.base.shape[1:])

    @property
    def width(self) -> int:
        return 1 if self.kernel is None else self.kernel.shape[0]

    @property
    def shape(self) -> Shape:
        if self.kernel is None:
            return self.base_shape
        extent = ((size - self.width) // self.stride + 1 for size in self.base_shape[:-1])
        return (*extent, self.kernel.shape[-1])

    @property
    def matrix(self) -> Tensor:
        """The kernel as (values under its window, channels)."""
        return ops.reshape(self.kernel, (-1, self.shape[-1]))

    @property
    def passes(self) -> int:
        """Products in a step: an input needs no gradient."""
        return 2 if self.view or self.patterns is not None else 3

    def work(self) -> float:
        """Roughly the multiply-adds of computing one example, and its gradients."""
        if self.kernel is None:
            return 0
        return prod(self.shape) * (self.passes * prod(self.kernel.shape[:-1]) + 2 * _MEMORY_COST)


class Arithmetic:
    """The precision of each operation, and those that a device may have its own way of doing.

    None scatters, in either direction: a GPU cannot do that both quickly and repeatably.
    """

    def __init__(self, precision: str) -> None:
        self.full, self.reduced = "float64" if precision == "float64" else "float32", precision

    def of(self, *shapes: Shape, large: int = LARGE) -> str:
        """The precision of an operation between activations of these shapes."""
        return self.reduced if max(map(prod, shapes)) >= large else self.full

    def values(self, x: Affine) -> Tensor:
        return activate(x, None, self).base

    def activation(self, values: Tensor, bias: Tensor, name: str) -> Tensor:
        return getattr(ops, name)(ops.add(values, ops.cast(bias, values.dtype)))

    def product(self, x: Affine, weights: Tensor) -> Tensor:
        """The flattened base of `x` times a matrix."""
        dtype = self.of(x.base_shape, large=_LARGE_INPUT)
        features = ops.cast(ops.reshape(x.base, (x.base.shape[0], -1)), dtype)
        return ops.cast(features @ ops.cast(weights, dtype), self.full)

    def max_pool(self, x: Affine, width: int, stride: int) -> Tensor:
        """Of a map that has no bias."""
        values = self.values(x)
        for axis in (1, 2):
            last = (values.shape[axis] - width) // stride * stride
            cuts = ((*[slice(None)] * axis, slice(at, at + last + 1, stride)) for at in range(width))
            values = ops.max(ops.stack([values[cut] for cut in cuts]), axis=0)
        return values

    def spread(self, x: Affine, weights: Tensor, extent: Shape) -> tuple[Tensor, Tensor]:
        """`_pull_back` through a kernel: each position's weights spread over the part of the base that it sees."""
        *window, channels, units = weights.shape
        rows = ops.concatenate([x.matrix, x.bias[None]])[None] @ ops.reshape(weights, (-1, channels, units))
        spread = ops.reshape(rows[:, :-1], (*window, *x.kernel.shape[:-1], units))
        for axis, (positions, size) in enumerate(zip(window, extent, strict=True)):
            # Whether each position along this axis, with each offset, falls on each place.
            falls = np.arange(size)[:, None, None] == x.stride * np.arange(positions)[:, None] + np.arange(x.width)
            summed = ops.tensordot(ops.cast(falls, self.full), spread, [[1, 2], [axis, len(window)]])
            spread = ops.moveaxis(summed, 0, axis)
        return spread, ops.sum(rows[:, -1], axis=0)


def activate(x: Affine, activation: str | None, arithmetic: Arithmetic) -> Affine:
    """Compute a map and its activation."""
    dtype = arithmetic.of(x.base_shape, x.shape)
    y = ops.cast(x.base, dtype)
    if x.kernel is not None and prod(x.shape[:-1]) == 1:
        unseen = [(0, size - x.width) for size in x.base_shape[:-1]]
        matrix = ops.reshape(ops.pad(x.kernel, [*unseen, (0, 0), (0, 0)]), (-1, x.shape[-1]))
        y = ops.reshape(y, (y.shape[0], -1)) @ ops.cast(matrix, dtype)
    elif x.kernel is not None and x.width == x.stride == 1:
        y = ops.reshape(y, (-1, x.base_shape[-1])) @ ops.cast(x.matrix, dtype)
    elif x.kernel is not None:
        y = _conv(y, ops.cast(x.kernel, dtype), x.stride)
    elif x.scale is not None:
        y = y * ops.cast(x.scale, dtype)
    if activation:
        y = arithmetic.activation(y, x.bias, activation)
    elif x.bias is not None:
        y = ops.add(y, ops.cast(x.bias, dtype))
    return Affine(ops.reshape(y, (-1, *x.shape)))


def _conv(values: Tensor, kernel: Tensor, stride: int) -> Tensor:
    width = kernel.shape[-3]
    if width <= _MAX_WIDTH:
        return ops.conv(values, kernel, stride, data_format="channels_last")
    half = width // 2
    left = _conv(values[..., : half - width, :], kernel[..., :half, :, :], stride)
    return left + _conv(values[..., half:, :], kernel[..., half:, :, :], stride)


def rescale(x: Affine, scale: Tensor, shift: Tensor) -> Affine:
    """`x * scale + shift`, channel by channel."""
    bias = shift if x.bias is None else x.bias * scale + shift
    if x.kernel is not None:
        return replace(x, kernel=x.kernel * scale, bias=bias)
    return replace(x, scale=scale if x.scale is None else x.scale * scale, bias=bias)


def convolve(x: Affine, kernel: Tensor, stride: int, bias: Tensor, arithmetic: Arithmetic) -> Affine:
    """A convolution of `x`, composed with it unless computing `x` first is less work."""
    window = tuple(kernel.shape[:-2])
    if x.kernel is not None and x.base_shape[-1] > 1:
        composed = prod((size - 1) * x.stride + x.width for size in window) * x.base_shape[-1]
        outputs = prod((size - window[0]) // stride + 1 for size in x.shape[:-1]) * kernel.shape[-1]
        if 3 * outputs * (composed - prod(kernel.shape[:-1])) > x.work():
            x = without_kernel(x, arithmetic)
    extent = tuple((size - 1) * x.stride + x.width for size in window)
    kernel, shift = _pull_back(x, kernel, extent, arithmetic)
    return replace(x, kernel=kernel, stride=x.stride * stride, scale=None, bias=bias + shift)


def project(x: Affine, weights: Tensor, arithmetic: Arithmetic) -> tuple[Tensor, Tensor]:
    """The flattened `x` times `weights`, as a product (batch, units) and a shift (units,) to add to it."""
    batch, units = x.base.shape[0], weights.shape[-1]
    if x.kernel is not None:
        products = prod(x.shape[:-1]) * prod(x.kernel.shape[:-1]) * units
        folding = products * (3 * x.shape[-1] + 2 * _MEMORY_COST) / batch
        if folding + x.passes * prod(x.base_shape) * units > x.work() + 3 * prod(x.shape) * units:
            x = without_kernel(x, arithmetic)
    weights, shift = _pull_back(x, ops.reshape(weights, (*x.shape, units)), x.base_shape[:-1], arithmetic)
    return arithmetic.product(x, ops.reshape(weights, (-1, units))), shift


def without_kernel(x: Affine, arithmetic: Arithmetic) -> Affine:
    return replace(activate(replace(x, bias=None), None, arithmetic), bias=x.bias)


def _pull_back(x: Affine, weights: Tensor, extent: Shape, arithmetic: Arithmetic) -> tuple[Tensor, Tensor]:
    """Turn weights (*window, channels, units) on `x` into weights (*extent, ., units) on its base, and a shift."""
    if x.kernel is not None:
        return arithmetic.spread(x, weights, extent)
    by_position = ops.reshape(weights, (-1, *weights.shape[-2:]))
    shift = 0.0 if x.bias is None else ops.sum(x.bias[:, None] * ops.sum(by_position, axis=0), axis=0)
    return weights if x.scale is None else weights * x.scale[:, None], shift
