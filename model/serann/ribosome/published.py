"""Read the three files that the SeRANN authors published: the vocabulary, the encodings and the SavedModel."""

import csv
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from .code import EXAMPLES, MAX_GENOTYPE_LENGTH, MIN_GENOTYPE_LENGTH, RibosomeError
from .packing import MAX_TOKENS, PAD

_GRAPH = "saved_model.pb"
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError)


@dataclass(frozen=True)
class Model:
    """The two halves of the authors' ribosome.

    `decoder` takes bits (n, k), and gives log-probabilities (n, positions, tokens). `encoder` takes token numbers
    (n, positions), and gives the log-odds (n, k) that each bit is 1.
    """

    decoder: Callable[[np.ndarray], np.ndarray]
    encoder: Callable[[np.ndarray], np.ndarray]


def read_vocabulary(text: str) -> list[str]:
    """The tokens, in the order of their numbers, from the text of a CSV with the columns `token` and `index`."""
    tokens: dict[int, str] = {}
    for line, token, index in _entries(text):
        if not index.isdecimal():
            raise RibosomeError(f"line {line} of the vocabulary: the index {index[:40]!r} is not a whole number")
        if token != "\n" and (token.split() != [token] or not token.isprintable()):
            raise RibosomeError(
                f"line {line} of the vocabulary: the token {token[:40]!r} is empty, "
                "or holds a space or a control character"
            )
        if token in tokens.values():
            raise RibosomeError(f"line {line} of the vocabulary repeats the token {token[:40]!r}")
        if int(index) in tokens:
            raise RibosomeError(f"line {line} of the vocabulary repeats the index {index}")
        if len(tokens) == MAX_TOKENS:
            raise RibosomeError(f"the vocabulary has more than the limit of {MAX_TOKENS} tokens")
        tokens[int(index)] = token
    if missing := set(range(len(tokens))) - set(tokens):
        raise RibosomeError(f"the vocabulary has no token of index {min(missing)}: they must count from 0 with no gap")
    for token, name in ((PAD, PAD), ("\n", "a line break")):
        if token not in tokens.values():
            raise RibosomeError(f"the vocabulary has no token that is {name}")
    return [tokens[index] for index in range(len(tokens))]


def read_encodings(path: Path) -> np.ndarray:
    """The genotypes that SeRANNs train on: as in the authors' runs, the first 60,000 in the file."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            names = arrays.files
            genotypes = np.asarray(arrays["encodings"]) if "encodings" in names else None
    except OSError as error:
        raise RibosomeError(f"cannot read {path}: {error.strerror}") from None
    except (*_DAMAGED, ValueError) as error:
        raise RibosomeError(f"{path} is not an .npz file of arrays of numbers ({error})") from None
    if genotypes is None:
        raise RibosomeError(f"{path} has no array named `encodings`; it holds {', '.join(names[:5]) or 'nothing'}")
    if genotypes.ndim != 2 or not len(genotypes):
        raise RibosomeError(f"the encodings in {path} must have a row for each genotype, not shape {genotypes.shape}")
    if not MIN_GENOTYPE_LENGTH <= genotypes.shape[1] <= MAX_GENOTYPE_LENGTH:
        raise RibosomeError(
            f"the encodings in {path} have {genotypes.shape[1]:,} bits; "
            f"a genotype may have {MIN_GENOTYPE_LENGTH} to {MAX_GENOTYPE_LENGTH:,}"
        )
    if genotypes.dtype.kind not in "biuf" or not np.isin(genotypes[:EXAMPLES], (0, 1)).all():
        raise RibosomeError(f"the encodings in {path} must hold only the numbers 0 and 1")
    return genotypes[:EXAMPLES].astype(np.uint8)


@contextmanager
def open_model(path: Path) -> Iterator[Model]:
    """Load a TensorFlow 2 SavedModel from a zip or a folder. A SavedModel is code, and this runs it."""
    with TemporaryDirectory() as scratch:
        folder = _find_model(path, Path(scratch))
        from ..backend.tensorflow import tf

        try:
            loaded = tf.saved_model.load(str(folder))
        except Exception as error:  # TensorFlow and protobuf have no common class for a damaged file.
            raise RibosomeError(f"TensorFlow cannot load the SavedModel in {path}: {_first_line(error)}") from None
        for name in ("generative_net", "inference_net"):
            if not callable(getattr(loaded, name, None)):
                raise RibosomeError(f"the SavedModel in {path} has no `{name}`, so it is not the authors' ribosome")

        def call(name: str, inputs: np.ndarray, meaning: str) -> np.ndarray:
            try:
                outputs: Any = getattr(loaded, name)(tf.constant(inputs, tf.float32), False, None)
                values = np.asarray(outputs, np.float64)
            except (ValueError, TypeError, tf.errors.OpError):
                raise RibosomeError(f"the model's `{name}` does not take {meaning}") from None
            if values.ndim != 3 or not np.isfinite(values).all():
                raise RibosomeError(f"the model's `{name}` must give finite numbers on three axes")
            return values

        def decoder(bits: np.ndarray) -> np.ndarray:
            return call("generative_net", np.eye(2)[bits], f"genotypes of {bits.shape[1]} bits, as the encodings have")

        def encoder(rows: np.ndarray) -> np.ndarray:
            logits = call("inference_net", rows, f"the {rows.shape[1]} tokens that its decoder gives")
            return logits[..., -1] - logits[..., 0]

        yield Model(decoder, encoder)


def _entries(text: str) -> Iterator[tuple[int, str, str]]:
    """The line number, token and index of each row that is not blank."""
    reader = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=text.lstrip().partition("\n")[0].count))
    try:
        rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise RibosomeError(f"line {reader.line_num} of the vocabulary is not CSV: {error}") from None
    header = [name.strip().lower() for name in rows[0][1]] if rows else []
    for name in ("token", "index"):
        if header.count(name) != 1:
            raise RibosomeError(
                f"the vocabulary must have one column `{name}`. Its first line should be 'token,index', "
                f"not {','.join(header)[:80]!r}"
            )
    for line, row in rows[1:]:
        cells = dict(zip(header, row, strict=False))
        yield line, cells.get("token", "").strip(" "), cells.get("index", "").strip()


def _find_model(path: Path, scratch: Path) -> Path:
    """The folder of the one SavedModel at `path`. A zip is unpacked into `scratch`."""
    if not path.exists():
        raise RibosomeError(f"{path} does not exist")
    if path.name == _GRAPH:
        return path.parent
    if not path.is_dir():
        try:
            with zipfile.ZipFile(path) as archive:
                archive.extractall(scratch)
        except (*_DAMAGED, OSError, RuntimeError) as error:
            raise RibosomeError(f"{path} is neither a folder nor a zip that can be unpacked ({error})") from None
    found = list((path if path.is_dir() else scratch).rglob(_GRAPH))
    if not found:
        raise RibosomeError(f"{path} holds no SavedModel: there is no {_GRAPH} in it")
    if len(found) > 1:
        raise RibosomeError(f"{path} holds {len(found)} SavedModels: give the folder of one")
    return found[0].parent


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
