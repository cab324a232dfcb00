"""Read an archive, which is a directory or a zip file of one. Its root `zarr.json` is the commit."""

import json
import re
import zipfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .schema import FORMAT_VERSION, ArchiveError

if TYPE_CHECKING:
    import xarray

ROOT = "zarr.json"
SWEEP = "sweep.json"

# Zarr would load the code for any codec that an archive names.
_CODECS = {"bytes", "vlen-utf8", "zstd", "crc32c"}
_NAME = re.compile(r"\w+(/\w+)?", re.ASCII)


def read_root(path: Path) -> dict[str, Any]:
    """The latest commit, without loading Zarr."""
    try:
        root = json.loads(_root_file(path))
        version = root["attributes"]["format_version"]
    except (FileNotFoundError, NotADirectoryError):
        if (path / SWEEP).exists():
            raise ArchiveError(f"{path} is a sweep: name one of its runs, or use evolarium.open_sweep") from None
        reason = f"it has no {ROOT}" if path.exists() else "it does not exist"
        raise ArchiveError(f"{path} is not an Evolarium archive: {reason}") from None
    except (KeyError, TypeError):
        raise ArchiveError(f"{path} is not an Evolarium archive: it records no format version") from None
    except (zipfile.BadZipFile, zlib.error) as error:
        raise ArchiveError(f"{path} is neither a directory nor a whole zip file ({error})") from None
    except ArchiveError:
        raise
    except (ValueError, RecursionError) as error:
        raise ArchiveError(f"{path} is damaged: its {ROOT} cannot be read ({error})") from None
    if version != FORMAT_VERSION:
        raise ArchiveError(
            f"{path} has archive format {version}, and this release reads format {FORMAT_VERSION}: upgrade Evolarium"
        )
    try:
        foreign = [name for name, node in nodes(root).items() if not _is_ours(name, node)]
    except (KeyError, TypeError, AttributeError):
        raise ArchiveError(f"{path} is damaged: its {ROOT} does not list its variables") from None
    if foreign:
        raise ArchiveError(f"{path} is not opened: {foreign[0]!r} has a name or a codec that Evolarium never writes")
    return root


def nodes(root: dict[str, Any]) -> dict[str, Any]:
    """The metadata of each group and array, by name."""
    return root["consolidated_metadata"]["metadata"]


def open_tree(path: Path) -> "xarray.DataTree":
    """Reading a lost or damaged chunk raises `ArchiveError`."""
    import xarray

    from .store import checked_store

    read_root(path)
    store: Any = checked_store(path)
    return xarray.open_datatree(store, engine="zarr", chunks={}, consolidated=True, zarr_format=3, decode_times=False)


def folder_in_zip(path: Path) -> str:
    """Where the archive lies, since zip files are made both from inside a folder and from outside it."""
    with zipfile.ZipFile(path) as file:
        folders = [name.removesuffix(ROOT) for name in file.namelist() if name.rpartition("/")[2] == ROOT]
    if not folders:
        raise FileNotFoundError(ROOT)
    top = min(folders, key=len)
    if not all(folder.startswith(top) for folder in folders):
        raise ArchiveError(f"{path} holds several archives, or only part of one: unzip it")
    return top


def _root_file(path: Path) -> bytes:
    if not path.is_file():
        return (path / ROOT).read_bytes()
    with zipfile.ZipFile(path) as file:
        return file.read(folder_in_zip(path) + ROOT)


def _is_ours(name: str, node: dict[str, Any]) -> bool:
    codecs = {codec["name"] for codec in node.get("codecs", [])}
    nested = (node.get("consolidated_metadata") or {}).get("metadata")
    return bool(_NAME.fullmatch(name)) and node["zarr_format"] == 3 and codecs <= _CODECS and not nested
