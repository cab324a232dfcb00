"""The words with which a user chooses genotypes to assay."""

import re
from collections.abc import Sequence

import numpy as np
import xarray

from ...analysis.serann import ancestry, catalogue
from ...errors import InputError
from ...model.serann import Ribosome, RibosomeError
from ...model.serann.ribosome.code import looks_like_bits

DEFAULT = ("ancestor", "dominant", "top:20")
MAX_GENOTYPES = 1_000_000


def choose(study: xarray.Dataset, ribosome: Ribosome, genotypes: Sequence[str], scans: Sequence[str]) -> np.ndarray:
    """The distinct genotypes that the words name, and every single-bit mutant of those to scan."""
    chosen = [_named(word, study, ribosome) for word in genotypes or (() if scans else DEFAULT)]
    scanned = [_named(word, study, ribosome) for word in scans]
    sites = ribosome.genotype_length
    if (count := sum(map(len, chosen)) + (sites + 1) * sum(map(len, scanned))) > MAX_GENOTYPES:
        raise InputError(f"that is {count:,} genotypes; the limit for one command is {MAX_GENOTYPES:,}")
    flips = np.eye(sites + 1, sites, -1, np.uint8)
    everything = np.concatenate([*chosen, *((each[:, None] ^ flips).reshape(-1, sites) for each in scanned)])
    return everything[np.sort(np.unique(catalogue.pack(everything), return_index=True)[1])]


def _named(word: str, study: xarray.Dataset, ribosome: Ribosome) -> np.ndarray:
    bits, ids, word = study.variant_genotype.values, study.genotype_id, word.strip().lower()
    if word == "all":
        return bits
    if word == "ancestor":
        return bits[np.unique(ids[0])]
    if word == "dominant":
        return bits[[int(ids[ancestry.dominant(study)])]]
    if word == "descent":
        return bits[ancestry.line_of_descent(study).variant.values]
    if match := re.fullmatch(r"top:0*([1-9]\d{0,8})", word):
        return bits[np.argsort(-study.n_individuals.values, kind="stable")[: int(match[1])]]
    if match := re.fullmatch(r"(\d{1,9}):(\d{1,9})", word):
        generation, index = map(int, match.groups())
        if generation >= ids.shape[0] or index >= ids.shape[1]:
            raise InputError(f"there is no individual {word}: the last is {ids.shape[0] - 1}:{ids.shape[1] - 1}")
        return bits[[int(ids[generation, index])]]
    if word and looks_like_bits(word.removeprefix("0b")):
        try:
            return ribosome.read_bits(word.removeprefix("0b"))[None]
        except RibosomeError as error:
            raise InputError(f"{error}. For the commonest genotypes, write top:N") from None
    raise InputError(
        f"{word[:100]!r} names no genotypes: use ancestor, dominant, descent, all, top:N, GENERATION:INDEX, or bits"
    )
