"""The retrospective assay: train chosen genotypes again and again, and add the results to the archive."""

from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import xarray
from pydantic import Field

from ...analysis.serann import catalogue
from ...errors import InputError
from ...model import serann
from ...model.settings import Section
from ...mpi.pool import Pool
from .. import between
from .choices import choose
from .founders import recorded_images
from .seeds import source_hash, training_seed
from .variables import assay_variables
from .worker import Assayer, on_device, one_at_a_time, require_device

# One training serves genotypes with at most this many sites in all, which bounds its outputs' memory.
_SITES_A_TASK = 6400
# Enough tasks for each rank between commits that few wait for the last.
_TASKS_A_RANK = 24


class Request(Section):
    name: str = Field("", pattern=r"^[a-z0-9_]{0,40}$")
    genotypes: list[str] = Field([])
    scan: list[str] = Field([])
    trainings: int = Field(50, ge=1, le=10_000)
    offspring: int = Field(100, ge=1, le=10_000)
    images: str = ""

    @property
    def group(self) -> str:
        return f"assay_{self.name}" if self.name else "assay"


class Assay:
    """Its constructor checks all input, and leaves out the genotypes that the group already has."""

    def __init__(self, archive: xarray.DataTree, request: Request) -> None:
        study = catalogue.study(archive)
        self.request, self._seed = request, archive.attrs["seed"]
        self._ribosome = serann.Ribosome(study.ribosome.values.tobytes())
        protocol, self._images = recorded_images(archive.attrs, request.images)
        self._protocol = one_at_a_time(protocol)
        self._dimensions = (self._images or serann.Images.mnist()).dimensions(study.sizes["site"])
        require_device(self._protocol)

        self.variables = assay_variables(request.group)
        self.sizes = {"site": study.sizes["site"], "training": request.trainings}
        self.settings = {"trainings": request.trainings, "offspring": request.offspring}
        earlier = archive.attrs.get("assays", {}).get(request.group, self.settings)
        if any(earlier[key] != value for key, value in self.settings.items()):
            raise InputError(
                f"the group {request.group} holds {earlier['trainings']} trainings of {earlier['offspring']} offspring "
                "for each genotype: ask for those, or choose another --name"
            )
        wanted = choose(study, self._ribosome, request.genotypes, request.scan)
        have = catalogue.assays(archive).get(request.group)
        done = np.isin(catalogue.pack(wanted), catalogue.pack(have.genotype.values if have else wanted[:0]))
        self.done, self.total = int(done.sum()), len(wanted)
        self._lots = _lots(wanted, self._ribosome.decode(wanted), done)
        timed = study.viable & (study.development_seconds > 0)
        self._seconds = float(study.development_seconds.where(timed).fillna(0).sum() / timed.sum().clip(1))

    def cost(self, ranks: int) -> str:
        cap = self._protocol.max_parameters
        trainings = self.request.trainings * sum(serann.is_viable(s, self._dimensions, cap) for s, _ in self._lots)
        time = timedelta(seconds=round(trainings * self._seconds / ranks))
        return (
            f"{self.total - self.done:,} of {self.total:,} genotypes are still to assay. They take {trainings:,} "
            f"trainings: about {time} on {ranks} rank{'s' * (ranks > 1)}, at the run's {self._seconds:.2g} s each."
        )

    def steps(self, pool: Pool, on_progress: Callable[[float], None]) -> Iterator[tuple[dict[str, Any], int]]:
        """Rows to commit, and the genotypes that are then done."""
        request, done, lots = self.request, self.done, iter(self._lots)
        pool.start(partial(on_device, Assayer, self._ribosome.file, self._protocol, self._images, request.offspring))
        while chosen := list(islice(lots, -(-_TASKS_A_RANK * pool.size // request.trainings))):
            seeds = partial(training_seed, self._seed)
            tasks = [serann.Individual(*lot, seeds(lot[0], n)) for lot in chosen for n in range(request.trainings)]
            batches = (serann.form_batches([source], self._protocol, self._dimensions) for source, _ in chosen)
            costs = np.repeat([cost for ((_, cost),) in batches], request.trainings)
            genotypes = np.concatenate([each for _, each in chosen])
            results = pool.map(tasks, costs.tolist(), between(on_progress, done, done + len(genotypes)), families=True)
            by_lot = [results[start : start + request.trainings] for start in range(0, len(tasks), request.trainings)]
            rows = {name: np.concatenate([_stacked(lot, name) for lot in by_lot]) for name in results[0]}
            counts = np.maximum(1, rows["viable"].sum(axis=1, keepdims=True))
            rows["site_rate"] = rows["site_rate"].sum(axis=1) / counts
            rows["source_hash"] = np.array([source_hash(source) for source, each in chosen for _ in each], np.uint64)
            done += len(genotypes)
            yield {f"{request.group}/{name}": each for name, each in (rows | {"genotype": genotypes}).items()}, done


def _lots(genotypes: np.ndarray, sources: Sequence[str], done: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """Those not done, by source. The order is that of all of them, so that a stop does not change it."""
    rows: dict[str, list[int]] = {source: [] for source in sources}
    for row in np.flatnonzero(~done).tolist():
        rows[sources[row]].append(row)
    size = max(1, _SITES_A_TASK // genotypes.shape[1])
    return [(source, genotypes[own[at : at + size]]) for source, own in rows.items() for at in range(0, len(own), size)]


def _stacked(trainings: Sequence[dict[str, np.ndarray]], name: str) -> np.ndarray:
    return np.stack([result[name] for result in trainings], axis=1)
