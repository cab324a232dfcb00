"""The Dataset that the analyses take: a run, a catalogue of its genotypes, and what is known of each."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import dask
import dask.array
import numpy as np
import xarray

from ...archive.schema import ArchiveError

EACH = ("generation", "individual")
TRAITS = ("fertility", "survival_rate", "mutation_rate", "log_mutation_rate", "fitness")


def study(archive: xarray.DataTree) -> xarray.Dataset:
    """The run's own lazy variables, and these, from one pass over its genotypes:

    - `genotype_id` and `fitness` for each individual. Fitness is fertility x survival rate (Eq 3); 0 for the dead.
    - `trained` for each individual, which is all True for an archive that lacks it.
    - Along `variant`, the distinct genotypes in order of appearance: `variant_genotype`, `variant_phenotype`,
      `first_generation`, `n_individuals`, `peak_frequency`, and the `mean_` and `sd_` of each trait over
      `n_trainings`, of which `n_assay_trainings` are an assay's. Rates are over the `n_viable` of them. A training
      counts once, however many individuals shared it.
    - `ancestral(site)`, the founders' commoner allele.
    """
    if (system := archive.attrs["system"]) != "serann":
        raise ArchiveError(f"these analyses are of serann, but the archive is of {system}")
    run = with_trained(archive.to_dataset().drop_vars("next_genotype"))
    if not run.sizes["generation"]:
        raise ArchiveError("the run has no generation yet")
    run = run.assign(_traits(run))
    names = ("genotype", "phenotype_id", "trained", "viable", *TRAITS)
    columns = [run[name].data.to_delayed().ravel() for name in names]
    blocks = dask.compute(*(dask.delayed(_block)(*block) for block in zip(*columns, strict=True)))

    keys, first, inverse = _distinct(np.concatenate([block["key"] for block in blocks]))
    renumbering = np.split(inverse, np.cumsum([len(block["key"]) for block in blocks])[:-1])
    ids = np.concatenate([new[block.pop("id")] for new, block in zip(renumbering, blocks, strict=True)])
    sums, peak = np.zeros((len(keys), 2 + 2 * len(TRAITS))), np.zeros(len(keys))
    individuals = np.zeros(len(keys), np.int64)
    starts, births = np.cumsum([0, *run.viable.chunks[0]]), []
    for new, block, start in zip(renumbering, blocks, starts, strict=False):
        sums[new] += block["sums"]
        individuals[new] += block["individuals"]
        peak[new] = np.maximum(peak[new], block["peak"])
        births.append(start + block["first"])
    bits = np.unpackbits(keys.view(np.uint8).reshape(len(keys), -1), axis=1, count=run.sizes["site"])
    catalogue = {
        "variant_phenotype": np.concatenate([block["phenotype"] for block in blocks])[first],
        "first_generation": np.concatenate(births)[first],
        "n_individuals": individuals,
        "peak_frequency": peak,
    }
    catalogue |= _assayed(assays(archive).values(), keys, sums)
    result = run.assign({name: ("variant", values) for name, values in (catalogue | _moments(sums)).items()})
    result["variant_genotype"] = ("variant", "site"), bits
    result["genotype_id"] = EACH, dask.array.from_array(ids, run.viable.chunks)
    result["ancestral"] = "site", (bits[ids[0]].mean(axis=0) > 0.5).astype(np.uint8)
    result["ribosome"] = archive["ribosome/file"].variable
    return result


def with_trained(run: xarray.Dataset) -> xarray.Dataset:
    """Return the run with its variable `trained`. An archive that lacks it comes from a run that trained everyone."""
    return run if "trained" in run else run.assign(trained=xarray.ones_like(run.viable).drop_attrs())


def fitness_of(data: xarray.Dataset) -> xarray.DataArray:
    """Return fertility x survival rate (Eq 3) for a run or an assay. It is 0 for the dead."""
    return (data.fertility * data.survival_rate).fillna(0)


def assays(archive: xarray.DataTree) -> dict[str, xarray.Dataset]:
    """Those that hold any genotype, by the name of their group."""
    groups = {name: archive.children[name].to_dataset(inherit=False) for name in archive.attrs.get("assays", {})}
    return {name: group for name, group in groups.items() if group.sizes["assayed"]}


def basis(study: xarray.Dataset) -> str:
    """Say what the genotypes' means rest on."""
    in_run = int((study.n_trainings - study.n_assay_trainings).sum())
    run = f"the run's {in_run:,} trainings" if in_run < study.n_individuals.sum() else "the run"
    count = int((study.n_assay_trainings > 0).sum())
    return f"{run} and an assay of {count:,} of its genotypes" if count else run


def per_individual(study: xarray.Dataset, table: xarray.DataArray, ids: xarray.DataArray | None = None) -> Any:
    """A table along `variant`, looked up lazily for each individual, or for `ids`."""
    ids = study.genotype_id if ids is None else ids
    return xarray.apply_ufunc(
        lambda ids, values: values[ids],
        ids,
        table.chunk(-1),
        input_core_dims=[[], ["variant"]],
        dask="parallelized",
        output_dtypes=[table.dtype],
    )


def earlier(values: xarray.DataArray) -> xarray.DataArray:
    """Each generation's values from the one before. Those of the founders mean nothing."""
    return values.shift(generation=1, fill_value=0) if values.sizes["generation"] > 1 else values


def parents_id(study: xarray.Dataset) -> xarray.DataArray:
    """The `genotype_id` of each individual's parent. A founder's is its own."""
    found = xarray.apply_ufunc(
        partial(np.take_along_axis, axis=-1),
        earlier(study.genotype_id),
        study.parent,
        input_core_dims=[["individual"]] * 2,
        output_core_dims=[["individual"]],
        dask="parallelized",
        output_dtypes=[study.genotype_id.dtype],
    )
    return found.where(study.parent >= 0, study.genotype_id)


def pack(genotypes: np.ndarray) -> np.ndarray:
    """One value for each (..., site) genotype, which can be sorted."""
    packed = np.ascontiguousarray(np.packbits(genotypes, axis=-1))
    return packed.view(f"V{packed.shape[-1]}")[..., 0]


def _traits(data: xarray.Dataset) -> dict[str, Any]:
    # Most trainings copy almost perfectly and a few badly, so rates are compared by their logarithms.
    return {
        "fitness": fitness_of(data),
        "log_mutation_rate": np.log(data.mutation_rate + 0.01),
    }


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `np.unique` with its index and inverse, but in order of appearance."""
    distinct, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return distinct[order], first[order], np.argsort(order).astype(np.int32)[inverse]


def _block(
    genotype: np.ndarray, phenotype: np.ndarray, trained: np.ndarray, viable: np.ndarray, *traits: np.ndarray
) -> dict[str, Any]:
    """Catalogue the genotypes of one chunk of generations."""
    keys, first, ids = _distinct(pack(genotype).ravel())
    generations, size = viable.shape
    cells, counts = np.unique(ids.astype(np.int64) * generations + np.arange(len(ids)) // size, return_counts=True)
    peak = np.zeros(len(keys))
    np.maximum.at(peak, cells // generations, counts / size)
    return {
        "key": keys,
        "id": ids.reshape(viable.shape),
        "first": first // size,
        "phenotype": phenotype.ravel()[first],
        "peak": peak,
        "individuals": np.bincount(ids),
        "sums": _sums(ids[trained.ravel()], len(keys), viable[trained], (trait[trained] for trait in traits)),
    }


def _sums(ids: np.ndarray, count: int, viable: np.ndarray, traits: Iterable[np.ndarray]) -> np.ndarray:
    """For each genotype: trainings, viable ones, and each trait's sum and sum of squares."""
    columns = [np.ones(viable.shape), viable, *(np.nan_to_num(trait) ** power for trait in traits for power in (1, 2))]
    return np.column_stack([np.bincount(ids, column.ravel(), count) for column in columns])


def _assayed(groups: Iterable[xarray.Dataset], keys: np.ndarray, sums: np.ndarray) -> dict[str, np.ndarray]:
    """Adds the assays' trainings to `sums`. A genotype that is in several counts once, where it has most trainings."""
    order, fitness, twin = np.argsort(keys), np.full(len(keys), np.nan), np.full(len(keys), np.nan)
    trainings = np.zeros(len(keys), np.int64)
    for assay in sorted(groups, key=lambda assay: -assay.sizes["training"]):
        assay = assay.assign(_traits(assay))
        own = pack(assay.genotype.values)
        ids = order[np.minimum(np.searchsorted(keys[order], own), len(keys) - 1)]
        new = np.flatnonzero((keys[ids] == own) & np.isnan(fitness[ids]))
        part, count = assay[["viable", *TRAITS]].isel(assayed=new).compute(), assay.sizes["training"]
        sums += _sums(ids[new].repeat(count), len(keys), part.viable.values, (part[name].values for name in TRAITS))
        fitness[ids[new]], twin[ids[new]] = part.fitness.mean("training"), fitness_of_a_clone(part.fitness.values)
        trainings[ids[new]] = count
    return {"assay_fitness": fitness, "assay_clone_fitness": twin, "n_assay_trainings": trainings}


def fitness_of_a_clone(fitness: np.ndarray) -> np.ndarray:
    """For (..., training) fitness, a value that differs from the mean as a second assay of the genotype would.

    The difference is that between the two halves of the trainings, scaled to the variance for whole assays.
    """
    count, mean = fitness.shape[-1], fitness.mean(axis=-1)
    if count < 2:
        return mean * np.nan
    half = count // 2
    difference = fitness[..., :half].mean(axis=-1) - fitness[..., half:].mean(axis=-1)
    return np.clip(mean + difference * np.sqrt(2 * half * (count - half)) / count, 0, 1)


def _moments(sums: np.ndarray) -> dict[str, np.ndarray]:
    moments = {"n_trainings": sums[:, 0].astype(np.int64), "n_viable": sums[:, 1].astype(np.int64)}
    for name, total, squares in zip(TRAITS, sums[:, 2::2].T, sums[:, 3::2].T, strict=True):
        count = sums[:, int(name.endswith("_rate"))]
        with np.errstate(divide="ignore", invalid="ignore"):
            moments[f"mean_{name}"] = total / count
            moments[f"sd_{name}"] = np.sqrt(
                np.maximum(squares - total**2 / count, 0) / np.where(count > 1, count - 1, np.nan)
            )
    return moments
