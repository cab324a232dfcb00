"""The part of training that differentiates, updates and compiles, for the TensorFlow back end."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..backend import tf
from ..examples import Examples, View
from ..network import Architecture
from ..protocol import Protocol
from .affine import Dtypes, Tensor
from .forward import Batch, forward, loss

BETA_1, BETA_2 = 0.9, 0.999

# TensorFlow's ResourceHandle::ANONYMOUS_NAME: a variable of this name is freed with its last handle.
_ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
_KEPT_TRACES = 16
_KEPT_INPUTS = 12
_EVALUATION_BATCH = 500


class Trainer:
    """Trains networks on one set of examples. It traces each architecture once, and keeps the latest traces."""

    def __init__(self, training: Examples, evaluation: Examples, protocol: Protocol) -> None:
        self._training, self._evaluation, self._protocol = training, evaluation, protocol
        full = "float64" if protocol.precision == "float64" else "float32"
        self._dtypes = Dtypes(full, protocol.precision)
        self._labels = tf.constant(training.labels, tf.int32)
        self._compiled = lru_cache(_KEPT_TRACES)(self._compile)
        self._view = lru_cache(_KEPT_INPUTS)(lambda examples, view: _on_device(examples.view(view)))
        self._moments = lru_cache(_KEPT_INPUTS)(
            lambda *window: _on_device(training.patch_moments(*window, protocol.batch_size).astype(full))
        )

    def train(
        self,
        layers: Architecture,
        weights: Sequence[np.ndarray],
        statistics: Sequence[np.ndarray],
        loss_weight: float,
        genotype: np.ndarray,
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Train from the given state, then show the network each evaluation image with its own genotype.

        Returns the mean loss over all steps, the logits of the classes, and those of the offspring's sites.
        """
        full = self._dtypes.full
        state = [[array.astype(full, copy=False) for array in arrays] for arrays in (weights, statistics)]
        outputs = self._compiled(layers)(*state, np.array(loss_weight, full), genotype.astype(np.uint8))
        mean_loss, classes, sites = (output.numpy() for output in outputs)
        return float(mean_loss), classes, sites

    def gradients(
        self,
        layers: Architecture,
        weights: Sequence[Tensor],
        statistics: Sequence[Tensor],
        loss_weight: Tensor,
        index: Tensor,
        size: int,
    ) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """The loss on the `size` examples of batch `index`, its gradients, and the new moving statistics."""
        start = index * self._protocol.batch_size
        batch = Batch(
            view=lambda view: _rows(self._view(self._training, view), start, size),
            moments=lambda *window: tf.gather(self._moments(*window), index),
        )
        with tf.GradientTape() as tape:
            tape.watch(weights)
            classes, sites, moved = forward(layers, weights, statistics, batch, self._dtypes)
            labels = _rows(self._labels, start, size)
            value = loss(classes, sites, labels, batch.view(View("genotype")), loss_weight)
        return value, tape.gradient(value, weights, unconnected_gradients="zero"), moved

    def _compile(self, layers: Architecture) -> Callable[..., Any]:
        protocol, full = self._protocol, self._dtypes.full
        whole_batches, remainder = divmod(protocol.examples, protocol.batch_size)
        per_epoch = whole_batches + (remainder > 0)

        @tf.function(autograph=False)
        def run(initial: list[Tensor], statistics: list[Tensor], loss_weight: Tensor, genotype: Tensor) -> Any:
            slots = [[_variable(value) for value in (w, tf.zeros_like(w), tf.zeros_like(w))] for w in initial]
            adam = {"lr": protocol.learning_rate, "beta1": BETA_1, "beta2": BETA_2, "epsilon": protocol.epsilon}
            constants = {name: tf.constant(value, full) for name, value in adam.items()}

            def read() -> list[Tensor]:
                return [
                    tf.ensure_shape(tf.raw_ops.ReadVariableOp(resource=slot[0], dtype=full), w.shape)
                    for slot, w in zip(slots, initial, strict=True)
                ]

            def step(count: Tensor, total: Tensor, statistics: list[Tensor]) -> Any:
                index = count % per_epoch

                def on(size: int) -> Callable[[], Any]:
                    return lambda: self.gradients(layers, weights, statistics, loss_weight, index, size)

                weights = read()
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
            return total / steps, *self._evaluate(layers, read(), statistics, genotype)

        return run

    def _evaluate(
        self, layers: Architecture, weights: list[Tensor], statistics: list[Tensor], genotype: Tensor
    ) -> list[Tensor]:
        count = len(self._evaluation.labels)
        size = min(count, _EVALUATION_BATCH)
        rows = np.resize(np.arange(count, dtype=np.int32), (-(-count // size), size))

        def predict(chosen: Tensor) -> tuple[Tensor, Tensor]:
            def view(view: View) -> Tensor:
                if view.input == "genotype":
                    return tf.tile(genotype[None, :, None], (size, 1, 1))
                return tf.gather(self._view(self._evaluation, view), chosen)

            return forward(layers, weights, statistics, Batch(view), self._dtypes)[:2]

        outputs = tf.map_fn(predict, rows, fn_output_signature=(weights[0].dtype,) * 2, parallel_iterations=1)
        return [tf.reshape(logits, (rows.size, -1))[:count] for logits in outputs]


def _on_device(array: np.ndarray) -> Tensor:
    """A tensor that traces refer to, rather than copy into their graphs."""
    with tf.init_scope():
        return tf.constant(array)


def _rows(tensor: Tensor, start: Tensor, size: int) -> Tensor:
    shape = (size, *tensor.shape[1:])
    return tf.ensure_shape(tf.slice(tensor, [start] + [0] * (len(shape) - 1), shape), shape)


def _variable(value: Tensor) -> Tensor:
    """A variable that lives for one call, so that a kept trace holds no weights."""
    handle = tf.raw_ops.VarHandleOp(dtype=value.dtype, shape=value.shape, shared_name=_ANONYMOUS)
    tf.raw_ops.AssignVariableOp(resource=handle, value=value)
    return handle
