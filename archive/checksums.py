"""Each variable's running CRC-32, which ties its chunks to the commit."""

import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from .reader import nodes, read_root
from .schema import ArchiveError, is_repeatable
from .store import checked_store


def checksum(block: np.ndarray, so_far: int) -> int:
    """It does not depend on how rows were split between commits."""
    if block.dtype.kind in "TO":
        return zlib.crc32("".join(f"{text}\0" for text in block.ravel()).encode(), so_far)
    return zlib.crc32(block.astype(block.dtype.newbyteorder("<"), copy=False).tobytes(), so_far)


def committed(path: Path) -> Any:
    """The root group as of the latest commit."""
    return zarr.open_consolidated(checked_store(path), mode="r", zarr_format=3)


def blocks(array: zarr.Array) -> Iterator[np.ndarray]:
    return (np.asarray(array[at : at + array.chunks[0]]) for at in range(0, array.shape[0], array.chunks[0]))


def check(path: Path, array: zarr.Array, checksums: Mapping[str, int]) -> None:
    """Read all of a variable, and raise `ArchiveError` unless it is as it was committed."""
    total = 0
    try:
        for block in blocks(array):
            total = checksum(block, total)
    except ArchiveError:
        raise
    except (ValueError, RuntimeError) as error:
        raise ArchiveError(f"{path} is damaged: `{array.path}` has a chunk that does not fit it ({error})") from None
    if is_repeatable(array.path) and total != checksums.get(array.path, 0):
        raise ArchiveError(f"{path} is damaged: `{array.path}` does not match its checksum")


def damage(path: Path) -> list[str]:
    """What is wrong with each variable that is not as it was committed."""
    names = [name for name, node in nodes(read_root(path)).items() if node["node_type"] == "array"]
    group, found = committed(path), []
    for name in names:
        try:
            check(path, group[name], group.attrs["checksums"])
        except ArchiveError as error:
            found.append(str(error).removeprefix(f"{path} is damaged: "))
    return found
