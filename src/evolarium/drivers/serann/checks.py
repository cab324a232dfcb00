"""What `verify` checks in a SeRANN archive."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import xarray

from ...analysis.serann.catalogue import assays, earlier
from ...model import serann
from ..checks import CannotRecompute, Invariants, Outcome, Supplied, compare
from .driver import TRAITS
from .founders import recorded_images
from .seeds import DEVELOPMENT, seed_of, training_seed
from .trainings import Trainings, genotypes_between
from .worker import Assayer, one_at_a_time

# Rounding can send a training another way, as another seed would. Clones' fertilities differ by about 0.01.
_MARGINS = {"fertility": 0.1, "n_parameters": 0, "loss_weight": 0}


def _by_generation(function: Any, *arrays: xarray.DataArray) -> xarray.DataArray:
    """Whether `function` is true of each generation's part of the arrays."""
    dimensions = [list(array.dims[1:]) for array in arrays]
    return xarray.apply_ufunc(
        function, *arrays, input_core_dims=dimensions, vectorize=True, dask="parallelized", output_dtypes=[bool]
    )


def _parents_fit(parent: np.ndarray, counts: np.ndarray) -> bool:
    return counts.min() >= 0 and counts.sum() == len(parent) and (parent == np.repeat(range(len(counts)), counts)).all()


def _mutations_fit(genotype: np.ndarray, before: np.ndarray, parent: np.ndarray, count: np.ndarray) -> bool:
    return ((genotype != before.take(parent, axis=0, mode="clip")).sum(axis=1) == count).all()


INVARIANTS: Invariants = {
    "`generation` counts from 0 to one less than `progress.done`.": lambda run: np.array_equal(
        run["generation"], np.arange(run.attrs["progress"]["done"])
    ),
    "Every site is 0 or 1.": lambda run: run["genotype"].max() <= 1,
    "Founders have the parent -1, and no mutations.": lambda run: (
        (run["parent"][0] == -1) & (run["n_mutations"][0] == 0)
    ),
    "Each generation has as many offspring as individuals, and they stand in the order of their parents.": lambda run: (
        _by_generation(_parents_fit, run["parent"], earlier(run["n_offspring"]))[1:]
    ),
    "Each generation's `genotype` is the last one's `next_genotype`.": lambda run: (
        run["genotype"] == earlier(run["next_genotype"])
    ).all(["individual", "site"])[1:],
    "`n_mutations` is the distance from the parent's genotype.": lambda run: _by_generation(
        _mutations_fit, run["genotype"], earlier(run["genotype"]), run["parent"], run["n_mutations"]
    )[1:],
    "The dead have no fertility, no offspring and no rates.": lambda run: (
        run["viable"] | ((run["fertility"] == 0) & (run["n_offspring"] == 0) & run["mutation_rate"].isnull())
    ).all(),
    "The living have a fertility and a survival rate from 0 to 1.": lambda run: (
        ~run["viable"] | ((abs(run["fertility"] - 0.5) <= 0.5) & (abs(run["survival_rate"] - 0.5) <= 0.5))
    ).all(),
    "`phenotype_id` runs from 0 to the last `source`.": lambda run: (
        (run["phenotype_id"].min() == 0) & (run["phenotype_id"].max() == run.sizes["phenotype"] - 1)
    ),
}


def recompute(
    archive: xarray.DataTree, samples: int, rng: np.random.Generator, supplied: Supplied
) -> Iterator[Outcome]:
    """Individuals from anywhere in the run, and one training of each assay."""
    run, settings = archive.to_dataset(), archive.attrs["settings"]
    if settings["images"] and not supplied.images:
        raise CannotRecompute(f"it learnt the images of {settings['images']!r}. Give that file with --images")
    protocol, images = recorded_images(archive.attrs, supplied.images)
    if not find_spec(protocol.backend):
        raise CannotRecompute(f"it was trained with {protocol.backend}, which is not installed")
    ribosome = serann.Ribosome(archive["ribosome"].to_dataset().file.values.tobytes())
    developer, seed = serann.Developer(ribosome, protocol, images), partial(seed_of, settings["seed"], DEVELOPMENT)
    trainings, replayed = Trainings.at_start_of(archive), 0
    for place in np.sort(rng.choice(run.viable.size, min(samples, run.viable.size), replace=False)).tolist():
        generation, index = divmod(place, run.sizes["individual"])
        if generation >= replayed:
            own = run.drop_dims("phenotype").isel(generation=generation).compute()
            trainings.skip(generation - replayed, genotypes_between(archive, replayed, generation))
            (assigned, trained), replayed = trainings.assign(own.genotype.values), generation + 1
        stored = own.isel(individual=index)
        (source,) = ribosome.decode([stored.genotype.values])
        (adult,) = developer.develop([serann.Individual(source, stored.genotype.values, seed(*assigned[index]))])
        first = int(own.n_offspring[:index].sum())
        children = own.next_genotype.values[first : first + int(stored.n_offspring)]
        pool = set(map(bytes, adult.pool.genotypes())) if adult.pool else set()
        found: dict[str, Any] = {name: getattr(adult, name) for name in TRAITS} | {
            "offspring": set(map(bytes, children)) <= pool
        }
        found["source"] = source == run.source[int(stored.phenotype_id)].values.item()
        found["trained"] = trained[index]
        expected = {name: stored[name].values for name in TRAITS} | {"offspring": True, "source": True}
        expected["trained"] = bool(stored.get("trained", True))
        yield compare(f"individual {generation}:{index}", expected, found, _MARGINS | {"source": 0, "trained": 0})

    for name, assay in assays(archive).items():
        row, training = (int(rng.integers(assay.sizes[dimension])) for dimension in ("assayed", "training"))
        stored = assay.isel(assayed=[row], training=training).compute()
        (source,) = ribosome.decode(stored.genotype.values)
        assayer = Assayer(ribosome.file, one_at_a_time(protocol), images, archive.attrs["assays"][name]["offspring"])
        own_seed = training_seed(settings["seed"], source, training)
        found = assayer(serann.Individual(source, stored.genotype.values, own_seed))
        expected = {key: stored[key].values for key in found if key != "site_rate"}
        yield compare(f"{name}, genotype {row}, training {training}", expected, found, _MARGINS)
