"""Lazy weighted counts over samples, and their errors from independent units."""

from collections.abc import Callable, Mapping
from functools import partial

import dask.array
import numpy as np
import xarray

Axes = Mapping[str, tuple[xarray.DataArray, int]]


def tally(weights: xarray.DataArray, axes: Axes) -> xarray.DataArray:
    """The sum of the samples' weights in each cell. An axis is each sample's index along it, and its length.

    Samples whose index is outside an axis are left out.
    """
    shape = tuple(length for _, length in axes.values())
    if not weights.size:
        return xarray.DataArray(np.zeros(shape), dims=list(axes))

    def count(weights: np.ndarray, *indices: np.ndarray) -> np.ndarray:
        inside = np.all([(index >= 0) & (index < length) for index, length in zip(indices, shape, strict=True)], axis=0)
        cells = np.ravel_multi_index([index[inside].astype(np.intp) for index in indices], shape)
        return np.bincount(cells, weights[inside], np.prod(shape)).astype(np.float64)[None]

    columns = [dask.array.asarray(column.data) for column in (weights, *(index for index, _ in axes.values()))]
    aligned = [item for column in columns for item in (column, "s")]
    blocks = dask.array.blockwise(
        count, "sc", *aligned, new_axes={"c": int(np.prod(shape))}, adjust_chunks={"s": 1}, meta=np.zeros((0, 0))
    )
    return xarray.DataArray(blocks.sum(axis=0).reshape(shape), dims=list(axes))


def ratio(top: xarray.DataArray, bottom: xarray.DataArray) -> xarray.DataArray:
    """NaN where there is nothing to divide by."""
    return top / bottom.where(bottom > 0)


def jackknife(
    statistic: Callable[..., xarray.DataArray], *tallies: xarray.DataArray, dim: str = "unit"
) -> xarray.Dataset:
    """A statistic of the tallies summed along `dim`, as `value`, and its standard `error` from leaving each out.

    A tally without `dim` is passed on whole. The error is NaN where one unit holds all the evidence.
    """
    estimate = partial(_jackknife, statistic, dim)
    if not any(table.chunks for table in tallies):
        return estimate(*tallies)
    # The tallies are small, so one task takes far less time than a graph of every operation would take to build.
    template = estimate(*(table.copy(data=np.ones(table.shape)) for table in tallies))
    whole = dask.delayed(estimate)(*tallies)
    return template.copy(
        data={name: dask.array.from_delayed(whole[name].values, like.shape, float) for name, like in template.items()}
    )


def _jackknife(statistic: Callable[..., xarray.DataArray], dim: str, *tallies: xarray.DataArray) -> xarray.Dataset:
    totals = [table.sum(dim) if dim in table.dims else table for table in tallies]
    pairs = zip(totals, tallies, strict=True)
    without = statistic(*(total - table if dim in table.dims else total for total, table in pairs))
    units = tallies[0].sizes[dim]
    spread = ((without - without.mean(dim, skipna=False)) ** 2).sum(dim, skipna=False)
    return xarray.Dataset({"value": statistic(*totals), "error": (spread * (units - 1) / max(units, 1)) ** 0.5})
