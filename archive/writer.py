"""Append to an archive so that a kill at any moment leaves the last commit whole.

Zarr writes into memory. Its files then go to disk in a safe order, each replaced atomically: the chunks, the
root with its consolidated metadata, which is the commit, and last each array's own metadata.
"""

import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import ArrayLike
from zarr.buffer import cpu
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.storage import MemoryStore

from .checksums import blocks, check, checksum, committed
from .lock import LOCK, locked
from .reader import ROOT, nodes, read_root
from .schema import FORMAT_VERSION, ArchiveError, Variable, is_repeatable

_CHUNK_BYTES = 4 * 2**20
_CHUNK_ROWS = 2**18
_STRING_BYTES = 2048
_SCRATCH = ".evolarium.partial"


class Writer:
    """Holds an archive's lock. `attributes` are those of the last commit, and empty for a new archive."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._staged: dict[str, Any] = {}
        self._store = MemoryStore(self._staged)
        self._arrays: dict[str, tuple[Variable, zarr.Array]] = {}
        self._absent: set[str] = set()
        self._published: dict[str, bytes] = {}
        self._reader: Any = None
        self._variables: Sequence[Variable] = ()
        self._sizes: Mapping[str, int] = {}
        self.attributes: dict[str, Any] = read_root(path)["attributes"] if (path / ROOT).exists() else {}

    def declare(self, variables: Sequence[Variable], sizes: Mapping[str, int]) -> None:
        """Name what commits will write to, and check what is there. `sizes` are those of all but first dimensions.

        A group that the archive lacks is added, and one that is not named stays as it is.
        """
        self._variables, self._sizes = variables, sizes
        zarr.create_group(self._store)
        listed = nodes(read_root(self.path)) if self.attributes else {}
        groups = {variable.group for variable in variables}
        for name, node in listed.items():
            if (name if node["node_type"] == "group" else name.rpartition("/")[0]) not in groups:
                own = {key: value for key, value in node.items() if key != "consolidated_metadata"}
                self._staged[f"{name}/{ROOT}"] = cpu.Buffer.from_bytes(json.dumps(own, indent=2).encode())
        for variable in variables:
            if variable.name in listed:
                array = self._committed(variable.name)
                check(self.path, array, self.attributes["checksums"])
                self._create(variable, array.shape[0], array.chunks, _separator(array))
            elif listed and variable.optional and variable.name not in self.attributes["checksums"]:
                self._absent.add(variable.name)
            elif listed and (not variable.group or variable.group in listed):
                raise ArchiveError(f"{self.path} is damaged: its {ROOT} does not list `{variable.name}`")
            else:
                self._create(variable, 0, self._chunks(variable), ".")
        if listed and groups <= {"", *listed}:
            # A kill may have come between the root and the arrays' own metadata.
            self._publish_metadata()

    def read(self, name: str, rows: Any = slice(None)) -> np.ndarray:
        """Committed rows of a variable, chosen by an index, a slice or an array."""
        return np.asarray(self._committed(name).oindex[rows])

    def each(self, name: str) -> Iterator[Any]:
        """A variable's committed rows, with one chunk in memory at a time."""
        return (row for block in blocks(self._committed(name)) for row in block)

    def commit(
        self,
        rows: Mapping[str, ArrayLike],
        attributes: Mapping[str, Any],
        replacements: Mapping[str, Iterable[ArrayLike]] | None = None,
        sizes: Mapping[str, int] | None = None,
    ) -> None:
        """Append rows to variables, give others new contents block by block, and update the root's attributes:
        all of it, or none. `sizes` changes dimensions, all of whose variables must be replaced."""
        self._sizes = {**self._sizes, **(sizes or {})}
        checksums = dict(self.attributes.get("checksums", {}))
        outdated = []
        for name, contents in (replacements or {}).items():
            variable, old = self._arrays[name]
            # Zarr has two ways to name a chunk. Taking the other leaves the old chunks whole until the commit.
            self._create(variable, 0, self._chunks(variable), "/" if _separator(old) == "." else ".")
            checksums.pop(name, None)
            for block in contents:
                self._append(name, block, checksums)
                self._publish_chunks()
            # A single chunk stays for anyone who is still reading it, until the next replacement takes its place.
            outdated += [_chunk_key(old, chunk) for chunk in range(old.nchunks) if old.nchunks > 1]
        for name, block in rows.items():
            if name not in self._absent:
                self._append(name, block, checksums)

        checksums = dict(sorted(checksums.items()))
        updated = {"format_version": FORMAT_VERSION, **self.attributes, **attributes, "checksums": checksums}
        zarr.open_group(self._store, use_consolidated=False).attrs.put(updated)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
            zarr.consolidate_metadata(self._store)

        self._publish_chunks()
        self._replace({ROOT: self._staged[ROOT].to_bytes()})
        self.attributes, self._reader = updated, None
        self._publish_metadata()
        for key in outdated:
            (self.path / key).unlink()

    def _chunks(self, variable: Variable) -> tuple[int, ...]:
        return _rows_per_chunk(variable, self._variables, self._sizes), *_row_shape(variable, self._sizes)

    def _create(self, variable: Variable, length: int, chunks: tuple[int, ...], separator: Any) -> None:
        self._staged.pop(f"{variable.name}/{ROOT}", None)
        array = zarr.create_array(
            self._store,
            name=variable.name,
            shape=(length, *chunks[1:]),
            chunks=chunks,
            dtype=str if variable.dtype == "str" else variable.dtype,
            compressors=[ZstdCodec(level=3), Crc32cCodec()],
            chunk_key_encoding={"name": "default", "separator": separator},
            dimension_names=variable.dimensions,
            attributes={"description": variable.description},
            # Otherwise a lost chunk could not be told from one of zeros.
            config={"write_empty_chunks": True},
        )
        self._arrays[variable.name] = variable, array

    def _append(self, name: str, values: ArrayLike, checksums: dict[str, int]) -> None:
        _, array = self._arrays[name]
        block = np.asarray(values, array.dtype)
        if not len(block):
            return
        chunk, filled = divmod(array.shape[0], array.chunks[0])
        if filled:
            key = _chunk_key(array, chunk)
            self._staged[key] = cpu.Buffer.from_bytes((self.path / key).read_bytes())
        array.append(block)
        if is_repeatable(name):
            checksums[name] = checksum(block, checksums.get(name, 0))

    def _committed(self, name: str) -> zarr.Array:
        if self._reader is None:
            self._reader = committed(self.path)
        array = self._reader[name]
        assert isinstance(array, zarr.Array)
        return array

    def _publish_chunks(self) -> None:
        chunks = [key for key in self._staged if not key.endswith(ROOT)]
        self._replace({key: self._staged.pop(key).to_bytes() for key in chunks})

    def _publish_metadata(self) -> None:
        documents = {key: value.to_bytes() for key, value in self._staged.items() if key.endswith(f"/{ROOT}")}
        self._replace({key: data for key, data in documents.items() if self._published.get(key) != data})
        self._published = documents

    def _replace(self, files: Mapping[str, bytes]) -> None:
        """Put files in place, each whole or not at all, and wait until they are on disk."""
        scratch = self.path / _SCRATCH
        folders: set[Path] = set()
        for key, data in files.items():
            target = self.path / key
            if not target.parent.exists():
                target.parent.mkdir(parents=True)
                folders.update(self.path / parent for parent in Path(key).parents)
            try:
                with scratch.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
            except OSError as error:
                scratch.unlink(missing_ok=True)
                cause = f"cannot write to {self.path}: {error.strerror}"
                raise OSError(f"{cause}. The last commit is whole, and the same command resumes from it") from None
            scratch.replace(target)
            folders.add(target.parent)
        for folder in folders:
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    """Lock the archive at `path`, or an empty directory there for a new one."""
    if (path / ROOT).exists():
        read_root(path)
    elif path.is_file():
        raise ArchiveError(f"{path} is a file. A run needs a directory, so unzip an archive before adding to it")
    elif path.exists() and not (path.is_dir() and {p.name for p in path.iterdir()} <= {LOCK, _SCRATCH, ROOT}):
        raise ArchiveError(f"{path} is neither an archive nor an empty directory: choose another --out")
    with locked(path):
        yield Writer(path)


def _separator(array: zarr.Array) -> str:
    return _chunk_key(array, 0)[len(f"{array.path}/c")]


def _chunk_key(array: zarr.Array, chunk: int) -> str:
    return f"{array.path}/{array.metadata.encode_chunk_key((chunk,) + (0,) * (array.ndim - 1))}"


def _row_shape(variable: Variable, sizes: Mapping[str, int]) -> tuple[int, ...]:
    return tuple(sizes[dimension] for dimension in variable.dimensions[1:])


def _rows_per_chunk(variable: Variable, variables: Sequence[Variable], sizes: Mapping[str, int]) -> int:
    """The same for all variables along a dimension, so that dask's blocks line up."""
    largest = max(
        prod(_row_shape(v, sizes)) * (_STRING_BYTES if v.dtype == "str" else np.dtype(v.dtype).itemsize)
        for v in variables
        if (v.group, v.dimensions[0]) == (variable.group, variable.dimensions[0])
    )
    most = min(_CHUNK_BYTES // largest, _CHUNK_ROWS)
    return 2 ** max(0, most.bit_length() - 1)
