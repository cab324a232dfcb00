"""The paper's genetic code: left-packed tokens, whose logits are one affine map of the bits.

The map's weights are integers, so its sums are exact, and a genotype gives the same source on any processor.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from . import affine_encoder
from .packing import Packing
from .quantise import quantise


def decoder_arrays(
    vocabulary: Sequence[str], allowed: np.ndarray, matrix: np.ndarray, bias: np.ndarray, levels: int
) -> dict[str, np.ndarray]:
    """A decoder's part of a file, with each weight rounded to one of `levels` steps either side of zero.

    `allowed` marks the (position, token) pairs that can be spelt. Their logits, in its order, are
    `(2 * genotype - 1) @ matrix + bias`.
    """
    weights, scale = quantise(matrix, levels)
    offsets = np.rint(bias / scale).astype(np.int64)
    arrays = {"decoder": weights, "decoder_bias": offsets, "decoder_scale": scale}
    return arrays | {"vocabulary": np.array(vocabulary), "allowed": allowed}


class AffineCode:
    """A `Code` from the arrays that `decoder_arrays` and `encoder_arrays` made."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.genotype_length = len(arrays["decoder"])
        self.allowed = arrays["allowed"]
        self._arrays = arrays
        self._packing = Packing(arrays["vocabulary"].tolist(), len(self.allowed))
        self._speller = _Speller(self.allowed, arrays["decoder"], arrays["decoder_bias"])
        self._read = arrays["read"]
        self._scale = float(arrays["decoder_scale"])

    def holds(self, source: str) -> bool:
        return len(self._packing.tokens(source)) <= self._packing.length

    def lay_out(self, sources: Iterable[str]) -> np.ndarray:
        return self._packing.lay_out(sources)

    def read_off(self, rows: np.ndarray) -> list[str]:
        return self._packing.read_off(rows)

    def encode(self, rows: np.ndarray) -> np.ndarray:
        one_hot = (rows[:, :, None] == np.arange(self.allowed.shape[1]))[:, self._read]
        return affine_encoder.bit_logits(np, self._encoder, one_hot @ self._encoder["tokens"]) > 0

    def logits(self, genotypes: np.ndarray) -> np.ndarray:
        return (2.0 * genotypes - 1.0) @ self._matrix + self._scale * self._arrays["decoder_bias"]

    def spell(self, genotypes: np.ndarray) -> np.ndarray:
        return self._speller.spell(genotypes)

    # A run only decodes, so what encoding needs is made when it is first used.
    @cached_property
    def _encoder(self) -> dict[str, np.ndarray]:
        return affine_encoder.encoder_weights(self._arrays)

    @cached_property
    def _matrix(self) -> np.ndarray:
        return self._scale * self._arrays["decoder"].astype(np.float64)


class _Speller:
    """Finds each position's likeliest token, the lowest on a tie, with one matrix product and a few maxima.

    Each logit is multiplied by a power of two and carries its token in the low bits, so the greatest names it.
    """

    def __init__(self, allowed: np.ndarray, matrix: np.ndarray, bias: np.ndarray) -> None:
        position, token = np.nonzero(allowed)
        self._mask = (1 << (allowed.shape[1] - 1).bit_length()) - 1
        affine = np.column_stack([matrix.T.astype(np.int64), bias]) * (self._mask + 1)
        affine[:, -1] += self._mask - token

        # Rows hold every position's first choice, then every second choice, and so on. Positions with the most
        # choices come first in each, so that the rows of one choice line up with the first rows of the others.
        choice = (np.cumsum(allowed, axis=1) - 1)[position, token]
        self._place = np.argsort(np.argsort(-allowed.sum(axis=1), kind="stable"))
        self._edges = np.cumsum(np.bincount(choice)).tolist()
        fits_float32 = np.abs(affine).sum(axis=1).max() < 2**24
        self._affine = affine[np.lexsort((self._place[position], choice))].astype("f4" if fits_float32 else "f8")

    def spell(self, genotypes: np.ndarray) -> np.ndarray:
        signs = np.ones((self._affine.shape[1], len(genotypes)), self._affine.dtype)
        signs[:-1] = 2.0 * genotypes.T - 1.0
        best = self._affine[: self._edges[0]] @ signs
        for start, end in zip(self._edges, self._edges[1:], strict=False):
            np.maximum(best[: end - start], self._affine[start:end] @ signs, out=best[: end - start])
        return (~best.astype(np.int64) & self._mask).astype(np.uint8)[self._place].T
