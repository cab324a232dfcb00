"""The default genetic code: each line has a slot of its own, and the decoder has three hidden layers."""

from collections.abc import Iterable, Mapping

import numpy as np

from . import autoencoder, layout
from .layout import POSITIONS, WIDTH


class SlotCode:
    """A `Code` from the arrays of a file. It works in float64, so that every machine gives the same source."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.genotype_length = len(arrays["decoder_in"])
        self.allowed = arrays["allowed"]
        self._weights = {name: array.astype(np.float64) for name, array in arrays.items()}

        # Positions with equally many choices are decoded together: (positions, their logits, their tokens).
        position, token = np.nonzero(self.allowed)
        choices = self.allowed.sum(axis=1)
        self._groups = []
        for count in np.unique(choices):
            columns = np.flatnonzero(choices[position] == count).reshape(-1, count)
            self._groups.append((position[columns[:, 0]], columns, token[columns]))

    def holds(self, source: str) -> bool:
        return layout.read_off(layout.lay_out([source])) == [source]

    def lay_out(self, sources: Iterable[str]) -> np.ndarray:
        return layout.lay_out(sources)

    def read_off(self, rows: np.ndarray) -> list[str]:
        return layout.read_off(rows)

    def encode(self, rows: np.ndarray) -> np.ndarray:
        # Most lines are empty, and the rest much alike.
        lines, where = np.unique(np.ascontiguousarray(rows).view(f"V{WIDTH}"), return_inverse=True)
        distinct = autoencoder.line_features(np, self._weights, lines.view(np.uint8).reshape(-1, WIDTH))
        features = distinct[where].reshape(len(rows), -1)
        return autoencoder.bit_logits(np, self._weights, features - self._weights["centre"]) > 0

    def logits(self, genotypes: np.ndarray) -> np.ndarray:
        return autoencoder.token_logits(np, self._weights, genotypes.astype(np.float64))

    def spell(self, genotypes: np.ndarray) -> np.ndarray:
        logits = self.logits(genotypes)
        rows = np.empty((len(logits), POSITIONS), np.uint8)
        for positions, columns, tokens in self._groups:
            rows[:, positions] = tokens[np.arange(len(positions)), logits[:, columns].argmax(axis=2)]
        return rows
