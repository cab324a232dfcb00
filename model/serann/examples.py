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
