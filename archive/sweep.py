"""A sweep is a folder of archives, one for each cell of a grid of settings, with a `sweep.json` that lists the grid."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

from .lock import LOCK, locked
from .reader import ROOT, SWEEP, read_root
from .schema import FORMAT_VERSION, ArchiveError

REPLICATE = "replicate"
_SCRATCH = ".sweep.partial"
# A job array's tasks all come for the list at once.
_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Grid:
    """The values of each swept setting, with `replicate` last, and the settings that all cells share."""

    axes: dict[str, list[Any]]
    shared: dict[str, Any]

    def cells(self) -> list[dict[str, Any]]:
        return [dict(zip(self.axes, values, strict=True)) for values in product(*self.axes.values())]


def folder(cell: dict[str, Any]) -> str:
    """By its values, so that a cell keeps its folder when the grid grows."""

    def word(value: Any) -> str:
        plain = re.fullmatch(r"[\w.+-]{1,40}", text := str(value), re.ASCII)
        return text if plain else hashlib.sha256(text.encode()).hexdigest()[:10]

    keys = sorted(cell, key=lambda key: (key == REPLICATE, key))
    return ",".join(f"{word(key)}={word(cell[key])}" for key in keys)


def is_sweep(path: Path) -> bool:
    return (path / SWEEP).exists()


def read_grid(path: Path) -> Grid:
    try:
        listed = json.loads((path / SWEEP).read_bytes())
        return Grid({key: list(values) for key, values in listed["axes"].items()}, dict(listed["shared"]))
    except (FileNotFoundError, NotADirectoryError):
        raise ArchiveError(f"{path} is not a sweep: it has no {SWEEP}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ArchiveError(f"{path} is damaged: its {SWEEP} cannot be read") from None


def join_grid(path: Path, grid: Grid, defaults: dict[str, Any]) -> None:
    """Start a sweep, or add new values to the one that is there. A setting that it does not list had its default."""
    # The listing comes first, because another task may be starting the sweep at this moment.
    own = not path.exists() or (path.is_dir() and {p.name for p in path.iterdir()} <= {LOCK, _SCRATCH})
    if not (own or is_sweep(path)):
        raise ArchiveError(f"{path} is neither a sweep nor an empty directory: choose another --out")
    with locked(path, _PATIENCE_SECONDS):
        old = read_grid(path) if is_sweep(path) else grid
        if old.axes.keys() != grid.axes.keys():
            raise ArchiveError(f"{path} is a sweep over {', '.join(old.axes)}: vary the same, or choose another --out")
        before, after = defaults | old.shared, defaults | grid.shared
        if changed := [key for key in before | after if before.get(key) != after.get(key)]:
            was, now = before.get(changed[0]), after.get(changed[0])
            raise ArchiveError(f"{path} is a sweep with {changed[0]} = {was!r}, not {now!r}: choose another --out")
        whole = Grid({k: [*was, *(v for v in grid.axes[k] if v not in was)] for k, was in old.axes.items()}, old.shared)
        if whole != old or not is_sweep(path):
            (path / _SCRATCH).write_text(json.dumps({"format_version": FORMAT_VERSION} | asdict(whole), indent=2))
            (path / _SCRATCH).replace(path / SWEEP)


def started(path: Path) -> list[tuple[dict[str, Any], Path | None]]:
    """Each cell, and its archive if that has any results."""
    places = ((cell, path / folder(cell)) for cell in read_grid(path).cells())
    return [
        (c, p if (p / ROOT).exists() and read_root(p)["attributes"]["progress"]["done"] else None) for c, p in places
    ]
