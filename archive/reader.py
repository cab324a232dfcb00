"""Read an archive. The root `zarr.json` is the commit: nothing else says what the archive holds."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .schema import FORMAT_VERSION, ArchiveError

if TYPE_CHECKING:
    import xarray

ROOT = "zarr.json"


def read_root(path: Path) -> dict[str, Any]:
    """The latest commit, without loading Zarr."""
    try:
        root = json.loads((path / ROOT).read_bytes())
        version = root["attributes"]["format_version"]
    except (FileNotFoundError, NotADirectoryError):
        reason = f"it has no {ROOT}" if path.exists() else "it does not exist"
        raise ArchiveError(f"{path} is not an Evolarium archive: {reason}") from None
    except (KeyError, TypeError):
        raise ArchiveError(f"{path} is not an Evolarium archive: it records no format version") from None
    except ValueError as error:
        raise ArchiveError(f"{path} is damaged: its {ROOT} cannot be read ({error})") from None
    if version != FORMAT_VERSION:
        raise ArchiveError(
            f"{path} has archive format {version}, and this release reads format {FORMAT_VERSION}: upgrade Evolarium"
        )
    return root


def open_tree(path: Path) -> "xarray.DataTree":
    import xarray

    read_root(path)
    return xarray.open_datatree(path, engine="zarr", chunks={}, consolidated=True)
