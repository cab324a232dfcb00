"""Turn the authors' model into a ribosome of the affine kind.

Neither of its halves has a hidden activation. So each is one matrix, whose rows are the changes in its output
when its inputs are changed one at a time.
"""

from collections.abc import Callable, Sequence

import numpy as np

from .affine import AffineCode, decoder_arrays
from .affine_encoder import encoder_arrays
from .code import Ribosome, RibosomeError
from .packing import PAD
from .published import Model

CHECKS = 1000
# The decoder keeps about the precision of the model's own float32 sums. The encoder only proposes genotypes.
DECODER_LEVELS, ENCODER_LEVELS = 2**20, 2047
# Of the largest output. Rounding stays far below it, and a hidden activation goes far above.
TOLERANCE = 1e-3

_BATCH = 100


def convert(model: Model, vocabulary: Sequence[str], examples: np.ndarray) -> Ribosome:
    """The model as a ribosome. Raises `RibosomeError` if the sizes disagree, or if either half is not affine.

    Its `recipe` records on how many of the random genotypes that were `checked` it spells the `same` as the model.
    """
    length = examples.shape[1]
    _, positions, tokens = model.decoder(examples[:1]).shape
    if tokens != len(vocabulary):
        raise RibosomeError(f"the model chooses among {tokens} tokens, but the vocabulary has {len(vocabulary)}")
    everything = np.ones((positions, tokens), bool)
    padding = np.full((1, positions), vocabulary.index(PAD), np.uint8)
    if (bits := model.encoder(padding).shape[1]) != length:
        raise RibosomeError(f"the model's encoder gives {bits} bits, but the encodings have {length}")

    def logits(genotypes: np.ndarray) -> np.ndarray:
        # The log-softmax only adds a constant at each position, so centring undoes it.
        outputs = _in_batches(model.decoder, genotypes)
        return (outputs - outputs.mean(axis=2, keepdims=True)).reshape(len(genotypes), -1)

    genotypes = np.random.default_rng(0).integers(2, size=(CHECKS, length), dtype=np.uint8)
    origin = logits(np.zeros((1, length), np.uint8))[0]
    effects = logits(np.eye(length, dtype=np.uint8)) - origin
    actual = logits(genotypes)
    _require_match("decoder", origin + genotypes @ effects, actual)
    spelt = actual.reshape(CHECKS, positions, tokens).argmax(axis=2)
    arrays = decoder_arrays(vocabulary, everything, effects / 2, origin + effects.sum(axis=0) / 2, DECODER_LEVELS)

    # The encoder has a row for each token at each position, put into a source that is otherwise all padding.
    position, token = np.nonzero(everything)
    probes = padding.repeat(len(position), axis=0)
    probes[np.arange(len(probes)), position] = token
    bias = model.encoder(padding)[0]
    matrix = _in_batches(model.encoder, probes) - bias
    picked = matrix.reshape(positions, tokens, length)[np.arange(positions), spelt[:_BATCH]]
    _require_match("encoder", bias + picked.sum(axis=1), model.encoder(spelt[:_BATCH]))
    arrays |= encoder_arrays(everything, {"tokens": matrix, "tokens_bias": bias}, ENCODER_LEVELS)

    same = int((AffineCode(arrays).spell(genotypes) == spelt).all(axis=1).sum())
    recipe = {"architecture": "affine", "genotype_length": length, "imported": {"checked": CHECKS, "same": same}}
    return Ribosome.assemble(arrays, recipe, examples)


def _in_batches(half: Callable[[np.ndarray], np.ndarray], inputs: np.ndarray) -> np.ndarray:
    return np.concatenate([half(inputs[start : start + _BATCH]) for start in range(0, len(inputs), _BATCH)])


def _require_match(half: str, predicted: np.ndarray, actual: np.ndarray) -> None:
    error, largest = np.abs(predicted - actual).max(), np.abs(actual).max()
    if error > TOLERANCE * largest:
        raise RibosomeError(
            f"the model's {half} is not one affine map, as the authors' is: "
            f"a matrix misses its outputs by up to {error:.3g}, where the largest is {largest:.3g}"
        )
