"""Train a ribosome on generated sources. docs/ribosome.md gives the recipe and its reasons."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from ..backend.tensorflow import keras, tf
from ..generator import stream
from ..network import Dimensions
from ..tokens import PADDING, VOCABULARY
from . import autoencoder
from .code import Ribosome
from .layout import LINES, POSITIONS, WIDTH, lay_out

ops = keras.ops

BATCH = 512
RATE = 0.01
WARM_UP = 100
WEIGHT_DECAY = 0.05
SHRINKAGE = 0.07
OVERSAMPLING = 0.15
SYNTAX_WEIGHT = 3
EXAMPLES = 60_000

_HIDDEN = ("line_in", "line_residual", "line_out", "side_in", "decoder_in", "decoder_1", "decoder_2")
_IS_DIGIT = np.array([token.isdigit() for token in VOCABULARY])
_IS_VALUE = _IS_DIGIT | np.array([token.startswith("'") for token in VOCABULARY])


def train(genotype_length: int, steps: int, seed: int, on_step: Callable[[int], None]) -> Ribosome:
    rng = np.random.default_rng(seed)
    # A 63-bit seed keeps the training sources apart from those of any seed that a user would type.
    sources = stream(int(rng.integers(2**62, 2**63)), Dimensions(genotype_length))
    grids = lay_out(islice(sources, min(600_000, max(EXAMPLES, 40 * steps))))

    # Sources are made of some 15,000 distinct rows, so whatever depends on a row alone is a table.
    distinct, row_of = np.unique(grids.view(f"V{WIDTH}"), return_inverse=True)
    rows, row_of = distinct.view(np.uint8).reshape(-1, WIDTH), row_of.reshape(-1, LINES).astype(np.int32)
    allowed = np.zeros((POSITIONS, len(VOCABULARY)), bool)
    for line in range(LINES):
        allowed[line * WIDTH + np.arange(WIDTH), rows[np.unique(row_of[:, line])]] = True
    cumulative = np.cumsum(np.exp(OVERSAMPLING * _IS_DIGIT[rows].sum(axis=1)[row_of].sum(axis=1)))

    weights = _initial_weights(genotype_length, int(allowed.sum()), rng)
    centre = tf.Variable(np.zeros(LINES * autoencoder.LINE_FEATURES, np.float32))
    update = _update_rule(weights, centre, _loss(weights, rows, allowed))
    for step in range(steps):
        batch = row_of[np.searchsorted(cumulative, rng.random(BATCH) * cumulative[-1])]
        noise = rng.logistic(size=(BATCH, genotype_length)).astype(np.float32)
        done = step / steps
        rate = RATE * min((step + 1) / WARM_UP, 1, 2 * (1 - done))
        temperature, penalty = 0.4**done, 2e-4 * 0.1**done
        update(batch, noise, np.array([step + 1, rate, temperature, penalty], np.float32))
        on_step(step + 1)

    trained = {name: value.numpy() for name, value in (weights | {"centre": centre}).items()}
    recipe = {"genotype_length": genotype_length, "steps": steps, "seed": seed}
    return Ribosome.assemble(trained, allowed, grids[:EXAMPLES], recipe)


def _initial_weights(genotype_length: int, logits: int, rng: np.random.Generator) -> dict[str, Any]:
    values = {}
    for name, shape in autoencoder.matrix_shapes(genotype_length, logits).items():
        if name == "embedding":
            values[name] = rng.normal(size=shape)
        else:
            values[name] = rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape))
            values[f"{name}_bias"] = np.zeros(shape[1])
    return {name: tf.Variable(value.astype(np.float32)) for name, value in values.items()}


def _loss(weights: autoencoder.Weights, rows: np.ndarray, allowed: np.ndarray) -> Callable[..., Any]:
    """The weighted negative log-likelihood of the tokens (the paper's Eq 2) behind a Concrete sample."""
    position, token = (index.astype(np.int32) for index in np.nonzero(allowed))
    # Each digit and activation weighs 1, and the rest of a line shares SYNTAX_WEIGHT. The padding before
    # a number counts as a digit: it is all that tells 96 from 196.
    syntax = ~(_IS_VALUE[rows] | (rows == PADDING) & np.roll(_IS_DIGIT[rows], -1, axis=1))
    token_weight = np.where(syntax, SYNTAX_WEIGHT / syntax.sum(axis=1, keepdims=True), 1).astype(np.float32)
    table = rows.astype(np.int32)

    def loss(batch: Any, noise: Any, temperature: Any, penalty: Any) -> tuple[Any, Any]:
        present, where = tf.unique(ops.reshape(batch, (-1,)))
        features = autoencoder.line_features(ops, weights, ops.take(table, present, axis=0))
        features = ops.reshape(tf.gather(features, where), (BATCH, -1))
        mean = ops.mean(features, axis=0)
        bits = autoencoder.bit_logits(ops, weights, features - mean)
        genotypes = ops.sigmoid((bits + noise) / temperature)

        logits = ops.transpose(autoencoder.token_logits(ops, weights, genotypes))
        logits -= ops.stop_gradient(tf.gather(tf.math.segment_max(logits, position), position))
        normaliser = ops.log(tf.math.segment_sum(ops.exp(logits), position))
        target, weight = (
            ops.transpose(ops.reshape(tf.gather(values, batch), (BATCH, POSITIONS))) for values in (table, token_weight)
        )
        chosen = ops.cast(tf.gather(target, position) == token[:, None], "float32") * tf.gather(weight, position)
        likelihood = ops.sum(chosen * logits) - ops.sum(weight * normaliser)
        return (penalty * ops.sum(bits * bits) - likelihood) / BATCH, mean

    return loss


def _update_rule(weights: dict[str, Any], centre: Any, loss: Callable[..., Any]) -> Callable[..., None]:
    """Muon on the hidden matrices and Adam on the rest, then weight decay and group shrinkage."""
    first, second = ({name: tf.Variable(tf.zeros_like(w)) for name, w in weights.items()} for _ in range(2))

    @tf.function(autograph=False)
    def update(batch: Any, noise: Any, schedule: Any) -> None:
        step, rate, temperature, penalty = tf.unstack(schedule)
        with tf.GradientTape() as tape:
            value, mean = loss(batch, noise, temperature, penalty)
        centre.assign(0.98 * centre + 0.02 * mean)
        for name, gradient in tape.gradient(value, weights).items():
            gradient = tf.convert_to_tensor(gradient)
            if name in _HIDDEN:
                momentum = first[name].assign(0.95 * first[name] + gradient)
                change = _orthogonalise(gradient + 0.95 * momentum) * 0.2 * max(gradient.shape) ** 0.5
            else:
                average = first[name].assign(0.9 * first[name] + 0.1 * gradient) / (1 - 0.9**step)
                square = second[name].assign(0.99 * second[name] + 0.01 * gradient**2) / (1 - 0.99**step)
                change = average / (ops.sqrt(square) + 1e-8)
            decay = 0 if name.endswith("_bias") else WEIGHT_DECAY
            updated = weights[name] * (1 - rate * decay) - rate * change
            weights[name].assign(_shrink(updated, rate) if name == "bits" else updated)

    return update


def _orthogonalise(matrix: Any) -> Any:
    """Muon's five Newton-Schulz iterations."""
    if matrix.shape[0] > matrix.shape[1]:
        return ops.transpose(_orthogonalise(ops.transpose(matrix)))
    x = matrix / (ops.norm(matrix) + 1e-7)
    for _ in range(5):
        gram = tf.matmul(x, x, transpose_b=True)
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x


def _shrink(matrix: Any, rate: Any) -> Any:
    """Shrink each (line, bit) block toward zero, so that bits come to serve few lines."""
    blocks = ops.reshape(matrix, (LINES, autoencoder.LINE_FEATURES, -1))
    size = ops.sqrt(ops.mean(blocks**2, axis=1, keepdims=True)) + 1e-12
    return ops.reshape(blocks * ops.relu(1 - SHRINKAGE * rate / size), matrix.shape)
