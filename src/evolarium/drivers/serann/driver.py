"""Develop a generation over the ranks, breed it, and hand it to the archive."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from ...analysis.serann.summary import describe_generation, describe_run
from ...archive.schema import Variable
from ...archive.writer import Writer
from ...model import serann
from ...model.serann.sharing import Ledger, Training
from ...mpi.pool import Pool
from .. import BaseDriver, Sample, Step, between
from .fork import Origin
from .founders import founders, load_images, load_ribosome
from .sample import sample
from .seeds import DEVELOPMENT, REPRODUCTION, seed_of
from .settings import Settings
from .trainings import Trainings, ledger_rows
from .variables import INHERITED, VARIABLES
from .worker import Worker, on_device, require_device

if TYPE_CHECKING:
    import xarray

TRAITS = ("viable", "fertility", "n_parameters", "loss_weight", "mutation_rate", "survival_rate")


class Driver(BaseDriver):
    numerics_version = serann.NUMERICS_VERSION
    variables: Sequence[Variable] = VARIABLES
    unit = "generations"
    settings: Settings

    def __init__(self, settings: Settings, recorded: Mapping[str, Any] | None, origin: Origin | None = None) -> None:
        protocol = settings.development.resolved(recorded["development"] if recorded else None)
        self.settings = settings.model_copy(update={"development": protocol})
        self._ribosome = serann.Ribosome(origin.ribosome) if origin else load_ribosome(settings.ribosome)
        images = load_images(settings.images, protocol)
        # Every rank has MNIST already.
        self._images = images if settings.images else None
        self._dimensions = images.dimensions(settings.genotype_length)
        self.total = settings.generations
        self.sizes = {"individual": settings.population, "site": settings.genotype_length}
        self.inputs = {"images": images.sha256(), "ribosome": hashlib.sha256(self._ribosome.file).hexdigest()}
        if origin:
            self._founders, self._offset = origin.founders(settings.population), origin.record["offset"]
            self.inputs = {**self.inputs, "origin": origin.sha256()}
            self.attributes = {"forked_from": origin.record}
        else:
            self._founders, self._offset = founders(settings, self._ribosome, self._dimensions), 0
        self._ledger = ((origin and origin.ledger) or Ledger()) if settings.clones == "shared" else None
        if self._ledger and self._ledger.clones:
            self.variables = (*VARIABLES, *INHERITED)
        require_device(protocol)

    def steps(self, archive: Writer, done: int, pool: Pool, on_progress: Callable[[float], None]) -> Iterator[Step]:
        settings = self.settings
        pool.start(partial(on_device, Worker, self._ribosome.file, settings.development, self._images))
        known = {_digest(source): index for index, source in enumerate(archive.each("source"))}
        constants: dict[str, Any] = {
            "ribosome/file": np.frombuffer(self._ribosome.file, np.uint8),
            "images/shape": [*self._dimensions.image, self._dimensions.classes],
        }
        if self._ledger and self._ledger.clones:
            constants |= ledger_rows(self._ledger, settings.genotype_length)
        trainings = Trainings(self._ledger, self._offset)
        trainings.skip(done, archive.each("genotype"))
        developed: dict[Training, serann.Adult] = {}
        genotypes, parents, previous = self._founders, np.full(settings.population, -1), None
        if done:
            previous, genotypes = archive.read("genotype", -1), archive.read("next_genotype", -1)
            parents = _parents(archive.read("n_offspring", -1))

        for generation in range(done, self.total):
            start = time.perf_counter()
            sources = self._ribosome.decode(genotypes)
            assigned, trained = trainings.assign(genotypes)
            progress = between(on_progress, generation, generation + 1)
            seconds = self._develop(assigned, sources, genotypes, developed, pool, progress)
            adults = [developed[training] for training in assigned]
            developed = {training: adult for training, adult in developed.items() if training in trainings.kept}
            rng = np.random.default_rng(seed_of(settings.seed, REPRODUCTION, self._offset + generation))
            counts, offspring = serann.reproduce(adults, settings.selection_strength, rng)

            novel = [source for source in dict.fromkeys(sources) if _digest(source) not in known]
            known.update({_digest(source): index for index, source in enumerate(novel, len(known))})
            row: dict[str, Any] = {name: np.array([getattr(a, name) for a in adults]) for name in TRAITS} | {
                "generation": generation,
                "genotype": genotypes,
                "parent": parents,
                "trained": trained,
                "phenotype_id": [known[_digest(source)] for source in sources],
                "n_offspring": counts,
                "n_mutations": (genotypes != (genotypes if previous is None else previous[parents])).sum(axis=1),
                "next_genotype": np.zeros_like(genotypes) if offspring is None else offspring,
                "development_seconds": seconds,
                "generation_seconds": time.perf_counter() - start,
            }
            rows = {name: [values] for name, values in row.items()} | {"source": novel}
            rows |= {} if generation else constants
            ended = _extinction(generation, adults) if offspring is None else None
            yield Step(rows, generation + 1, {"generations": generation + 1}, describe_generation(row), ended)
            if offspring is None:
                return
            previous, genotypes, parents = genotypes, offspring, _parents(counts)

    def sample(self, ranks: int) -> Sample:
        worker = Worker(self._ribosome.file, self.settings.development, self._images)
        return sample(self.settings, self._founders, self._ribosome, self._dimensions, worker, ranks)

    def summary(self, archive: "xarray.DataTree") -> str:
        return describe_run(archive.to_dataset())

    def _develop(
        self,
        assigned: list[Training],
        sources: list[str],
        genotypes: np.ndarray,
        developed: dict[Training, serann.Adult],
        pool: Pool,
        on_progress: Callable[[float], None],
    ) -> np.ndarray:
        """Add the trainings that `developed` lacks. Returns each individual's seconds: 0 if it needed none."""
        first_to_need: dict[Training, int] = {}
        for index, training in enumerate(assigned):
            if training not in developed:
                first_to_need.setdefault(training, index)
        indices, seed = list(first_to_need.values()), partial(seed_of, self.settings.seed, DEVELOPMENT)
        formed = serann.form_batches([sources[i] for i in indices], self.settings.development, self._dimensions)
        batches = [[indices[place] for place in batch] for batch, _ in formed]
        tasks = [[serann.Individual(sources[i], genotypes[i], seed(*assigned[i])) for i in batch] for batch in batches]
        # An architecture has a cost of its own, and a rank keeps its program.
        results = pool.map(tasks, [cost for _, cost in formed], on_progress, families=True)
        seconds = np.zeros(len(assigned))
        for index, result in zip(chain(*batches), chain(*results), strict=True):
            developed[assigned[index]], seconds[index] = result
        return seconds


def _parents(counts: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(counts)), counts)


def _digest(source: str) -> bytes:
    """Stands for a source in memory, at a fraction of its size."""
    return hashlib.blake2b(source.encode(), digest_size=16).digest()


def _extinction(generation: int, adults: Sequence[serann.Adult]) -> str:
    causes = Counter(adult.cause_of_death or "its fertility was 0" for adult in adults)
    cause, count = causes.most_common(1)[0]
    return (
        f"The population died out in generation {generation}: nobody could breed. "
        f"The commonest cause ({count} of {len(adults)}) was that {cause}."
    )
