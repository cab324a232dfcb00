"""Take a champion from an archive."""

import numpy as np
import xarray

from ...archive.schema import ArchiveError
from ...model.sdneat import Interface
from ...model.sdneat.network import FIELDS, Network


def best_run(runs: xarray.Dataset, method: str | None = None) -> tuple[str, int]:
    """A solved run before an unsolved one; then by unseen score, and then by fitness."""
    names = ["champion_fitness", "unseen_score", "solved"]
    chosen = runs[names].sel({"method": [method] if method else slice(None)}).compute()
    keys = [np.nan_to_num(chosen[name].values.ravel().astype(float), nan=-np.inf) for name in names]
    # Reversed, so that the first of equals wins.
    place, run = divmod(chosen.solved.size - 1 - np.lexsort([key[::-1] for key in keys])[-1], chosen.sizes["run"])
    return chosen.method.values[place], int(run)


def champion(archive: xarray.DataTree, method: str | None = None, run: int | None = None) -> Network:
    """By default the best of all. A run's number needs its method, unless there is only one."""
    if (system := archive.attrs["system"]) != "sdneat":
        raise ArchiveError(f"champions are in archives of sdneat, but this is of {system}")
    runs = archive.to_dataset()
    methods = runs.method.values.tolist()
    if not methods:
        raise ArchiveError("no run has a champion yet")
    if method not in methods and (method is not None or (run is not None and len(methods) > 1)):
        raise ArchiveError(f"the method must be one of {', '.join(methods)}, not {method}")
    if run is None:
        method, run = best_run(runs, method)
    if not 0 <= run < runs.sizes["run"]:
        raise ArchiveError(f"the runs are numbered from 0 to {runs.sizes['run'] - 1}, so there is no run {run}")
    own = runs[[f"champion_{name}" for name in FIELDS]].sel({"method": method or methods[0], "run": run}).compute()
    present = own.champion_innovation.values >= 0
    if not present.any():
        raise ArchiveError(f"run {run} has not started, so it has no champion yet")
    interface = Interface(*(archive["network"].to_dataset()[name].values.item() for name in Interface._fields))
    try:
        return Network.of({name: own[f"champion_{name}"].values[present] for name in FIELDS}, interface)
    except ValueError as error:
        raise ArchiveError(f"the champion of run {run} is damaged: {error}") from None
