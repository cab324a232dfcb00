"""Pack a source's tokens to the left and pad the rest, as the paper does. A line break is a token."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from ..tokens import VOCABULARY

PAD = "<PAD>"
MAX_TOKENS = 256
OUR_VOCABULARY = tuple(token or PAD for token in VOCABULARY)


class Packing:
    """Translates between sources and rows of `length` token numbers, for a vocabulary of at most MAX_TOKENS."""

    def __init__(self, vocabulary: Sequence[str], length: int) -> None:
        self.vocabulary, self.length = tuple(vocabulary), length
        self._number = {token: number for number, token in enumerate(vocabulary)}
        self._pad, self._break = (bytes([self._number[token]]) for token in (PAD, "\n"))
        self._token = re.compile("|".join(map(re.escape, sorted(vocabulary, key=len, reverse=True))))
        # Sources share most of their lines.
        self._pack_line = lru_cache(maxsize=32_768)(self._tokens_of)
        self._read_line = lru_cache(maxsize=32_768)(self._text_of)

    def tokens(self, source: str) -> bytes:
        """A source's token numbers, neither cut nor padded. Characters that are in no token are left out."""
        if " = " not in self._number:
            source = _as_the_authors_spell(source)
        return self._break.join(map(self._pack_line, source.split("\n")))

    def lay_out(self, sources: Iterable[str]) -> np.ndarray:
        """Token numbers, (n, length) uint8. A longer source is cut."""
        rows = b"".join(self.tokens(source)[: self.length].ljust(self.length, self._pad) for source in sources)
        return np.frombuffer(rows, np.uint8).reshape(-1, self.length)

    def read_off(self, rows: np.ndarray) -> list[str]:
        """The sources that rows spell. Padding is dropped from the end alone: elsewhere it stays, and is lethal."""
        packed = np.ascontiguousarray(rows, np.uint8).view(f"V{self.length}").ravel().tolist()
        return ["\n".join(map(self._read_line, row.rstrip(self._pad).split(self._break))) for row in packed]

    def _tokens_of(self, line: str) -> bytes:
        return bytes(self._number[token] for token in self._token.findall(line))

    def _text_of(self, tokens: bytes) -> str:
        return "".join([self.vocabulary[token] for token in tokens])


def _as_the_authors_spell(source: str) -> str:
    """Their tokens hold no spaces, and a source with no image layers starts with an empty line."""
    source = source.replace(" ", "").replace("loss_weight", "loss_balance")
    return source if source.startswith(("X_layer", "\n")) else "\n" + source
