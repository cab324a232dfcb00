"""The affine ribosome's encoder: a sum over a source's tokens, then residual blocks if the file has any.

`xp` is `keras.ops` in training and NumPy afterwards.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .autoencoder import Weights, dense
from .quantise import quantise

WIDTH = 160
BLOCKS = 2


def matrix_shapes(inputs: int, genotype_length: int) -> dict[str, tuple[int, int]]:
    """Every weight matrix. Each has a bias, named with `_bias`."""
    shapes = {"tokens": (inputs, WIDTH), "bits": (WIDTH, genotype_length)}
    for block in range(BLOCKS):
        shapes |= {f"up_{block}": (WIDTH, 2 * WIDTH), f"down_{block}": (2 * WIDTH, WIDTH)}
    return shapes


def bit_logits(xp: Any, weights: Weights, embedded: Any) -> Any:
    """logit(phi) for every site, from the sum of the rows of `tokens` that a source's tokens pick."""
    x = embedded + weights["tokens_bias"]
    if "bits" not in weights:  # The authors' encoder is that sum alone.
        return x
    for block in range(BLOCKS):
        hidden = xp.maximum(dense(weights, f"up_{block}", _normalised(xp, x)), 0.0)
        x = x + dense(weights, f"down_{block}", hidden)
    return dense(weights, "bits", _normalised(xp, x))


def encoder_arrays(read: np.ndarray, weights: Mapping[str, np.ndarray], levels: int) -> dict[str, np.ndarray]:
    """An encoder's part of a file. `read` marks the (position, token) pairs that have a row in `tokens`."""
    arrays = {"read": read}
    for name, values in weights.items():
        arrays[f"encoder_{name}"], arrays[f"scale_of_{name}"] = quantise(values, levels)
    return arrays


def encoder_weights(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The float64 weights that `encoder_arrays` stored."""
    names = [name.removeprefix("encoder_") for name in arrays if name.startswith("encoder_")]
    return {name: arrays[f"encoder_{name}"].astype(np.float64) * arrays[f"scale_of_{name}"] for name in names}


def _normalised(xp: Any, x: Any) -> Any:
    return x / xp.sqrt(xp.mean(x * x, axis=1, keepdims=True) + 1e-6)
