"""Training on TensorFlow: each architecture's step is a flat graph, which is quick to trace and to run."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ...compiled import aligned
from ..backend.tensorflow import has_gpu, tf
from ..examples import Examples
from ..network import Architecture, State
from ..protocol import Protocol
from .affine import Arithmetic, Tensor
from .base import BETA_1, BETA_2, BaseTrainer
from .cpu import CpuArithmetic

v1 = tf.compat.v1

_KEPT_PROGRAMS = 16


class Trainer(BaseTrainer):
    """The networks of a batch train one after another."""

    def __init__(self, training: Examples, evaluation: Examples, protocol: Protocol) -> None:
        arithmetic = Arithmetic(protocol.precision) if has_gpu else CpuArithmetic(protocol.precision, training.images)
        super().__init__(training, evaluation, protocol, arithmetic)
        self._program = lru_cache(_KEPT_PROGRAMS)(partial(_Program, self))

    def resident(self, array: np.ndarray) -> np.ndarray:
        """TensorFlow uses an aligned array in place."""
        copy = aligned(array.shape, array.dtype)
        copy[...] = array
        return copy

    def gradients(
        self, layers: Architecture, state: State, loss_weight: float, index: int, size: int
    ) -> tuple[float, list[np.ndarray]]:
        with tf.Graph().as_default(), _session() as session:
            given, weight = tf.nest.map_structure(partial(tf.constant, dtype=self.full), (state, loss_weight))
            value, _ = self.objective(layers, tf.constant, given, weight, tf.constant(index), size)
            return session.run((value, _gradients(value, given.weights)))

    def _train(
        self, layers: Architecture, states: list[State], loss_weights: np.ndarray, genotypes: np.ndarray
    ) -> Sequence[np.ndarray]:
        program = self._program(layers)
        # TensorFlow keeps oneDNN's kernels, some 8 MB an architecture, for as long as the thread that ran them lives.
        with ThreadPoolExecutor(1) as thread:
            try:
                # Each thread has its own heap. Tracing would fragment that of the training, whose every step allocates.
                program.prepare(states[0])
                results = list(thread.map(program, states, loss_weights, genotypes))
            except tf.errors.ResourceExhaustedError:
                raise MemoryError from None
        return [np.array(column) for column in zip(*results, strict=True)]


class _Program:
    """One architecture's graph. Between calls it holds the examples, but no weights."""

    def __init__(self, trainer: Trainer, layers: Architecture) -> None:
        self._trainer, self._layers = trainer, layers
        self._session: Any = None

    def prepare(self, state: State) -> None:
        """Trace the graph for weights of these shapes, unless that is done."""
        if self._session is None:
            self._trace(state)

    def __call__(self, state: State, loss_weight: np.ndarray, genotypes: np.ndarray) -> Sequence[np.ndarray]:
        trainer = self._trainer
        run = self._session.run
        run(self._start, dict(zip(self._given, [*state.weights, *state.statistics, loss_weight], strict=True)))
        for _ in range(trainer.protocol.epochs):
            for (steps, _), step in zip(trainer.epoch, self._steps, strict=True):
                for _ in range(steps):
                    step()
        shown = [(genotype, index) for genotype in genotypes for index in range(trainer.evaluation_steps)]
        classes, sites = zip(*(self._predict(*each) for each in shown), strict=True)
        return run(self._end), np.array(classes), np.array(sites)

    def _trace(self, initial: State) -> None:
        trainer, layers, full = self._trainer, self._layers, self._trainer.full
        shared: dict[int, tuple[_Variable, np.ndarray]] = {}

        def share(array: np.ndarray) -> Tensor:
            if id(array) not in shared:
                shared[id(array)] = _Variable(v1.placeholder(array.dtype, array.shape)), array
            return shared[id(array)][0].value

        with tf.Graph().as_default():
            weights, statistics = ([_Variable(v1.placeholder(full, a.shape)) for a in arrays] for arrays in initial)
            loss_weight = _Variable(v1.placeholder(full, ()))
            # `tf.zeros_like` would make constants as large as the weights, and keep them with the graph.
            zeros = [tf.raw_ops.ZerosLike(x=w.initial) for w in weights]
            moments = [(_Variable(zero, read=False), _Variable(zero, read=False)) for zero in zeros]
            count, total = _Variable(tf.constant(0)), _Variable(tf.zeros((), full))
            state = State(*([variable.value for variable in variables] for variables in (weights, statistics)))
            adam = {"lr": trainer.protocol.learning_rate, "epsilon": trainer.protocol.epsilon}
            adam = {
                name: tf.constant(value, full) for name, value in (adam | {"beta1": BETA_1, "beta2": BETA_2}).items()
            }
            adam |= {f"beta{n}_power": adam[f"beta{n}"] ** tf.cast(count.value + 1, full) for n in (1, 2)}

            def step(size: int) -> Any:
                index = count.value % trainer.steps_per_epoch
                value, moved = trainer.objective(layers, share, state, loss_weight.value, index, size)
                gradients = _gradients(value, state.weights)
                # A weight that is still being read would be copied, not updated in place.
                with tf.control_dependencies([tf.group(value, *gradients, *moved)]):
                    updates = [
                        tf.raw_ops.ResourceApplyAdam(var=w.handle, m=m.handle, v=v.handle, grad=gradient, **adam)
                        for w, (m, v), gradient in zip(weights, moments, gradients, strict=True)
                    ]
                    news = zip([count, total, *statistics], [count.value + 1, total.value + value, *moved], strict=True)
                    return tf.group(*updates, *(variable.assign(new) for variable, new in news))

            steps = [step(size) for _, size in trainer.epoch]
            shown = [v1.placeholder("uint8", layers[1].shape[:1]), v1.placeholder("int32", ())]
            logits = trainer.predict(layers, share, state, *shown)
            large = [*weights, *(variable for pair in moments for variable in pair)]
            self._given = [variable.initial for variable in (*weights, *statistics, loss_weight)]
            self._start = tf.group(*(v.assign(v.initial) for v in (*large, *statistics, loss_weight, count, total)))
            with tf.control_dependencies([tf.raw_ops.DestroyResourceOp(resource=v.handle) for v in large]):
                self._end = tf.identity(total.value)
            load = [variable.assign(variable.initial) for variable, _ in shared.values()]
            session = _session()
        session.run(load, {variable.initial: array for variable, array in shared.values()})
        self._steps: list[Callable[[], None]] = [session.make_callable(step) for step in steps]
        self._predict, self._session = session.make_callable(logits, shown), session


class _Variable:
    """A `tf.Variable` takes several times as many operations to trace."""

    def __init__(self, initial: Tensor, read: bool = True) -> None:
        name, kind = v1.get_default_graph().unique_name("variable"), {"dtype": initial.dtype}
        self.initial, self.handle = initial, tf.raw_ops.VarHandleOp(shape=initial.shape, shared_name=name, **kind)
        # The read is made here, so that it waits for no other operation.
        if read:
            self.value = tf.raw_ops.ReadVariableOp(resource=self.handle, **kind)
            self.value.set_shape(initial.shape)

    def assign(self, value: Tensor) -> Any:
        return tf.raw_ops.AssignVariableOp(resource=self.handle, value=value)


def _gradients(value: Tensor, weights: list[Tensor]) -> list[Tensor]:
    return tf.gradients(value, weights, unconnected_gradients="zero")


def _session() -> Any:
    """On a CPU it computes on the caller's thread."""
    config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=-1, allow_soft_placement=True)
    config.gpu_options.allow_growth = True
    # Optimising a graph takes longer than it saves.
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    if not has_gpu:
        config.experimental.executor_type = "SINGLE_THREADED_EXECUTOR"
    return v1.Session(config=config)
