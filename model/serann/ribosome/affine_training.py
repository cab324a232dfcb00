"""Train a ribosome of the paper's architecture. docs/ribosome.md gives the recipe and its reasons."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from ..backend.tensorflow import keras, tf
from ..network import Dimensions
from ..parser import parse
from ..tokens import VOCABULARY
from . import affine, affine_encoder
from .code import EXAMPLES, Ribosome, encode_rows
from .optimiser import BATCH, Objective, initial_weights, minimise, training_sources
from .packing import OUR_VOCABULARY, Packing

ops = keras.ops

POSITIONS = 140
DIGIT_WEIGHT = 0.5
# Adam moves each weight by about the rate in a step, which is too slow for the large logits that a decoder needs.
GAIN = 3.0
# Steps either side of zero in the stored weights. The decoder's keep its sums within float32's exact integers.
DECODER_LEVELS, ENCODER_LEVELS = 511, 127

_IS_DIGIT = np.array([token.isdigit() for token in VOCABULARY])
# The encoder reads digits, layers' names and these. The rest of a line follows from them.
_TELLING = ("g_layer", "con", "loss_weight", "'sigmoid'")
_IS_READ = _IS_DIGIT | np.array([token[:1].isupper() or token in _TELLING for token in VOCABULARY])


def train(genotype_length: int, steps: int, seed: int, on_step: Callable[[int], None]) -> Ribosome:
    """Train on viable sources of at most POSITIONS tokens, calling `on_step` with the count of steps done."""
    rng = np.random.default_rng(seed)
    dimensions, packing = Dimensions(genotype_length), Packing(OUR_VOCABULARY, POSITIONS)
    fitting = (source for source in training_sources(dimensions, rng) if len(packing.tokens(source)) <= POSITIONS)
    viable = (source for source in fitting if parse(source, dimensions).is_viable())
    rows = packing.lay_out(islice(viable, min(600_000, max(EXAMPLES, 15 * steps))))

    allowed = np.zeros((POSITIONS, len(VOCABULARY)), bool)
    allowed[np.arange(POSITIONS), rows] = True
    read = allowed & _IS_READ
    encoder = affine_encoder.matrix_shapes(int(read.sum()), genotype_length)
    weights = initial_weights(encoder | {"decoder": (genotype_length, int(allowed.sum()))}, rng)
    objective = Objective(
        weights,
        hidden=[name for name in encoder if name.startswith(("up", "down"))],
        draw=lambda: rows[rng.integers(len(rows), size=BATCH)].astype(np.int32),
        loss=_loss(weights, allowed, read),
    )
    with _sums_in_written_order():
        minimise(objective, genotype_length, steps, rng, on_step)

    trained = {name: value.numpy() for name, value in weights.items()}
    matrix, bias = GAIN * trained.pop("decoder"), GAIN * trained.pop("decoder_bias")
    arrays = affine.decoder_arrays(OUR_VOCABULARY, allowed, matrix, bias, DECODER_LEVELS)
    arrays |= affine_encoder.encoder_arrays(read, trained, ENCODER_LEVELS)
    recipe = {"architecture": "affine", "genotype_length": genotype_length, "steps": steps, "seed": seed}
    return Ribosome.assemble(arrays, recipe, encode_rows(affine.AffineCode(arrays), rows[:EXAMPLES]))


@contextmanager
def _sums_in_written_order() -> Iterator[None]:
    """TensorFlow would regroup this graph's sums differently from run to run, and so change their rounding."""
    before = tf.config.optimizer.get_experimental_options().get("arithmetic_optimization", True)
    tf.config.optimizer.set_experimental_options({"arithmetic_optimization": False})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({"arithmetic_optimization": before})


def _loss(weights: dict[str, Any], allowed: np.ndarray, read: np.ndarray) -> Callable[..., Any]:
    """A stand-in for the tokens' negative log-likelihood, with the same gradient."""
    input_of = np.where(read, np.cumsum(read).reshape(read.shape) - 1, -1).ravel()
    starts = np.arange(0, read.size, len(VOCABULARY), dtype=np.int32)

    def loss(batch: Any, sample: Callable[[Any], Any]) -> Any:
        inputs = tf.gather(input_of, batch + starts)
        places = tf.where(inputs >= 0)
        indices = ops.stack([places[:, 0], tf.gather_nd(inputs, places)], axis=1)
        one_hot = tf.SparseTensor(indices, tf.ones(tf.shape(indices)[0]), (BATCH, int(read.sum())))
        embedded = tf.sparse.sparse_dense_matmul(one_hot, weights["tokens"])
        signs = 2 * sample(affine_encoder.bit_logits(ops, weights, embedded)) - 1
        parts = [signs, GAIN * weights["decoder"], GAIN * weights["decoder_bias"]]
        gradients = tf.numpy_function(
            lambda *arrays: _decoder_gradients(allowed, *arrays),
            [batch, *map(tf.stop_gradient, parts)],
            [tf.float32] * 3,
        )
        return sum(ops.sum(part * tf.ensure_shape(g, part.shape)) for part, g in zip(parts, gradients, strict=True))

    return loss


def _decoder_gradients(
    allowed: np.ndarray, rows: np.ndarray, signs: np.ndarray, matrix: np.ndarray, bias: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The loss's gradients for `signs`, `matrix` and `bias`, a position at a time so that it stays in the cache.

    The loss is the negative log-likelihood of the tokens, with all digits taken as one token, plus
    DIGIT_WEIGHT times that of each digit among the digits.
    """
    inputs = np.vstack([signs.T, np.ones(len(signs), np.float32)])
    affine = np.column_stack([matrix.T, bias])
    errors = np.empty((len(affine), len(rows)), np.float32)
    choices = (np.cumsum(allowed, axis=1) - 1)[np.arange(len(allowed)), rows].T
    is_digit = _IS_DIGIT[rows.T]
    own, shared = np.where(is_digit, DIGIT_WEIGHT, 1).astype(np.float32), np.float32(1 - DIGIT_WEIGHT) * is_digit
    everyone, start = np.arange(len(rows)), 0
    np.matmul(affine, inputs, out=errors)
    for position, tokens in enumerate(allowed):
        error = errors[start : start + tokens.sum()]
        start += len(error)
        error -= error.max(axis=0)
        # Subnormal numbers would slow the products down many times.
        np.exp(np.maximum(error, -40, out=error), out=error)
        error /= error.sum(axis=0)
        if len(digits := np.flatnonzero(_IS_DIGIT[tokens])):
            of_digits = error[digits[0] : digits[-1] + 1]
            of_digits *= 1 - shared[position] / of_digits.sum(axis=0)
        error[choices[position], everyone] -= own[position]
    gradient = inputs @ errors.T
    return errors.T @ matrix.T, gradient[:-1], gradient[-1]
