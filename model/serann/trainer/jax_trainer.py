"""Training on JAX: a batch's whole trainings and evaluations are one compiled call."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..backend.jax import jax
from ..batches import places
from ..examples import Examples
from ..network import Architecture, State
from ..protocol import Protocol
from .affine import Arithmetic, Tensor
from .base import BETA_1, BETA_2, BaseTrainer, Share

jnp = jax.numpy

_KEPT_PROGRAMS = 128


class Trainer(BaseTrainer):
    """A batch with empty places is filled with repeats, so that an architecture is compiled for one size alone."""

    def __init__(self, training: Examples, evaluation: Examples, protocol: Protocol) -> None:
        super().__init__(training, evaluation, protocol, Arithmetic(protocol.precision))
        self._program = lru_cache(_KEPT_PROGRAMS)(self._batched)

    @contextmanager
    def _computing(self) -> Iterator[None]:
        try:
            # A GPU would otherwise multiply float32 with 10 bits of it.
            with jax.enable_x64(self.full == "float64"), jax.default_matmul_precision("highest"):
                yield
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" in str(error):
                raise MemoryError from None
            raise

    def resident(self, array: np.ndarray) -> Any:
        # It may be asked for in the middle of a trace, which it outlives.
        with jax.ensure_compile_time_eval():
            return jax.device_put(array)

    def gradients(
        self, layers: Architecture, state: State, loss_weight: float, index: int, size: int
    ) -> tuple[float, list[np.ndarray]]:
        with self._computing():
            arguments = jax.tree.map(lambda values: jnp.asarray(values, self.full), (state, loss_weight))
            step = _compile(partial(self._step, layers, index=np.int32(index), size=size), *arguments)
            (value, _), gradients = jax.device_get(step(*arguments))
        return value, gradients

    def _train(
        self, layers: Architecture, states: list[State], loss_weights: np.ndarray, genotypes: np.ndarray
    ) -> Sequence[np.ndarray]:
        rows = np.arange(max(len(states), places(layers, self.protocol.batching))) % len(states)
        stacked = jax.tree.map(lambda *arrays: np.stack(arrays), *(states[row] for row in rows))
        with self._computing():
            arguments = jax.tree.map(self.resident, (stacked, loss_weights[rows], genotypes[rows]))
            leaves, structure = jax.tree.flatten(arguments)
            program = self._program(layers, structure, *(jax.ShapeDtypeStruct(a.shape, a.dtype) for a in leaves))
            return [values[: len(states)] for values in jax.device_get(program(*arguments))]

    def _batched(self, layers: Architecture, structure: Any, *shapes: Any) -> Callable[..., Any]:
        def develop(share: Share, *arguments: Any) -> Any:
            return jax.vmap(partial(self._develop, layers, share))(*arguments)

        return _compile(develop, *jax.tree.unflatten(structure, shapes))

    def _step(
        self, layers: Architecture, share: Share, state: State, loss_weight: Tensor, index: Tensor, size: int
    ) -> Any:
        def objective(weights: list[Tensor]) -> Any:
            return self.objective(layers, share, state._replace(weights=weights), loss_weight, index, size)

        return jax.value_and_grad(objective, has_aux=True)(state.weights)

    def _develop(self, layers: Architecture, share: Share, state: State, loss_weight: Tensor, genotypes: Tensor) -> Any:
        protocol = self.protocol

        def step(size: int, carried: Any, _: None) -> Any:
            count, total, state, m, v = carried
            (value, moved), gradients = self._step(
                layers, share, state, loss_weight, count % self.steps_per_epoch, size
            )
            # Adam, as Keras has it.
            time = (count + 1).astype(self.full)
            rate = protocol.learning_rate * jnp.sqrt(1 - BETA_2**time) / (1 - BETA_1**time)
            m = jax.tree.map(lambda m, g: m + (g - m) * (1 - BETA_1), m, gradients)
            v = jax.tree.map(lambda v, g: v + (g * g - v) * (1 - BETA_2), v, gradients)
            weights = jax.tree.map(lambda w, m, v: w - rate * m / (jnp.sqrt(v) + protocol.epsilon), state.weights, m, v)
            return (count + 1, total + value, State(weights, moved), m, v), None

        def epoch(carried: Any, _: None) -> Any:
            for steps, size in self.epoch:
                carried, _ = jax.lax.scan(partial(step, size), carried, length=steps)
            return carried, None

        zeros = jax.tree.map(jnp.zeros_like, state.weights)
        start = jnp.int32(0), jnp.zeros((), self.full), state, zeros, zeros
        (_, total, trained, _, _), _ = jax.lax.scan(epoch, start, length=protocol.epochs)

        def show(genotype: Tensor) -> Any:
            indices = jnp.arange(self.evaluation_steps, dtype="int32")
            return jax.lax.map(partial(self.predict, layers, share, trained, genotype), indices)

        return total, *jax.lax.map(show, genotypes)


def _compile(function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """`function` takes a `Share` first. What it shares stays on the device as an argument, and out of the code."""
    traced, shapes = jax.make_jaxpr(partial(function, lambda array: array), return_shape=True)(*arguments)
    run = jax.jit(partial(jax.core.eval_jaxpr, traced.jaxpr))
    constants, structure = jax.device_put(traced.consts), jax.tree.structure(shapes)
    return lambda *given: jax.tree.unflatten(structure, run(constants, *jax.tree.leaves(given)))
