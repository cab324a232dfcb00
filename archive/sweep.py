"""A sweep is a folder of archives, one for each cell of a grid of settings, with a `sweep.json` that lists the grid."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .lock import LOCK, locked
from .reader import ROOT, SWEEP, open_tree, read_root
from .schema import FORMAT_VERSION, ArchiveError

if TYPE_CHECKING:
    import xarray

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


def join_grid(path: Path, grid: Grid) -> None:
    """Start a sweep, or add new values to the one that is there."""
    # The listing comes first, because another task may be starting the sweep at this moment.
    own = not path.exists() or (path.is_dir() and {p.name for p in path.iterdir()} <= {LOCK, _SCRATCH})
    if not (own or is_sweep(path)):
        raise ArchiveError(f"{path} is neither a sweep nor an empty directory: choose another --out")
    with locked(path, _PATIENCE_SECONDS):
        old = read_grid(path) if is_sweep(path) else grid
        if old.axes.keys() != grid.axes.keys():
            raise ArchiveError(f"{path} is a sweep over {', '.join(old.axes)}: vary the same, or choose another --out")
        if changed := [key for key in old.shared | grid.shared if old.shared.get(key) != grid.shared.get(key)]:
            was, now = old.shared.get(changed[0]), grid.shared.get(changed[0])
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


def open_sweep(path: Path, group: str = "") -> "xarray.Dataset":
    import numpy as np
    import xarray

    grid = read_grid(path)
    try:
        runs = [place and open_tree(place)[group or "/"] for _, place in started(path)]
    except KeyError:
        raise ArchiveError(f"not every run in {path} has a group {group!r}") from None
    cells: list[Any] = [run.to_dataset(inherit=False) if isinstance(run, xarray.DataTree) else None for run in runs]
    if not (found := [cell for cell in cells if cell is not None]):
        raise ArchiveError(f"no run in {path} has results yet")
    sizes = {name: max(cell.sizes[name] for cell in found) for name in found[0].dims}
    blanks = {name: "" if variable.dtype.kind in "TO" else np.nan for name, variable in found[0].data_vars.items()}

    def padded(cell: xarray.Dataset) -> xarray.Dataset:
        """Dimensions that count from 0 grow to the largest. Those of names are left for the join to line up."""
        counting = [name for name in sizes if cell[name].dtype.kind == "i"]
        plain, lacking = cell.drop_vars(counting, errors="ignore"), {}
        for name, variable in plain.data_vars.items():
            if ends := {d: (0, sizes[d] - n) for d, n in variable.sizes.items() if d in counting and n < sizes[d]}:
                lacking[name] = _padded_text(variable, ends) if blanks[name] == "" else variable.pad(ends)
        coordinates = {name: np.arange(sizes[name]) for name in counting if name in cell.coords}
        return xarray.Dataset({**plain.data_vars, **lacking}, coordinates)

    missing = padded(found[0]).map(lambda each: each.where(xarray.DataArray(False), blanks[each.name]), keep_attrs=True)
    cells = [missing if cell is None else padded(cell) for cell in cells]
    for values in list(grid.axes.values())[:0:-1]:
        cells = [cells[at : at + len(values)] for at in range(0, len(cells), len(values))]
    names = [f"{key}_setting" if key in found[0].variables or key in found[0].dims else key for key in grid.axes]
    whole = xarray.combine_nested(cells, list(names), join="outer", fill_value=blanks, combine_attrs="override")
    labels = ([str(v) if isinstance(v, list) else v for v in values] for values in grid.axes.values())
    whole = whole.assign_coords(dict(zip(names, labels, strict=True))).transpose(*names, ...)
    return whole.drop_attrs(deep=False).assign_attrs(settings=grid.shared)


def _padded_text(texts: "xarray.DataArray", ends: dict[Any, tuple[int, int]]) -> "xarray.DataArray":
    """Dask pads only with numbers. Text has one dimension."""
    import dask.array

    ((_, count),) = ends.values()
    blanks = dask.array.full(count, "", texts.dtype, chunks=-1)
    return type(texts)(dask.array.concatenate([texts.data, blanks]), dims=texts.dims, attrs=texts.attrs)
