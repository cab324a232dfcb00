"""All the runs of a sweep as one lazy Dataset."""

from pathlib import Path
from typing import Any

import dask.array
import numpy as np
import xarray

from .reader import open_tree
from .schema import ArchiveError
from .sweep import read_grid, started


def open_sweep(path: Path, group: str = "") -> xarray.Dataset:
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
        variables = {name: variable for name, variable in cell.variables.items() if name not in counting}
        for name, variable in variables.items():
            if ends := {d: (0, sizes[d] - n) for d, n in variable.sizes.items() if d in counting and n < sizes[d]}:
                variables[name] = _padded_text(variable, ends) if blanks[name] == "" else variable.pad(ends)
        return xarray.Dataset(variables, {name: np.arange(sizes[name]) for name in counting if name in cell.coords})

    missing = padded(found[0]).map(lambda each: each.where(xarray.DataArray(False), blanks[each.name]), keep_attrs=True)
    cells = [missing if cell is None else padded(cell) for cell in cells]
    for values in list(grid.axes.values())[:0:-1]:
        cells = [cells[at : at + len(values)] for at in range(0, len(cells), len(values))]
    names = [f"{key}_setting" if key in found[0].variables or key in found[0].dims else key for key in grid.axes]
    whole = xarray.combine_nested(cells, list(names), join="outer", fill_value=blanks, combine_attrs="override")
    labels = ([str(v) if isinstance(v, list) else v for v in values] for values in grid.axes.values())
    whole = whole.assign_coords(dict(zip(names, labels, strict=True))).transpose(*names, ...)
    return whole.drop_attrs(deep=False).assign_attrs(settings=grid.shared)


def _padded_text(texts: xarray.Variable, ends: dict[Any, tuple[int, int]]) -> xarray.Variable:
    """Dask pads only with numbers. Text has one dimension."""
    ((_, count),) = ends.values()
    blanks = dask.array.full(count, "", texts.dtype, chunks=-1)
    return xarray.Variable(texts.dims, dask.array.concatenate([texts.data, blanks]), texts.attrs)
