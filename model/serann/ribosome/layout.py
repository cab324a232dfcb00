"""Lay a source out on a fixed grid of tokens, so that a position means the same in every source."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

import numpy as np

from ..generator import MAX_LAYERS
from ..tokens import PADDING, VOCABULARY, tokenise

WIDTH = 20
_SLOTS = {
    "X_layer": MAX_LAYERS["X_layer"],
    "g_layer": MAX_LAYERS["g_layer"],
    "merge": 1,
    "con": MAX_LAYERS["con"],
    "loss_weight": 1,
}
LINES = sum(_SLOTS.values())
POSITIONS = LINES * WIDTH

_DIGITS = {"units": 3, "filters": 2}
_TAIL = 4
_INDEX = {token: index for index, token in enumerate(VOCABULARY)}


def lay_out(sources: Iterable[str]) -> np.ndarray:
    """Token numbers, (n, POSITIONS) uint8. Lines and tokens that have no place are left out."""
    grid = bytearray()
    for source in sources:
        sections: dict[str, list[bytes]] = {name: [] for name in _SLOTS}
        for section, row in map(_row, source.split("\n")):
            sections.get(section, []).append(row)
        for name, slots in _SLOTS.items():
            grid += b"".join(sections[name][:slots]).ljust(slots * WIDTH, bytes([PADDING]))
    return np.frombuffer(grid, np.uint8).reshape(-1, POSITIONS)


def read_off(grids: np.ndarray) -> list[str]:
    """The sources that grids spell, with padding dropped and nothing else changed."""
    rows = np.ascontiguousarray(grids, np.uint8).view(f"V{WIDTH}").tolist()
    return ["\n".join(filter(None, map(_text, source))) for source in rows]


@lru_cache(maxsize=32_768)
def _text(row: bytes) -> str:
    return "".join(VOCABULARY[token] for token in row)


@lru_cache(maxsize=32_768)
def _row(line: str) -> tuple[str, bytes]:
    """A line's section and its row. Numbers and the last four tokens are right-aligned."""
    tokens: list[str] = []
    for is_number, run in groupby(tokenise(line), str.isdigit):
        group = list(run)
        if is_number and len(tokens) > 1:
            tokens += [""] * (_DIGITS.get(tokens[-2], 0) - len(group))
        tokens += group
    head, tail = tokens[:-_TAIL][: WIDTH - _TAIL], tokens[-_TAIL:]
    row = head + [""] * (WIDTH - len(head) - len(tail)) + tail
    return "merge" if "concatenate" in tokens else row[0], bytes(_INDEX.get(token, PADDING) for token in row)
