"""Search for a genotype that spells a given source."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from .code import Code

BEAM = 16
ROUNDS = 16


def nearest_genotype(code: "Code", source: str) -> np.ndarray:
    """The genotype with the fewest wrong tokens that a beam search over bit flips finds, from a source's encoding."""
    (row,) = code.lay_out([source])
    flips = np.eye(code.genotype_length, dtype=np.uint8)
    candidates = code.encode(row[None]).astype(np.uint8)
    seen: set[bytes] = set()
    fewest, nearest = len(row) + 1, candidates[0]
    for _ in range(ROUNDS):
        ranked = np.argsort(-_log_likelihood(code.logits(candidates), code.allowed, row), kind="stable")
        wrong = (code.spell(candidates) != row).sum(axis=1)
        best = ranked[wrong[ranked].argmin()]
        if wrong[best] < fewest:
            fewest, nearest = wrong[best], candidates[best]
            if not fewest or code.read_off(code.spell(nearest[None])) == [source]:
                break
        seen.update(map(bytes, candidates))
        neighbours = (candidates[ranked[:BEAM], None] ^ flips).reshape(-1, code.genotype_length)
        fresh = {bytes(genotype): genotype for genotype in neighbours if bytes(genotype) not in seen}
        if not fresh:
            break
        candidates = np.array(list(fresh.values()))
    return nearest


def _log_likelihood(logits: np.ndarray, allowed: np.ndarray, row: np.ndarray) -> np.ndarray:
    """The log-likelihood of the row's tokens, leaving out any that their position cannot hold."""
    position, token = np.nonzero(allowed)
    starts = np.searchsorted(position, np.arange(len(allowed)))
    logits = logits - np.maximum.reduceat(logits, starts, axis=1)[:, position]
    normalisers = np.log(np.add.reduceat(np.exp(logits), starts, axis=1))
    wanted = token == row[position]
    return (logits[:, wanted] - normalisers[:, position[wanted]]).sum(axis=1)
