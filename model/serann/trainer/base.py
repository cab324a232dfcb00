"""What training is on every back end: the examples of each step, its loss, and the evaluation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from keras import ops

from ..examples import Examples, View
from ..network import Architecture, State, windows
from ..protocol import Protocol
from .affine import Arithmetic, Tensor
from .forward import Batch, forward, loss
from .kernels import patch_sums

BETA_1, BETA_2 = 0.9, 0.999

_KEPT_INPUTS = 12
_EVALUATION_BATCH = 500

# Makes an array that the trainer keeps on its device into a tensor of the program that is being traced.
Share = Callable[[Any], Tensor]


class BaseTrainer(ABC):
    """Trains networks on one set of examples. It compiles each architecture once, and keeps the latest programs."""

    def __init__(self, training: Examples, evaluation: Examples, protocol: Protocol, arithmetic: Arithmetic) -> None:
        self.protocol, self.arithmetic, self.full = protocol, arithmetic, arithmetic.full
        whole, remainder = divmod(protocol.examples, protocol.batch_size)
        # An epoch, as numbers of steps and their sizes.
        self.epoch = [(steps, size) for steps, size in ((whole, protocol.batch_size), (1, remainder)) if steps * size]
        self.steps_per_epoch = whole + (remainder > 0)
        self._shown = len(evaluation.labels)
        self._evaluation_size = min(self._shown, _EVALUATION_BATCH)
        self.evaluation_steps = -(-self._shown // self._evaluation_size)
        self._training = training
        self._evaluation = evaluation[np.arange(self.evaluation_steps * self._evaluation_size) % self._shown]
        self._labels = self.resident(training.labels.astype(np.int32))
        self._view = lru_cache(_KEPT_INPUTS)(lambda examples, view: self.resident(examples.view(view)))
        self._moments = lru_cache(_KEPT_INPUTS)(self._patch_moments)

    def train(
        self, layers: Architecture, states: Sequence[State], loss_weights: Sequence[float], genotypes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Train n networks, then show each one every evaluation image with each of its genotypes, (n, m, k) in all.

        Returns each one's total loss over all steps, the logits of the classes, and those of the offspring's sites.
        Both are (n, m, images, outputs). Raises `MemoryError` if the device runs out.
        """
        states = [State(*([a.astype(self.full, copy=False) for a in arrays] for arrays in state)) for state in states]
        total, *logits = self._train(layers, states, np.array(loss_weights, self.full), genotypes.astype(np.uint8))
        classes, sites = (a.reshape(*genotypes.shape[:2], -1, a.shape[-1])[:, :, : self._shown] for a in logits)
        return total, classes, sites

    def objective(
        self, layers: Architecture, share: Share, state: State, loss_weight: Tensor, index: Tensor, size: int
    ) -> tuple[Tensor, list[Tensor]]:
        """The loss on the `size` examples of batch `index`, and the new moving statistics."""
        start = index * self.protocol.batch_size
        batch = Batch(
            view=lru_cache(lambda view: _rows(share(self._view(self._training, view)), start, size)),
            moments=lambda *window: ops.squeeze(_rows(share(self._moments(*window)), index, 1), 0),
        )
        classes, sites, moved = forward(layers, state, batch, self.arithmetic)
        labels = _rows(share(self._labels), start, size)
        return loss(classes, sites, labels, batch.view(View("genotype")), loss_weight), moved

    def predict(
        self, layers: Architecture, share: Share, state: State, genotype: Tensor, index: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Both heads' logits for evaluation batch `index`."""
        size = self._evaluation_size

        def view(view: View) -> Tensor:
            if view.input == "genotype":
                return ops.tile(ops.reshape(genotype, (1, -1, 1)), (size, 1, 1))
            return _rows(share(self._view(self._evaluation, view)), index * size, size)

        return forward(layers, state, Batch(view), self.arithmetic)[:2]

    def _patch_moments(self, view: View, width: int, stride: int) -> Any:
        """For each batch, the covariance of the K values under a window, and then their mean: (batches, K + 1, K)."""
        values, size = self._training.view(view), self.protocol.batch_size
        seen = windows(values.shape[1:], width, stride)
        moments = np.empty((self.steps_per_epoch, seen.shape[1] + 1, seen.shape[1]))
        for index, own in enumerate(moments):
            batch = values[index * size : (index + 1) * size]
            patch_sums(seen, np.ascontiguousarray(batch.reshape(len(batch), -1).T), own)
            own /= len(batch) * len(seen)
            own[:-1] -= np.outer(own[-1], own[-1])
        return self.resident(moments.astype(self.full))

    @abstractmethod
    def resident(self, array: np.ndarray) -> Any:
        """The array in the form in which programs share it."""

    @abstractmethod
    def gradients(
        self, layers: Architecture, state: State, loss_weight: float, index: int, size: int
    ) -> tuple[float, list[np.ndarray]]:
        """`objective`'s loss and its gradients, for checking one step."""

    @abstractmethod
    def _train(
        self, layers: Architecture, states: list[State], loss_weights: np.ndarray, genotypes: np.ndarray
    ) -> Sequence[np.ndarray]:
        """As `train`, with the logits still in evaluation batches."""


def _rows(tensor: Tensor, start: Tensor, size: int) -> Tensor:
    shape = (size, *tensor.shape[1:])
    return ops.reshape(ops.slice(tensor, [start, *[start * 0] * (len(shape) - 1)], shape), shape)
