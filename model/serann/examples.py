"""The examples that every SeRANN sees, and what can be computed from them once for all networks."""

from dataclasses import dataclass
from functools import reduce
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .images import Images, ImagesError
from .protocol import Protocol


class View(NamedTuple):
    """An input after a run of max pools, each a (width, stride). Its values are whole numbers."""

    input: Literal["image", "genotype"]
    pools: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True, eq=False)
class Examples:
    """Images (n, height, width, 1), labels (n,) and genotypes (n, k, 1), all whole numbers."""

    images: np.ndarray
    labels: np.ndarray
    genotypes: np.ndarray

    def __getitem__(self, rows: slice | np.ndarray) -> "Examples":
        return Examples(self.images[rows], self.labels[rows], self.genotypes[rows])

    def view(self, view: View) -> np.ndarray:
        values = self.images if view.input == "image" else self.genotypes
        for width, stride in view.pools:
            for axis in (1, 2):
                windows = np.moveaxis(sliding_window_view(values, width, axis), axis, 0)[::stride]
                values = np.moveaxis(reduce(np.maximum, np.moveaxis(windows, -1, 0)), 0, axis)
        return np.ascontiguousarray(values)

    def patch_moments(self, view: View, width: int, stride: int, batch_size: int) -> np.ndarray:
        """The statistics of the K values under a convolution's window, for each batch.

        Returns (batches, K + 1, K): their covariance, then their mean. Both come from the batch's Gram
        matrix, whose sums are of whole numbers and so exact in any order.
        """
        values = self.view(view)
        shape = values.shape[1:]
        axes = tuple(range(len(shape) - 1))
        other_axes = tuple(len(shape) + axis for axis in axes)
        moments = []
        for start in range(0, len(values), batch_size):
            batch = values[start : start + batch_size].astype(np.float64)
            flat = batch.reshape(len(batch), -1)
            # One axis at a time, sum the products of two pixels over the window's positions along it.
            first, second = batch.mean(axis=0), (flat.T @ flat).reshape(shape * 2) / len(batch)
            for axis, other in zip(axes, other_axes, strict=True):
                starts = range(0, shape[axis] - width + 1, stride)
                first = reduce(np.add, (first[_window(at, width, [axis])] for at in starts)) / len(starts)
                second = reduce(np.add, (second[_window(at, width, [axis, other])] for at in starts)) / len(starts)
            mean = first.ravel()
            moments.append(np.vstack([second.reshape(len(mean), -1) - np.outer(mean, mean), mean]))
        return np.array(moments)


def _window(start: int, width: int, axes: list[int]) -> tuple[slice, ...]:
    return tuple(slice(start, start + width) if axis in axes else slice(None) for axis in range(max(axes) + 1))


def split(genotypes: np.ndarray, protocol: Protocol, images: Images | None = None) -> tuple[Examples, Examples]:
    """The training and evaluation sets: images, by default MNIST's, paired with the given genotypes in turn."""
    images = images or Images.mnist()
    count = len(images.labels)
    if protocol.examples + protocol.evaluation_examples > count:
        raise ImagesError(
            f"examples ({protocol.examples:,}) and evaluation_examples ({protocol.evaluation_examples:,}) "
            f"must add up to at most the {count:,} images"
        )
    everything = Examples(images.pixels, images.labels, np.resize(genotypes, (count, genotypes.shape[1]))[..., None])
    return everything[: protocol.examples], everything[-protocol.evaluation_examples :]
