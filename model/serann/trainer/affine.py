"""Affine maps that are composed in the weights, and applied to a batch as late as possible."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from ..backend import ops
from ..examples import View
from ..network import Shape

Tensor = Any

# Activations with fewer values an example stay in full precision: converting them would gain nothing.
LARGE = 1500
# Moving a value through memory takes about as long as this many multiply-adds in a matrix product.
_MEMORY_COST = 40
# oneDNN is a hundred times slower at the gradient of a wider kernel, so one is applied in strips.
_MAX_WIDTH = 14


@dataclass(frozen=True)
class Dtypes:
    full: str
    reduced: str

    def of(self, *shapes: Shape) -> str:
        """The precision of an operation between activations of these shapes."""
        return self.reduced if max(map(prod, shapes)) >= LARGE else self.full


@dataclass(frozen=True)
class Affine:
    """`convolve(base, kernel, stride) + bias`, or `base * scale + bias` if it has no kernel. Not yet computed."""

    base: Tensor
    kernel: Tensor = None
    stride: int = 1
    scale: Tensor = None
    bias: Tensor = None
    # What `base` is, where it is an input, or the indicators of an input's patterns.
    view: View | None = None
    indicators: bool = False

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

    def work(self) -> float:
        """Roughly the multiply-adds of computing one example, and its gradients."""
        if self.kernel is None:
            return 0
        passes = 2 if self.view or self.indicators else 3
        return prod(self.shape) * (passes * prod(self.kernel.shape[:-1]) + 2 * _MEMORY_COST)


def compute(x: Affine, dtypes: Dtypes) -> Tensor:
    dtype = dtypes.of(x.base_shape, x.shape)
    y = ops.cast(x.base, dtype)
    if x.kernel is not None and x.width == x.stride == 1:
        y = ops.reshape(y, (-1, x.base_shape[-1])) @ ops.cast(x.matrix, dtype)
    elif x.kernel is not None:
        y = _conv(y, ops.cast(x.kernel, dtype), x.stride)
    elif x.scale is not None:
        y = y * ops.cast(x.scale, dtype)
    if x.bias is not None:
        y = ops.add(y, ops.cast(x.bias, dtype))
    return y


def _conv(values: Tensor, kernel: Tensor, stride: int) -> Tensor:
    width = kernel.shape[-3]
    if width <= _MAX_WIDTH:
        return ops.conv(values, kernel, stride, data_format="channels_last")
    half = width // 2
    left = _conv(values[..., : half - width, :], kernel[..., :half, :, :], stride)
    return left + _conv(values[..., half:, :], kernel[..., half:, :, :], stride)


def activate(x: Affine, activation: str | None, dtypes: Dtypes) -> Affine:
    """Compute a map and its activation."""
    y = compute(x, dtypes)
    return Affine(ops.reshape(getattr(ops, activation)(y) if activation else y, (-1, *x.shape)))


def rescale(x: Affine, scale: Tensor, shift: Tensor) -> Affine:
    """`x * scale + shift`, channel by channel."""
    bias = shift if x.bias is None else x.bias * scale + shift
    if x.kernel is not None:
        return replace(x, kernel=x.kernel * scale, bias=bias)
    return replace(x, scale=scale if x.scale is None else x.scale * scale, bias=bias)


def convolve(x: Affine, kernel: Tensor, stride: int, bias: Tensor, dtypes: Dtypes) -> Affine:
    """A convolution of `x`, composed with it unless computing `x` first is less work."""
    window = tuple(kernel.shape[:-2])
    if x.kernel is not None and x.base_shape[-1] > 1:
        composed = prod((size - 1) * x.stride + x.width for size in window) * x.base_shape[-1]
        outputs = prod((size - window[0]) // stride + 1 for size in x.shape[:-1]) * kernel.shape[-1]
        if 3 * outputs * (composed - prod(kernel.shape[:-1])) > x.work():
            x = without_kernel(x, dtypes)
    extent = tuple((size - 1) * x.stride + x.width for size in window)
    kernel, shift = _pull_back(x, kernel, extent)
    return replace(x, kernel=kernel, stride=x.stride * stride, scale=None, bias=bias + shift)


def project(x: Affine, weights: Tensor, dtypes: Dtypes) -> tuple[Tensor, Tensor]:
    """The flattened `x` times `weights`, as a product (batch, units) and a shift (units,) to add to it."""
    batch, units = x.base.shape[0], weights.shape[-1]
    if x.kernel is not None:
        products = prod(x.shape[:-1]) * prod(x.kernel.shape[:-1]) * units
        folding = products * (3 * x.shape[-1] + 2 * _MEMORY_COST) / batch
        passes = 2 if x.view or x.indicators else 3
        if folding + passes * prod(x.base_shape) * units > x.work() + 3 * prod(x.shape) * units:
            x = without_kernel(x, dtypes)
    weights, shift = _pull_back(x, ops.reshape(weights, (*x.shape, units)), x.base_shape[:-1])
    dtype = dtypes.of(x.base_shape)
    features = ops.cast(ops.reshape(x.base, (batch, -1)), dtype)
    return ops.cast(features @ ops.cast(ops.reshape(weights, (-1, units)), dtype), dtypes.full), shift


def without_kernel(x: Affine, dtypes: Dtypes) -> Affine:
    return replace(activate(replace(x, bias=None), None, dtypes), bias=x.bias)


def _pull_back(x: Affine, weights: Tensor, extent: Shape) -> tuple[Tensor, Tensor]:
    """Turn weights (*window, channels, units) on `x` into weights (*extent, ., units) on its base, and a shift."""
    *window, channels, units = weights.shape
    by_position = ops.reshape(weights, (-1, channels, units))
    if x.kernel is None:
        shift = 0.0 if x.bias is None else ops.sum(x.bias[:, None] * ops.sum(by_position, axis=0), axis=0)
        return weights if x.scale is None else weights * x.scale[:, None], shift

    # Each position's weights spread over the part of the base that the position sees. The bias rides along
    # as one more row, so that the weights are read once.
    size = prod(extent) * x.base_shape[-1]
    places = np.arange(size, dtype=np.int32).reshape(*extent, -1)
    corners = places[tuple(slice(0, n * x.stride, x.stride) for n in window)][..., 0].reshape(-1, 1)
    offsets = places[(slice(0, x.width),) * len(window)].ravel()
    targets = np.hstack([corners + offsets, np.full_like(corners, size)]).ravel()
    spread = ops.concatenate([x.matrix, x.bias[None]])[None] @ by_position
    summed = ops.segment_sum(ops.reshape(spread, (-1, units)), targets, size + 1)
    kernel, shift = ops.split(summed, [size])
    return ops.reshape(kernel, (*extent, -1, units)), ops.reshape(shift, (units,))
