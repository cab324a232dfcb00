"""Tidy CSV files, written a chunk at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas
import xarray


def blocks(data: xarray.Dataset, dimension: str) -> Iterator[xarray.Dataset]:
    """Each chunk along a dimension, in memory."""
    ends = np.cumsum(data.chunksizes[dimension])
    return (data.isel({dimension: slice(start, end)}).compute() for start, end in zip([0, *ends], ends, strict=False))


def write_csv(tables: Iterable[pandas.DataFrame], path: Path) -> None:
    with path.open("w", newline="") as file:
        for number, table in enumerate(tables):
            table.to_csv(file, header=not number, index=False, lineterminator="\n")


def write_samples(archive: xarray.DataTree, path: Path) -> None:
    """A row for each network of a GRN study, without its edges. A column that its group lacks is empty."""
    groups = {name: node.to_dataset() for name, node in archive.children.items() if "sample" in node.dims}
    groups = {name: data[[v for v in data if data[v].dims == ("sample",)]] for name, data in groups.items()}
    columns = ["group", *sorted({str(name) for data in groups.values() for name in data})]
    tables = (
        block.to_dataframe().assign(group=name).reindex(columns=columns)
        for name, data in groups.items()
        for block in blocks(data, "sample")
    )
    write_csv(tables, path)


def write_histories(runs: xarray.Dataset, path: Path) -> None:
    """A row for each generation of each SDNEAT run, with the run's outcome."""
    data = runs[[name for name in runs if "gene" not in runs[name].dims and name != "checkpoint_bytes"]]
    tables = (block.to_dataframe(["method", "run", "generation"]).reset_index() for block in blocks(data, "method"))
    write_csv((table.dropna(subset="best_fitness") for table in tables), path)
