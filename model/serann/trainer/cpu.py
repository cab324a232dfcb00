"""The arithmetic of TensorFlow on a CPU: Numba's kernels, called from the graph, with their gradients."""

import threading
from collections.abc import Callable, Sequence
from functools import cache, partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from ...compiled import aligned
from ...vector import LANES
from ..backend.tensorflow import tf
from ..network import Shape, windows
from . import kernels
from .affine import Affine, Arithmetic, Tensor

# With more of its pixels inked than this, an image is better convolved whole.
_MOST_INK = 0.4
_GRADIENT = "EvolariumKernel"


class CpuArithmetic(Arithmetic):
    def __init__(self, precision: str, images: np.ndarray) -> None:
        super().__init__(precision)
        self._sparse = np.count_nonzero(images) <= _MOST_INK * images.size

    def activation(self, values: Tensor, bias: Tensor, name: str) -> Tensor:
        """Both passes in one sweep each, where TensorFlow would take two and convert every value slowly."""
        if values.dtype != tf.bfloat16:
            return super().activation(values, bias, name)
        sigmoid, shape = name == "sigmoid", tuple(values.shape)
        # Long rows, which the processor takes many values at a time.
        copies = max(n for n in range(1, 33) if prod(shape[:-1]) % n == 0)
        given = [tf.reshape(values, (-1, copies * shape[-1])), tf.tile(bias, [copies])]
        (out,) = _call(partial(kernels.activate, _sigmoids() if sigmoid else np.zeros(0, np.uint16)), given, given[:1])
        _differentiate(out, lambda of_out: _call(partial(kernels.activate_gradient, sigmoid), [out, of_out], given))
        return tf.reshape(out, shape)

    def product(self, x: Affine, weights: Tensor) -> Tensor:
        """Indicators pick rows out. Pattern 0 has none."""
        if x.patterns is None:
            return super().product(x, weights)
        positions, count = x.base_shape
        picked = [tf.maximum(x.patterns - 1, 0) + count * tf.range(positions), tf.cast(x.patterns > 0, self.full)]
        table = _whole_lanes(weights)
        sums = tf.TensorSpec((x.base.shape[0], table.shape[1]), self.full)
        (out,) = _call(kernels.look_up, [*picked, table], [sums])
        _differentiate(out, lambda of_out: _call(kernels.look_up_gradient, [*picked, of_out], [table]))
        return _first(out, weights.shape[1])

    def max_pool(self, x: Affine, width: int, stride: int) -> Tensor:
        """A convolution of the image is pooled as it is computed, from the pixels that are not blank."""
        if not (self._sparse and x.view and x.kernel is not None):
            return tf.nn.max_pool2d(self.values(x), width, stride, "VALID")
        batch, (*extent, channels), matrix = x.base.shape[0], x.shape, _whole_lanes(x.matrix)
        plan, size = _plan(x, width, stride)
        lengths = (batch * len(plan.pixels), "int32"), (batch * len(plan.pixels), self.full)
        lists = [tf.TensorSpec((n + 1,), dtype) for n, dtype in (*lengths, (batch * len(plan.edges), "int32"))]
        ink = _call(partial(kernels.inked, plan), [tf.reshape(x.base, (batch, -1))], lists)
        grid = tf.TensorSpec((size, LANES), self.full)
        pooled = tf.TensorSpec((batch, len(plan.windows), matrix.shape[1]), self.full)
        forward, backward = (
            partial(kernels.pooled_convolution, plan),
            partial(kernels.pooled_convolution_gradient, plan),
        )
        _, out, winners = _call(forward, [*ink, matrix], [grid, pooled, pooled])
        _differentiate(out, lambda of_out: _call(backward, [*ink, winners, of_out], [grid, matrix])[1:])
        sides = ((size - width) // stride + 1 for size in extent)
        return tf.reshape(_first(out, channels), (batch, *sides, channels))

    def spread(self, x: Affine, weights: Tensor, extent: Shape) -> tuple[Tensor, Tensor]:
        """One position at a time, so that what it spreads never leaves the cache."""
        *_, channels, units = weights.shape
        size, seen = prod(extent) * x.base_shape[-1], windows((*extent, x.base_shape[-1]), x.width, x.stride)
        # The bias is one more row of the kernel, which every position spreads to one more place.
        targets = np.pad(seen, [(0, 0), (0, kernels.ROWS - seen.shape[1] % kernels.ROWS)], constant_values=size)
        given = [tf.concat([x.matrix, x.bias[None]], 0), _whole_lanes(tf.reshape(weights, (-1, channels, units)))]
        (rows,) = _call(
            partial(kernels.spread, targets), given, [tf.TensorSpec((size + 1, given[1].shape[-1]), self.full)]
        )
        _differentiate(rows, lambda of_rows: _call(partial(kernels.spread_gradient, targets), [*given, of_rows], given))
        kernel, shift = tf.split(_first(rows, units), [size, 1])
        return tf.reshape(kernel, (*extent, -1, units)), tf.reshape(shift, (units,))


class Plan(NamedTuple):
    """How each pixel adds to a convolution's outputs, which stand on a grid with a margin, `LANES` values a place.

    A pixel's phase is its channel, and its row and column modulo the stride. It meets the kernel's rows of that phase.
    """

    # By phase: each pixel's index and its place on the grid, and each row's index and how far back from there it adds.
    pixels: np.ndarray
    rows: np.ndarray
    # Where each phase starts in both.
    edges: np.ndarray
    # The places in each window of the pool.
    windows: np.ndarray


def _plan(x: Affine, width: int, stride: int) -> tuple[Plan, int]:
    """The plan for a pool of `x`, and the places on its grid."""
    margin = (x.width - 1) // x.stride
    # Rows of an odd length share the cache evenly.
    height, length = (-(-size // x.stride) + margin | 1 for size in x.base_shape[:2])

    def by_phase(shape: Shape, start: int) -> tuple[np.ndarray, np.ndarray]:
        row, column, channel = np.indices(shape).reshape(3, -1)
        phase = np.ravel_multi_index((row % x.stride, column % x.stride, channel), phases)
        order, place = np.argsort(phase, stable=True), (row // x.stride + start) * length + column // x.stride + start
        return np.stack([order, place[order] * LANES], 1), np.searchsorted(phase[order], range(prod(phases) + 1))

    phases = x.stride, x.stride, x.base_shape[-1]
    (pixels, pixel_edges), (rows, row_edges) = by_phase(x.base_shape, margin), by_phase(x.kernel.shape[:-1], 0)
    row, column = np.divmod(windows((*x.shape[:2], 1), width, stride), x.shape[1])
    # The gradient reads a few rows past the last.
    parts = pixels, np.pad(rows, [(0, 4), (0, 0)]), np.stack([pixel_edges, row_edges], 1)
    arrays = (*parts, ((row + margin) * length + column + margin) * LANES)
    return Plan(*(np.ascontiguousarray(array, np.int32) for array in arrays)), height * length


def _whole_lanes(tensor: Tensor) -> Tensor:
    missing = -tensor.shape[-1] % LANES
    return tf.pad(tensor, [(0, 0)] * (tensor.ndim - 1) + [(0, missing)]) if missing else tensor


def _first(tensor: Tensor, count: int) -> Tensor:
    return tensor if tensor.shape[-1] == count else tf.split(tensor, [count, -1], axis=-1)[0]


@cache
def _sigmoids() -> np.ndarray:
    """The sigmoid of every bfloat16."""
    dtype = tf.bfloat16.as_numpy_dtype
    with np.errstate(invalid="ignore"):
        return expit(np.arange(2**16, dtype=np.uint16).view(dtype).astype(np.float32)).astype(dtype).view(np.uint16)


def _call(kernel: Callable[..., None], inputs: Sequence[Tensor], like: Sequence[Any]) -> list[Tensor]:
    """The kernel's outputs have the shapes and types of those `like` them. No array is copied in or out."""
    layouts = [(tuple(each.shape), np.dtype(each.dtype.as_numpy_dtype)) for each in like]
    # Fresh memory would cost more than the kernel. A training has a thread to itself, and reuses these at every step.
    own = threading.local()

    def filled(*arrays: np.ndarray) -> list[np.ndarray]:
        if not hasattr(own, "outputs"):
            own.outputs = [aligned(*layout) for layout in layouts]
        kernel(*(array.view(np.uint16) if array.itemsize == 2 else array for array in (*arrays, *own.outputs)))
        return own.outputs

    with tf.compat.v1.get_default_graph().gradient_override_map({"PyFuncStateless": _GRADIENT}):
        outputs = tf.numpy_function(filled, list(inputs), [each.dtype for each in like], stateful=False)
    for output, (shape, _) in zip(outputs, layouts, strict=True):
        output.set_shape(shape)
    return outputs


def _differentiate(output: Tensor, backward: Callable[[Tensor], list[Tensor]]) -> None:
    """Say how a kernel's output passes its gradient to the last of its inputs.

    The graph keeps this. `tf.custom_gradient` would keep it, and so the graph, for as long as the process lives.
    """
    output.graph.add_to_collection(output.op.name, (output.value_index, backward))


@tf.RegisterGradient(_GRADIENT)
def _(operation: Any, *of_outputs: Tensor) -> list[Tensor]:
    ((index, backward),) = operation.graph.get_collection(operation.name)
    gradients = backward(of_outputs[index])
    return [None] * (len(operation.inputs) - len(gradients)) + gradients
