"""What `verify` checks in a GRN archive."""

from collections.abc import Callable, Iterator
from typing import Any

import dask.array
import numpy as np
import xarray

from ...model.grn.edges import pack
from ...model.grn.landscape import Landscape
from ..checks import Invariants, Outcome, Supplied, compare
from ..functions import load_function
from .settings import Settings
from .worker import Worker

_GROUPS = ("sampled", "random", "evo50", "evo90", "steady")
_MARGINS = {"fitness": 1e-3, "robustness": 1e-2, "n_effective": 0, "n_paths": 0}
_REPLAYED_PROPOSALS = 200_000


def _in_every_group(holds: Callable[[Any, dict[str, Any]], Any]) -> Callable[[Any], Any]:
    def check(archive: Any) -> Any:
        groups = [archive[name].to_dataset() for name in _GROUPS if archive[name].sizes["sample"]]
        return dask.array.asarray([True, *(holds(group, archive.attrs["settings"]).all().data for group in groups)])

    return check


def _distinct_edges(samples: Any, settings: dict[str, Any]) -> Any:
    places = samples.edge_target.astype(np.int16) * 256 + samples.edge_source
    ordered = places.copy(data=places.data.map_blocks(np.sort))
    return ordered.diff("edge") > 0


INVARIANTS: Invariants = {
    "Every edge joins two of the genes, with a sign of 1 or -1.": _in_every_group(
        lambda s, settings: (np.maximum(s.edge_source, s.edge_target) < settings["genes"]) & (abs(s.edge_sign) == 1)
    ),
    "No network has an edge twice.": _in_every_group(_distinct_edges),
    "Fitness and robustness are from 0 to 1, and a weight is 1 or `thinning`.": _in_every_group(
        lambda s, settings: (
            (abs(s.fitness - 0.5) <= 0.5) & ~(abs(s.robustness - 0.5) > 0.5) & s.weight.isin([1, settings["thinning"]])
        )
    ),
    "`n_essential` counts `edge_essential`.": _in_every_group(
        lambda s, _: s.n_essential == s.edge_essential.sum("edge")
    ),
    "A network is bistable if it is a switch.": _in_every_group(
        lambda s, _: (s.bistable_strict == (s.switch_strict > 0)) & (s.bistable_loose == (s.switch_loose > 0))
    ),
    "A chain's histogram adds up to its steps.": lambda archive: (
        archive["chains/histogram"].sum("bin") == archive["chains/steps"]
    ),
}


def recompute(
    archive: xarray.DataTree, samples: int, rng: np.random.Generator, supplied: Supplied
) -> Iterator[Outcome]:
    """Measure stored networks of each group again, and replay a lineage of each kind and the start of a chain."""
    settings = Settings.model_validate(archive.attrs["settings"] | {"fitness": supplied.function(archive.attrs)})
    landscape = Landscape(settings, load_function(settings.fitness)[0] if settings.fitness else None)
    worker, groups = Worker(settings), {name: archive[name].to_dataset() for name in _GROUPS}
    for name, group in groups.items():
        rows = np.sort(rng.choice(group.sizes["sample"], min(samples, group.sizes["sample"]), replace=False))
        chosen = group.isel(sample=rows).compute()
        found = landscape.measure(pack(chosen.edge_source.values, chosen.edge_target.values, chosen.edge_sign.values))
        for place, row in enumerate(rows):
            expected = {key: chosen[key].values[place] for key in found}
            yield compare(f"{name}, sample {row}", expected, {key: found[key][place] for key in found}, _MARGINS)

    def replayed(what: str, group: xarray.Dataset, rows: xarray.DataArray, found: dict[str, np.ndarray]) -> Outcome:
        stored = group[list(found)].isel(sample=np.flatnonzero(rows)).compute()
        return compare(what, {key: stored[key].values for key in found}, found, {})

    for name in ("evo50", "evo90"):
        if count := groups[name].sizes["sample"]:
            number = int(groups[name].lineage[rng.integers(count)])
            found = worker.lineages(name, range(number, number + 1))
            yield replayed(f"{name}, lineage {number}", groups[name], groups[name].lineage == number, found)
    if len(steps := archive["chains"].to_dataset().steps.values):
        number, sampled = int(rng.integers(len(steps))), groups["sampled"]
        until = min(int(steps[number]), _REPLAYED_PROPOSALS // (100 if settings.fitness else 1))
        if found := worker.chain(number, None, until, archive["weights"].to_dataset().log10_omega.values)[0]:
            yield replayed(
                f"the start of chain {number}", sampled, (sampled.chain == number) & (sampled.proposal <= until), found
            )
