"""The training loop that both kinds of ribosome share: Muon and Adam, behind a cooling Concrete sample."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..backend.tensorflow import keras, tf
from ..generator import stream
from ..network import Dimensions

ops = keras.ops

BATCH = 512
RATE = 0.01
WARM_UP = 100
WEIGHT_DECAY = 0.05


@dataclass(frozen=True)
class Objective:
    """What to minimise, and how each weight is treated.

    `loss(batch, sample)` scores a batch from `draw()`. It calls `sample(logits)` once, to turn the encoder's
    logits into relaxed genotypes. Muon updates the `hidden` matrices, and Adam the other weights. A weight
    in `constraints` passes through `constraint(weight, rate)` after each step.
    """

    weights: Mapping[str, Any]
    hidden: Collection[str]
    draw: Callable[[], np.ndarray]
    loss: Callable[[Any, Callable[[Any], Any]], Any]
    constraints: Mapping[str, Callable[[Any, Any], Any]] = field(default_factory=dict)


def training_sources(dimensions: Dimensions, rng: np.random.Generator) -> Iterator[str]:
    """Generated sources without end. A 63-bit seed keeps them apart from those of any seed that a user would type."""
    return stream(int(rng.integers(2**62, 2**63)), dimensions)


def initial_weights(shapes: Mapping[str, tuple[int, int]], rng: np.random.Generator) -> dict[str, Any]:
    """Variables for matrices of these shapes. Each but `embedding` is Glorot-uniform, and has a zero bias."""
    values = {}
    for name, shape in shapes.items():
        if name == "embedding":
            values[name] = rng.normal(size=shape)
        else:
            values[name] = rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape))
            values[f"{name}_bias"] = np.zeros(shape[1])
    return {name: tf.Variable(value.astype(np.float32)) for name, value in values.items()}


def minimise(
    objective: Objective, genotype_length: int, steps: int, rng: np.random.Generator, on_step: Callable[[int], None]
) -> None:
    """Train the objective's weights in place, on `steps` batches."""
    update = _update_rule(objective)
    for step in range(steps):
        batch = objective.draw()
        noise = rng.logistic(size=(BATCH, genotype_length)).astype(np.float32)
        done = step / steps
        rate = RATE * min((step + 1) / WARM_UP, 1, 2 * (1 - done))
        temperature, penalty = 0.4**done, 2e-4 * 0.1**done
        update(batch, noise, np.array([step + 1, rate, temperature, penalty], np.float32))
        on_step(step + 1)


def _update_rule(objective: Objective) -> Callable[..., None]:
    """One step: Muon or Adam, then weight decay and constraints."""
    weights = dict(objective.weights)
    first, second = ({name: tf.Variable(tf.zeros_like(w)) for name, w in weights.items()} for _ in range(2))

    @tf.function(autograph=False)
    def update(batch: Any, noise: Any, schedule: Any) -> None:
        step, rate, temperature, penalty = tf.unstack(schedule)
        squares = []

        def sample(logits: Any) -> Any:
            # Saturated bits stop learning, so large logits are penalised.
            squares.append(ops.sum(logits * logits))
            return ops.sigmoid((logits + noise) / temperature)

        with tf.GradientTape() as tape:
            loss = objective.loss(batch, sample)
            value = (penalty * squares[0] + loss) / BATCH
        for name, gradient in tape.gradient(value, weights).items():
            gradient = tf.convert_to_tensor(gradient)
            if name in objective.hidden:
                momentum = first[name].assign(0.95 * first[name] + gradient)
                change = _orthogonalise(gradient + 0.95 * momentum) * 0.2 * max(gradient.shape) ** 0.5
            else:
                average = first[name].assign(0.9 * first[name] + 0.1 * gradient) / (1 - 0.9**step)
                square = second[name].assign(0.99 * second[name] + 0.01 * gradient**2) / (1 - 0.99**step)
                change = average / (ops.sqrt(square) + 1e-8)
            decay = 0 if name.endswith("_bias") else WEIGHT_DECAY
            updated = weights[name] * (1 - rate * decay) - rate * change
            constraint = objective.constraints.get(name)
            weights[name].assign(constraint(updated, rate) if constraint else updated)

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
