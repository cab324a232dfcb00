"""A compiled TensorFlow function that gives all its memory back."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..backend import tf

# Turns an array into a tensor, without a copy of it in the graph.
Share = Callable[[np.ndarray], Any]


class Program:
    """A function of arrays, traced once into a graph and a session of its own.

    TensorFlow keeps oneDNN's kernels, some 8 MB an architecture, for as long as the thread that ran them lives.
    A session has its own thread, so dropping a program frees all of it; dropping a `tf.function` does not.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        """`function` takes a `Share` and then the arrays. The first call fixes their shapes, but for the last one's
        length."""
        self._function = function
        self._shared: dict[Any, np.ndarray] = {}
        self._session: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if self._session is None:
            self._trace(arguments)
        given = dict(zip(tf.nest.flatten(self._inputs), tf.nest.flatten(arguments), strict=True))
        return self._session.run(self._outputs, given | self._shared)

    def _trace(self, arguments: tuple[Any, ...]) -> None:
        shared, function = self._shared, self._function
        with tf.Graph().as_default() as graph:
            *fixed, last = arguments
            free = tf.compat.v1.placeholder(last.dtype, last.shape and (None, *last.shape[1:]))
            self._inputs = (*tf.nest.map_structure(_placeholder, fixed), free)
            traced = tf.function(lambda *inputs: function(partial(_share, shared), *inputs), autograph=False)
            self._outputs = traced(*self._inputs)
        config = tf.compat.v1.ConfigProto(
            intra_op_parallelism_threads=1, inter_op_parallelism_threads=1, use_per_session_threads=True
        )
        config.allow_soft_placement = config.gpu_options.allow_growth = True
        self._session = tf.compat.v1.Session(graph=graph, config=config)


def _share(shared: dict[Any, np.ndarray], array: np.ndarray) -> Any:
    for tensor, known in shared.items():
        if known is array:
            return tensor
    with tf.init_scope():
        tensor = _placeholder(array)
    shared[tensor] = array
    return tensor


def _placeholder(array: np.ndarray) -> Any:
    return tf.compat.v1.placeholder(array.dtype, array.shape)
