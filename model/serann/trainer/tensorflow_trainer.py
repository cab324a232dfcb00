"""The part of training that differentiates, updates and compiles, for the TensorFlow back end."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..backend import tf
from ..examples import Examples, View
from ..network import Architecture
from ..protocol import Protocol
from .affine import Dtypes, Tensor
from .forward import Batch, forward, loss
from .program import Program, Share

BETA_1, BETA_2 = 0.9, 0.999

# TensorFlow's ResourceHandle::ANONYMOUS_NAME: a variable of this name is freed with its last handle.
_ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
# Each holds some 20 MB. Tasks come in order of cost, so clones follow one another.
_KEPT_PROGRAMS = 4
_KEPT_INPUTS = 12
_EVALUATION_BATCH = 500


class Trainer:
    """Trains networks on one set of examples. It traces each architecture once, and keeps the latest traces."""

    def __init__(self, training: Examples, evaluation: Examples, protocol: Protocol) -> None:
        self._training, self._evaluation, self._protocol = training, evaluation, protocol
        self._dtypes = Dtypes("float64" if protocol.precision == "float64" else "float32", protocol.precision)
        self._labels = training.labels.astype(np.int32)
        self._program = lru_cache(_KEPT_PROGRAMS)(lambda layers: Program(partial(self._develop, layers)))
        self._view = lru_cache(_KEPT_INPUTS)(Examples.view)
        self._moments = lru_cache(_KEPT_INPUTS)(self._patch_moments)

    def train(
        self,
        layers: Architecture,
        weights: Sequence[np.ndarray],
        statistics: Sequence[np.ndarray],
        loss_weight: float,
        genotypes: np.ndarray,
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Train from the given state, then show the network each evaluation image with each of (m, k) genotypes.

        Returns the mean loss over all steps, the logits of the classes, and those of the offspring's sites.
        Both are (m, images, outputs).
        """
        full = self._dtypes.full
        state = [[array.astype(full, copy=False) for array in arrays] for arrays in (weights, statistics)]
        # Zeros made inside the graph would be folded into constants, and kept with every trace.
        zeros = [np.zeros(array.shape, full) for array in weights]
        return self._program(layers)(*state, zeros, np.array(loss_weight, full), genotypes.astype(np.uint8))

    def gradients(
        self,
        layers: Architecture,
        share: Share,
        weights: Sequence[Tensor],
        statistics: Sequence[Tensor],
        loss_weight: Tensor,
        index: Tensor,
        size: int,
    ) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """The loss on the `size` examples of batch `index`, its gradients, and the new moving statistics."""

        def rows(array: np.ndarray) -> Tensor:
            start, shape = index * self._protocol.batch_size, (size, *array.shape[1:])
            return tf.ensure_shape(tf.slice(share(array), [start] + [0] * (array.ndim - 1), shape), shape)

        batch = Batch(
            view=lambda view: rows(self._view(self._training, view)),
            moments=lambda *window: tf.gather(share(self._moments(*window)), index),
        )
        with tf.GradientTape() as tape:
            tape.watch(weights)
            classes, sites, moved = forward(layers, weights, statistics, batch, self._dtypes)
            value = loss(classes, sites, rows(self._labels), batch.view(View("genotype")), loss_weight)
        return value, tape.gradient(value, weights, unconnected_gradients="zero"), moved

    def _patch_moments(self, view: View, width: int, stride: int) -> np.ndarray:
        return self._training.patch_moments(view, width, stride, self._protocol.batch_size).astype(self._dtypes.full)

    def _develop(
        self,
        layers: Architecture,
        share: Share,
        initial: list[Tensor],
        statistics: list[Tensor],
        zeros: list[Tensor],
        loss_weight: Tensor,
        genotypes: Tensor,
    ) -> tuple[Tensor, ...]:
        protocol, full = self._protocol, self._dtypes.full
        whole_batches, remainder = divmod(protocol.examples, protocol.batch_size)
        per_epoch = whole_batches + (remainder > 0)
        slots = [[_variable(value) for value in (w, zero, zero)] for w, zero in zip(initial, zeros, strict=True)]
        adam = {"lr": protocol.learning_rate, "beta1": BETA_1, "beta2": BETA_2, "epsilon": protocol.epsilon}
        constants = {name: tf.constant(value, full) for name, value in adam.items()}

        def read() -> list[Tensor]:
            return [
                tf.ensure_shape(tf.raw_ops.ReadVariableOp(resource=slot[0], dtype=full), w.shape)
                for slot, w in zip(slots, initial, strict=True)
            ]

        def step(count: Tensor, total: Tensor, statistics: list[Tensor]) -> Any:
            index, weights = count % per_epoch, read()

            def on(size: int) -> Callable[[], Any]:
                return lambda: self.gradients(layers, share, weights, statistics, loss_weight, index, size)

            if whole_batches and remainder:
                value, gradients, moved = tf.cond(index < whole_batches, on(protocol.batch_size), on(remainder))
            else:
                value, gradients, moved = on(remainder or protocol.batch_size)()
            powers = {f"beta{n}_power": constants[f"beta{n}"] ** tf.cast(count + 1, full) for n in (1, 2)}
            # A weight that is still being read would be copied, not updated in place.
            with tf.control_dependencies([value, *gradients, *moved]):
                for (weight, m, v), gradient in zip(slots, gradients, strict=True):
                    tf.raw_ops.ResourceApplyAdam(var=weight, m=m, v=v, grad=gradient, **powers, **constants)
            return count + 1, total + value, moved

        steps = protocol.epochs * per_epoch
        start = (0, tf.zeros((), full), statistics)
        _, total, statistics = tf.while_loop(lambda count, *_: count < steps, step, start, parallel_iterations=1)
        return total / steps, *self._evaluate(layers, share, read(), statistics, genotypes)

    def _evaluate(
        self, layers: Architecture, share: Share, weights: list[Tensor], statistics: list[Tensor], genotypes: Tensor
    ) -> list[Tensor]:
        count = len(self._evaluation.labels)
        size = min(count, _EVALUATION_BATCH)
        rows = np.resize(np.arange(count, dtype=np.int32), (-(-count // size), size))

        def predict(step: Tensor) -> tuple[Tensor, Tensor]:
            genotype, chosen = tf.gather(genotypes, step // len(rows)), tf.gather(rows, step % len(rows))

            def view(view: View) -> Tensor:
                if view.input == "genotype":
                    return tf.tile(genotype[None, :, None], (size, 1, 1))
                return tf.gather(share(self._view(self._evaluation, view)), chosen)

            return forward(layers, weights, statistics, Batch(view), self._dtypes)[:2]

        steps = tf.range(tf.shape(genotypes)[0] * len(rows))
        outputs = tf.map_fn(predict, steps, fn_output_signature=(weights[0].dtype,) * 2, parallel_iterations=1)
        return [tf.reshape(logits, (-1, rows.size, logits.shape[-1]))[:, :count] for logits in outputs]


def _variable(value: Tensor) -> Tensor:
    """A variable that lives for one call, so that a kept trace holds no weights."""
    handle = tf.raw_ops.VarHandleOp(dtype=value.dtype, shape=value.shape, shared_name=_ANONYMOUS)
    tf.raw_ops.AssignVariableOp(resource=handle, value=value)
    return handle
