"""Train a ribosome of the default kind. docs/ribosome.md gives the recipe and its reasons."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from ..backend.tensorflow import keras, tf
from ..network import Dimensions
from ..tokens import PADDING, VOCABULARY
from . import autoencoder
from .code import EXAMPLES, Ribosome, encode_rows
from .layout import LINES, POSITIONS, WIDTH, lay_out
from .optimiser import BATCH, Objective, initial_weights, minimise, training_sources
from .slots import SlotCode

ops = keras.ops

SHRINKAGE = 0.07
OVERSAMPLING = 0.15
SYNTAX_WEIGHT = 3

_HIDDEN = ("line_in", "line_residual", "line_out", "side_in", "decoder_in", "decoder_1", "decoder_2")
_IS_DIGIT = np.array([token.isdigit() for token in VOCABULARY])
_IS_VALUE = _IS_DIGIT | np.array([token.startswith("'") for token in VOCABULARY])


def train(genotype_length: int, steps: int, seed: int, on_step: Callable[[int], None]) -> Ribosome:
    """Train on generated sources, calling `on_step` with the count of steps done."""
    rng = np.random.default_rng(seed)
    sources = training_sources(Dimensions(genotype_length), rng)
    grids = lay_out(islice(sources, min(600_000, max(EXAMPLES, 40 * steps))))

    # Sources are made of some 15,000 distinct rows, so whatever depends on a row alone is a table.
    distinct, row_of = np.unique(grids.view(f"V{WIDTH}"), return_inverse=True)
    rows, row_of = distinct.view(np.uint8).reshape(-1, WIDTH), row_of.reshape(-1, LINES).astype(np.int32)
    allowed = np.zeros((POSITIONS, len(VOCABULARY)), bool)
    for line in range(LINES):
        allowed[line * WIDTH + np.arange(WIDTH), rows[np.unique(row_of[:, line])]] = True
    cumulative = np.cumsum(np.exp(OVERSAMPLING * _IS_DIGIT[rows].sum(axis=1)[row_of].sum(axis=1)))

    weights = initial_weights(autoencoder.matrix_shapes(genotype_length, int(allowed.sum())), rng)
    centre = tf.Variable(np.zeros(LINES * autoencoder.LINE_FEATURES, np.float32))
    objective = Objective(
        weights,
        _HIDDEN,
        draw=lambda: row_of[np.searchsorted(cumulative, rng.random(BATCH) * cumulative[-1])],
        loss=_loss(weights, centre, rows, allowed),
        constraints={"bits": _shrink},
    )
    minimise(objective, genotype_length, steps, rng, on_step)

    arrays = {name: value.numpy().astype(np.float16) for name, value in (weights | {"centre": centre}).items()}
    arrays["allowed"] = allowed
    recipe = {"genotype_length": genotype_length, "steps": steps, "seed": seed}
    return Ribosome.assemble(arrays, recipe, encode_rows(SlotCode(arrays), grids[:EXAMPLES]))


def _loss(weights: autoencoder.Weights, centre: Any, rows: np.ndarray, allowed: np.ndarray) -> Callable[..., Any]:
    """The weighted negative log-likelihood of the tokens (the paper's Eq 2) behind a Concrete sample."""
    position, token = (index.astype(np.int32) for index in np.nonzero(allowed))
    # Each digit and activation weighs 1, and the rest of a line shares SYNTAX_WEIGHT. The padding before
    # a number counts as a digit: it is all that tells 96 from 196.
    syntax = ~(_IS_VALUE[rows] | (rows == PADDING) & np.roll(_IS_DIGIT[rows], -1, axis=1))
    token_weight = np.where(syntax, SYNTAX_WEIGHT / syntax.sum(axis=1, keepdims=True), 1).astype(np.float32)
    table = rows.astype(np.int32)

    def loss(batch: Any, sample: Callable[[Any], Any]) -> Any:
        present, where = tf.unique(ops.reshape(batch, (-1,)))
        features = autoencoder.line_features(ops, weights, ops.take(table, present, axis=0))
        features = ops.reshape(tf.gather(features, where), (BATCH, -1))
        mean = ops.mean(features, axis=0)
        centre.assign(0.98 * centre + 0.02 * mean)
        genotypes = sample(autoencoder.bit_logits(ops, weights, features - mean))

        logits = ops.transpose(autoencoder.token_logits(ops, weights, genotypes))
        logits -= ops.stop_gradient(tf.gather(tf.math.segment_max(logits, position), position))
        normaliser = ops.log(tf.math.segment_sum(ops.exp(logits), position))
        target, weight = (
            ops.transpose(ops.reshape(tf.gather(values, batch), (BATCH, POSITIONS))) for values in (table, token_weight)
        )
        chosen = ops.cast(tf.gather(target, position) == token[:, None], "float32") * tf.gather(weight, position)
        return ops.sum(weight * normaliser) - ops.sum(chosen * logits)

    return loss


def _shrink(matrix: Any, rate: Any) -> Any:
    """Shrink each (line, bit) block toward zero, so that bits come to serve few lines."""
    blocks = ops.reshape(matrix, (LINES, autoencoder.LINE_FEATURES, -1))
    size = ops.sqrt(ops.mean(blocks**2, axis=1, keepdims=True)) + 1e-12
    return ops.reshape(blocks * ops.relu(1 - SHRINKAGE * rate / size), matrix.shape)
