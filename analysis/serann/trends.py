"""The population through time, from what the run recorded. Every result is lazy."""

from collections.abc import Sequence

import numpy as np
import xarray

from ..tally import ratio


def adaptation(study: xarray.Dataset) -> xarray.Dataset:
    """Means by generation (Fig 2). `fitness` and `viable` are over everyone, and the traits over the living.

    `mutation_rate` is over all potential offspring. `dispersion` is the variance over the mean of the mutations
    that the generation was born with, which is 1 if they are Poisson. One mutator's offspring can make it ten times
    that, so summarise it by its median. `distance` is from the ancestor, in sites, or from the founders' consensus
    if they differ. Every individual counts, whether or not it shared its training.
    """
    living = study.viable
    traits = ("fertility", "survival_rate", "mutation_rate", "loss_weight", "n_parameters")
    means = {name: ratio(study[name].where(living).sum("individual"), living.sum("individual")) for name in traits}
    born, size = study.n_mutations.astype(np.float64), study.sizes["individual"]
    return xarray.Dataset(
        means
        | {
            "fitness": study.fitness.mean("individual"),
            "viable": living.mean("individual"),
            "dispersion": ratio(born.var("individual") * size / max(1, size - 1), born.mean("individual")),
            "distance": allele_frequencies(study).frequency.sum("site"),
        },
        attrs={"basis": "the run"},
    )


def allele_frequencies(study: xarray.Dataset) -> xarray.Dataset:
    """The `frequency(generation, site)` of the allele that the ancestor lacks (Fig 3)."""
    ones = study.genotype.reduce(np.sum, "individual", dtype=np.int32)
    size = study.sizes["individual"]
    frequency = ones.where(study.ancestral == 0, size - ones) / size
    return xarray.Dataset({"frequency": frequency}, attrs={"basis": "the run"})


def genotype_frequencies(study: xarray.Dataset, variants: Sequence[int] | np.ndarray | None = None) -> xarray.Dataset:
    """The `frequency(generation, variant)` of some genotypes; by default the ten that became commonest (Fig 4)."""
    chosen = np.argsort(-study.peak_frequency.values, kind="stable")[:10] if variants is None else np.asarray(variants)
    ids = xarray.DataArray(chosen, {"variant": chosen})
    return xarray.Dataset({"frequency": (study.genotype_id == ids).mean("individual")}, attrs={"basis": "the run"})


def diversity(study: xarray.Dataset) -> xarray.Dataset:
    """By generation, the `genotype_richness` and `phenotype_richness`, which count distinct ones.

    `genotype_diversity` and `phenotype_diversity` are the shares of pairs of individuals that differ, and
    `site_diversity` is the mean number of sites at which a pair differs.
    """
    frequency, size = allele_frequencies(study).frequency, study.sizes["individual"]
    result = {"site_diversity": (2 * frequency * (1 - frequency)).sum("site") * size / max(1, size - 1)}
    for kind in ("genotype", "phenotype"):
        result[f"{kind}_richness"], result[f"{kind}_diversity"] = xarray.apply_ufunc(
            _variety,
            study[f"{kind}_id"],
            input_core_dims=[["individual"]],
            output_core_dims=[[], []],
            dask="parallelized",
            output_dtypes=[np.int64, np.float64],
        )
    return xarray.Dataset(result, attrs={"basis": "the run"})


def _variety(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    places = np.arange(ids.shape[-1])
    new = np.diff(np.sort(ids), prepend=-1) != 0
    # In sorted order, each individual is alike with all since the start of its kind.
    alike = (places - np.maximum.accumulate(places * new, axis=-1)).sum(axis=-1)
    return new.sum(axis=-1), (places.sum() - alike) / max(1, places.sum())
