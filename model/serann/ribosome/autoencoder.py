"""The RiboEncoder and RiboDecoder. `xp` is `keras.ops` in training and NumPy afterwards."""

from collections.abc import Mapping
from typing import Any

from ..tokens import VOCABULARY
from .layout import LINES, WIDTH

Weights = Mapping[str, Any]

EMBEDDING = 8
LINE_FEATURES = 32


def matrix_shapes(genotype_length: int, logits: int) -> dict[str, tuple[int, int]]:
    """Every weight matrix. Each but the embedding has a bias, named with `_bias`."""
    features = LINES * LINE_FEATURES
    return {
        "embedding": (len(VOCABULARY), EMBEDDING),
        "line_in": (WIDTH * EMBEDDING, 64),
        "line_residual": (64, 64),
        "line_out": (64, LINE_FEATURES),
        "bits": (features, genotype_length),
        "side_in": (features, 96),
        "side_out": (96, genotype_length),
        "decoder_in": (genotype_length, 256),
        "decoder_1": (256, 256),
        "decoder_2": (256, 256),
        "decoder_out": (256, logits),
    }


def dense(weights: Weights, name: str, x: Any) -> Any:
    return x @ weights[name] + weights[f"{name}_bias"]


def line_features(xp: Any, weights: Weights, rows: Any) -> Any:
    """The encoder's three convolutions. Their stride is one line, so they act on (n, WIDTH) rows alone."""
    x = xp.reshape(xp.take(weights["embedding"], rows, axis=0), (-1, WIDTH * EMBEDDING))
    x = xp.maximum(dense(weights, "line_in", x), 0.0)
    x = x + xp.maximum(dense(weights, "line_residual", x), 0.0)
    return dense(weights, "line_out", x)


def bit_logits(xp: Any, weights: Weights, centred: Any) -> Any:
    """logit(phi) for every site, from the features of all lines less their mean."""
    side = xp.maximum(dense(weights, "side_in", centred), 0.0)
    return dense(weights, "bits", centred) + dense(weights, "side_out", side)


def token_logits(xp: Any, weights: Weights, genotypes: Any) -> Any:
    """A logit for every token that each position can hold."""
    x = dense(weights, "decoder_in", 2.0 * genotypes - 1.0)
    for name in ("decoder_1", "decoder_2"):
        x = x + dense(weights, name, xp.maximum(x, 0.0))
    return dense(weights, "decoder_out", xp.maximum(x, 0.0))
