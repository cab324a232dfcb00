"""What `verify` checks in an SDNEAT archive."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray

from ...analysis.sdneat.champions import champion
from ...archive.schema import ArchiveError
from ...model.sdneat.evolution import Record
from ..checks import CannotRecompute, Invariants, Outcome, Supplied, compare
from .settings import Settings
from .worker import Worker

# A run is replayed for this long at most, and compared as far as it came.
_REPLAY_SECONDS = 20.0


def _evaluations_fit(runs: Any) -> Any:
    spare = runs["n_generations"].astype(np.int64) * runs.attrs["settings"]["population"] - runs["evaluations"]
    return (spare == 0) | (runs["solved"] & (spare > 0) & (spare < runs.attrs["settings"]["population"]))


def _champions_build(archive: Any) -> bool:
    loaded = archive.drop_nodes("checkpoints").compute()
    try:
        for method, run in np.argwhere(loaded["n_generations"].values):
            champion(loaded, loaded["method"].values[method], int(run))
    except ArchiveError:
        return False
    return True


INVARIANTS: Invariants = {
    "A history has a value for each of its run's `n_generations`, and NaN after them.": lambda runs: (
        runs["best_fitness"].notnull() == (runs["generation"] < runs["n_generations"])
    ).all(),
    "`evaluations` is a population for each generation, less any that a solution spared.": _evaluations_fit,
    "An unsolved run's champion has its best fitness.": lambda runs: (
        runs["solved"]
        | (runs["champion_fitness"].fillna(-np.inf) == runs["best_fitness"].fillna(-np.inf).max("generation"))
    ),
    "Only `sdneat` has duplicated genes.": lambda runs: (
        (runs["method"] == "sdneat")
        | ~(runs["champion_segment"].any(["run", "gene"]) | (runs["duplicated_share"] > 0).any(["run", "generation"]))
    ),
    "Every champion is a network, in which only recurrent links close cycles.": _champions_build,
    "Each run that has started and is unsolved has a checkpoint, and those fill `checkpoints/file`.": lambda runs: (
        ((runs["checkpoint_bytes"] > 0) == (~runs["solved"] & (runs["n_generations"] > 0)))
        & (runs["checkpoint_bytes"].sum() == runs["checkpoints"].sizes["byte"])
    ),
}


def recompute(
    archive: xarray.DataTree, samples: int, rng: np.random.Generator, supplied: Supplied
) -> Iterator[Outcome]:
    """Replay runs from their seeds. On other hardware only their founders need come close."""
    recorded, runs = archive.attrs["settings"], archive.to_dataset()
    if (environment := recorded["gymnasium"]["environment"]) and environment != supplied.gymnasium:
        raise CannotRecompute(f"that would run the environment {environment!r}. To allow it, name it with --gymnasium")
    recorded = recorded | {"fitness": supplied.function(archive.attrs)}
    started = np.argwhere(runs.n_generations.values)
    for method, number in rng.choice(started, min(samples, len(started)), replace=False).tolist():
        stored = runs.isel(method=method, run=number).compute()
        worker = Worker(Settings.model_validate(recorded | {"generations": int(stored.n_generations)}))
        advances, fault, _ = worker(([((method, number), b"")], _REPLAY_SECONDS))
        if fault:
            raise CannotRecompute(f"the task fails here ({fault})")
        (advance,) = advances
        found: dict[str, Any] = dict(zip(Record._fields, np.transpose(advance.records), strict=True))
        expected = {name: stored[name].values[: len(advance.records)] for name in found}
        if advance.outcome["solved"] or len(advance.records) == stored.n_generations:
            found |= advance.outcome | {"champion_weight": advance.champion["weight"]}
            expected |= {name: stored[name].values for name in ("solved", "evaluations", "champion_fitness")}
            expected["champion_weight"] = stored.champion_weight.values[stored.champion_innovation >= 0]
        found["founders"], expected["founders"] = found["mean_fitness"][0], expected["mean_fitness"][0]
        margin = {"founders": 0.05 * abs(found["founders"])}
        yield compare(f"{stored.method.item()} run {number}", expected, found, margin)
