"""A trained ribosome of either kind: its file, and translation in both directions."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..tokens import SourceError, respelt, standardise
from .affine import AffineCode
from .search import nearest_genotype
from .slots import SlotCode

MIN_GENOTYPE_LENGTH, MAX_GENOTYPE_LENGTH = 16, 1000
EXAMPLES = 60_000

_BLOCK = 512


class RibosomeError(ValueError):
    """A file that is no ribosome, or a genotype that does not fit one."""


class Code(Protocol):
    """What differs between the kinds of ribosome. A row is a source as token numbers, one for each position."""

    genotype_length: int
    allowed: np.ndarray
    """Whether each position can hold each token."""

    def holds(self, source: str) -> bool:
        """Whether a row has room for all of a source in standard spelling."""

    def lay_out(self, sources: Iterable[str]) -> np.ndarray:
        """The rows of sources in standard spelling, less whatever has no room."""

    def read_off(self, rows: np.ndarray) -> list[str]:
        """The sources that rows spell."""

    def encode(self, rows: np.ndarray) -> np.ndarray:
        """A boolean genotype for each row."""

    def logits(self, genotypes: np.ndarray) -> np.ndarray:
        """For each genotype, a logit for every allowed (position, token) pair."""

    def spell(self, genotypes: np.ndarray) -> np.ndarray:
        """For each genotype, the row of the likeliest tokens."""


class Ribosome:
    """The genetic code, from the bytes of its file. A genotype gives the same source in any batch, on any machine.

    `examples` holds the genotypes that SeRANNs learn to copy, and `recipe` says how the file was made.
    """

    def __init__(self, file: bytes) -> None:
        self.file = file
        try:
            arrays = dict(np.lib.npyio.NpzFile(io.BytesIO(file)))
            self.recipe: dict[str, Any] = json.loads(arrays.pop("recipe").item())
            packed = arrays.pop("examples")
            self._code = _code_of(arrays)
            self.genotype_length: int = self._code.genotype_length
            self.examples = np.unpackbits(packed, axis=1, count=self.genotype_length)
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError):
            raise RibosomeError("not a file written by `evolarium ribosome train` or `import`") from None

    @staticmethod
    def default() -> "Ribosome":
        """The ribosome that runs use unless they name another, for genotypes of 100 bits."""
        return _packaged("ribosome.npz")

    @classmethod
    def load(cls, path: str | Path) -> "Ribosome":
        """The ribosome in a file. The string `"affine"` names the packaged one of the paper's architecture."""
        if path == "affine":
            return _packaged("ribosome-affine.npz")
        try:
            return cls(Path(path).read_bytes())
        except RibosomeError as error:
            raise RibosomeError(f"{path} is {error}") from None

    @classmethod
    def assemble(cls, arrays: Mapping[str, np.ndarray], recipe: dict[str, Any], examples: np.ndarray) -> "Ribosome":
        """Pack a code's arrays into a file, with the genotypes that SeRANNs train on."""
        stored: dict[str, Any] = {**arrays, "examples": np.packbits(examples, axis=1)}
        file = io.BytesIO()
        np.savez_compressed(file, recipe=json.dumps(recipe), **stored)
        return cls(file.getvalue())

    def holds(self, source: str) -> bool:
        """Whether a source is within the ribosome's length. `encode` cuts one that is not."""
        return self._code.holds(respelt(source))

    def encode(self, sources: Sequence[str]) -> np.ndarray:
        """Genotypes, (n, k) uint8, that decode to the sources or to ones like them. `genotype_of` is exact."""
        if isinstance(sources, str):
            raise RibosomeError("encode takes a list of sources: pass [source]")
        return encode_rows(self._code, self._code.lay_out(map(respelt, sources)))

    def decode(self, genotypes: ArrayLike) -> list[str]:
        """The source of each (n, k) genotype, as the decoder spells it, viable or not."""
        bits = np.asarray(genotypes)
        if bits.ndim != 2 or bits.shape[1] != self.genotype_length:
            raise RibosomeError(f"genotypes must have shape (n, {self.genotype_length}), not {bits.shape}")
        if not ((bits == 0) | (bits == 1)).all():
            raise RibosomeError("genotypes must hold only 0 and 1")
        return [source for block in _blocks(bits) for source in self._code.read_off(self._code.spell(block))]

    def genotype_of(self, source: str) -> np.ndarray:
        """A genotype that decodes to `source` exactly, by a beam search over bit flips from its encoding.

        Raises `SourceError`, showing the nearest source and its genotype, if there is none to be found.
        """
        source = standardise(source)
        genotype = nearest_genotype(self._code, source)
        (nearest,) = self.decode(genotype[None])
        if respelt(nearest) == source:
            return genotype
        cause = "" if self.holds(source) else ", as the ribosome has no room for all of it"
        raise SourceError(
            f"no genotype was found that decodes to this source exactly{cause}:\n\n{source}\n\n"
            f"The nearest that the ribosome can make is:\n\n{nearest}\n\n"
            f"Its genotype, which can be given as an ancestor if that source is viable, is:\n\n"
            f"{''.join(map(str, genotype))}"
        )

    def read_bits(self, text: str) -> np.ndarray:
        """A genotype from its 0s and 1s. Spaces and line breaks may stand between them."""
        bits = "".join(text.split())
        if not looks_like_bits(bits):
            raise RibosomeError(f"a genotype is written in 0 and 1 alone, unlike {text[:120]!r}")
        if len(bits) != self.genotype_length:
            raise RibosomeError(f"a genotype has {self.genotype_length} bits, but this has {len(bits)}")
        return np.array(list(bits), np.uint8)


def encode_rows(code: Code, rows: np.ndarray) -> np.ndarray:
    """The genotypes of any number of rows, (n, k) uint8."""
    genotypes = np.empty((len(rows), code.genotype_length), np.uint8)
    for block, out in zip(_blocks(rows), _blocks(genotypes), strict=True):
        out[:] = code.encode(block)
    return genotypes


def looks_like_bits(text: str) -> bool:
    return set("".join(text.split())) <= {"0", "1"}


def _blocks(array: np.ndarray) -> Iterator[np.ndarray]:
    return (array[start : start + _BLOCK] for start in range(0, len(array), _BLOCK))


def _code_of(arrays: Mapping[str, np.ndarray]) -> Code:
    return AffineCode(arrays) if "vocabulary" in arrays else SlotCode(arrays)


@cache
def _packaged(name: str) -> Ribosome:
    return Ribosome(files("evolarium.model.serann").joinpath(f"data/{name}").read_bytes())
