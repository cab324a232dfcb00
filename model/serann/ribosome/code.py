"""A trained ribosome: its file, and translation in both directions."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..tokens import SourceError, respelt, standardise
from . import autoencoder
from .layout import POSITIONS, WIDTH, lay_out, read_off

MIN_GENOTYPE_LENGTH, MAX_GENOTYPE_LENGTH = 16, 1000

_BLOCK = 512
_SEARCH_BEAM = 16
_SEARCH_ROUNDS = 16


class RibosomeError(ValueError):
    """A file that is no ribosome, or a genotype that does not fit one."""


class Ribosome:
    """The genetic code. It works in float64, so that a genotype gives the same source on every machine."""

    def __init__(self, file: bytes) -> None:
        self.file = file
        try:
            arrays = dict(np.lib.npyio.NpzFile(io.BytesIO(file)))
            self.recipe: dict[str, Any] = json.loads(arrays.pop("recipe").item())
            self._allowed = arrays.pop("allowed")
            self.genotype_length: int = len(arrays["decoder_in"])
            self.examples = np.unpackbits(arrays.pop("examples"), axis=1, count=self.genotype_length)
        except (zipfile.BadZipFile, KeyError, ValueError):
            raise RibosomeError("not a file written by `evolarium ribosome train`") from None
        self._weights = {name: array.astype(np.float64) for name, array in arrays.items()}

        # Positions with equally many choices are decoded together: (positions, their logits, their tokens).
        position, token = np.nonzero(self._allowed)
        choices = self._allowed.sum(axis=1)
        self._groups = []
        for count in np.unique(choices):
            columns = np.flatnonzero(choices[position] == count).reshape(-1, count)
            self._groups.append((position[columns[:, 0]], columns, token[columns]))

    @staticmethod
    @cache
    def default() -> "Ribosome":
        """The ribosome that ships with the package, for genotypes of 100 bits."""
        return Ribosome(files("evolarium.model.serann").joinpath("data/ribosome.npz").read_bytes())

    @classmethod
    def load(cls, path: str | Path) -> "Ribosome":
        try:
            return cls(Path(path).read_bytes())
        except RibosomeError as error:
            raise RibosomeError(f"{path} is {error}") from None

    @classmethod
    def assemble(
        cls, weights: Mapping[str, np.ndarray], allowed: np.ndarray, grids: np.ndarray, recipe: dict[str, Any]
    ) -> "Ribosome":
        """Pack trained weights, with the encodings of `grids` as the genotypes that SeRANNs train on."""
        stored = {name: array.astype(np.float16) for name, array in weights.items()}
        examples = _encode({name: array.astype(np.float64) for name, array in stored.items()}, grids)
        arrays: dict[str, Any] = stored | {"allowed": allowed, "examples": np.packbits(examples, axis=1)}
        file = io.BytesIO()
        np.savez_compressed(file, recipe=json.dumps(recipe), **arrays)
        return cls(file.getvalue())

    def encode(self, sources: Sequence[str]) -> np.ndarray:
        """Genotypes, (n, k) uint8. Most decode to their source exactly; `genotype_of` insists on it."""
        if isinstance(sources, str):
            raise RibosomeError("encode takes a list of sources: pass [source]")
        return _encode(self._weights, lay_out(map(respelt, sources)))

    def decode(self, genotypes: ArrayLike) -> list[str]:
        """The source of each (n, k) genotype, as the decoder spells it, viable or not."""
        bits = np.asarray(genotypes)
        if bits.ndim != 2 or bits.shape[1] != self.genotype_length:
            raise RibosomeError(f"genotypes must have shape (n, {self.genotype_length}), not {bits.shape}")
        if not ((bits == 0) | (bits == 1)).all():
            raise RibosomeError("genotypes must hold only 0 and 1")
        return [source for block in _blocks(bits) for source in read_off(self._spell(self._logits(block)))]

    def genotype_of(self, source: str) -> np.ndarray:
        """A genotype that decodes to `source` exactly, by a beam search over bit flips from its encoding.

        Raises `SourceError`, showing the nearest source, if there is none to be found.
        """
        source = standardise(source)
        target = lay_out([source])
        flips = np.eye(self.genotype_length, dtype=np.uint8)
        candidates = _encode(self._weights, target)
        seen: set[bytes] = set()
        fewest, nearest = POSITIONS + 1, target
        for _ in range(_SEARCH_ROUNDS):
            logits = self._logits(candidates)
            grids = self._spell(logits)
            ranked = np.argsort(-self._log_likelihood(logits, target[0]), kind="stable")
            wrong = (grids != target).sum(axis=1)
            best = ranked[wrong[ranked].argmin()]
            if wrong[best] < fewest:
                fewest, nearest = wrong[best], grids[best : best + 1]
                if read_off(nearest) == [source]:
                    return candidates[best]
            seen.update(map(bytes, candidates))
            neighbours = (candidates[ranked[:_SEARCH_BEAM], None] ^ flips).reshape(-1, self.genotype_length)
            fresh = {bytes(row): row for row in neighbours if bytes(row) not in seen}
            if not fresh:
                break
            candidates = np.array(list(fresh.values()))
        raise SourceError(
            f"no genotype was found that decodes to this source exactly:\n\n{source}\n\n"
            f"The nearest that the ribosome can make is:\n\n{read_off(nearest)[0]}"
        )

    def read_bits(self, text: str) -> np.ndarray:
        """A genotype from its 0s and 1s. Spaces and line breaks may stand between them."""
        bits = "".join(text.split())
        if not looks_like_bits(bits):
            raise RibosomeError(f"a genotype is written in 0 and 1 alone, unlike {text[:120]!r}")
        if len(bits) != self.genotype_length:
            raise RibosomeError(f"a genotype has {self.genotype_length} bits, but this has {len(bits)}")
        return np.array(list(bits), np.uint8)

    def _logits(self, genotypes: np.ndarray) -> np.ndarray:
        return autoencoder.token_logits(np, self._weights, genotypes.astype(np.float64))

    def _spell(self, logits: np.ndarray) -> np.ndarray:
        grids = np.empty((len(logits), POSITIONS), np.uint8)
        for positions, columns, tokens in self._groups:
            grids[:, positions] = tokens[np.arange(len(positions)), logits[:, columns].argmax(axis=2)]
        return grids

    def _log_likelihood(self, logits: np.ndarray, grid: np.ndarray) -> np.ndarray:
        """Of the grid's tokens, leaving out any that their position cannot hold."""
        total = np.zeros(len(logits))
        for positions, columns, tokens in self._groups:
            scores = logits[:, columns]
            scores -= scores.max(axis=2, keepdims=True)
            scores -= np.log(np.exp(scores).sum(axis=2, keepdims=True))
            total += scores[:, tokens == grid[positions, None]].sum(axis=1)
        return total


def looks_like_bits(text: str) -> bool:
    return set("".join(text.split())) <= {"0", "1"}


def _blocks(array: np.ndarray) -> Iterator[np.ndarray]:
    return (array[start : start + _BLOCK] for start in range(0, len(array), _BLOCK))


def _encode(weights: autoencoder.Weights, grids: np.ndarray) -> np.ndarray:
    genotypes = np.empty((len(grids), len(weights["decoder_in"])), np.uint8)
    for block, out in zip(_blocks(grids), _blocks(genotypes), strict=True):
        # Most lines are empty, and the rest much alike.
        lines, where = np.unique(np.ascontiguousarray(block).view(f"V{WIDTH}"), return_inverse=True)
        distinct = autoencoder.line_features(np, weights, lines.view(np.uint8).reshape(-1, WIDTH))
        features = distinct[where].reshape(len(block), -1)
        out[:] = autoencoder.bit_logits(np, weights, features - weights["centre"]) > 0
    return genotypes
