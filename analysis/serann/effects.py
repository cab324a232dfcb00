"""What mutations do to fitness. Each measure comes with the same one between clones, which is training noise."""

from functools import partial

import dask.array
import numpy as np
import xarray

from ..tally import ratio, tally
from .catalogue import EACH, parents_id, per_individual

# Ratios of fitness: 0, then steps of 0.02 centred on 1, the last of which takes all that are larger.
RATIOS = np.arange(66) / 50
CLASSES = {"lethal": (0, 1), "deleterious": (1, 45), "nearly neutral": (45, 53), "beneficial": (53, len(RATIOS))}
# An assay is used once it has measured both ends of this share of the mutant births.
_COVERAGE = 0.9


def births(study: xarray.Dataset) -> xarray.Dataset:
    """For each individual, lazily: its `parent_id`, and along `kind` (mutant, clone) the fitness `before` and `after`.

    From the run, `after` is the individual's own fitness, and `before` the mean of its parent's genotype, leaving a
    clone itself out. The parent's own fitness would not do: mutants come mostly from trainings that went badly.
    From an assay, both are genotypes' means, and each mutant birth is paired with a second assay of the parent.
    They are NaN for individuals of the other kind.
    """
    parent = parents_id(study)
    mutant, clone = study.n_mutations > 0, (study.n_mutations == 0) & (study.parent >= 0)
    of_parent = partial(per_individual, study, ids=parent)
    before, after = of_parent(study.assay_fitness), per_individual(study, study.assay_fitness)
    twin = of_parent(study.assay_clone_fitness)
    covered = mutant & (after + twin).notnull()
    if study.assay_clone_fitness.notnull().any() and covered.sum() >= _COVERAGE * mutant.sum().clip(1):
        basis, pairs = "the assay", [(before, after, covered), (before, twin, covered)]
    else:
        mean, count, own = of_parent(study.mean_fitness), of_parent(study.n_trainings), study.fitness
        basis, pairs = "the run", [(mean, own, mutant), (ratio(mean * count - own, count - 1), own, clone)]
    kinds = xarray.DataArray(["mutant", "clone"], dims="kind", name="kind")
    values = xarray.concat(
        [xarray.Dataset({"before": b.where(is_kind), "after": a.where(is_kind)}) for b, a, is_kind in pairs], kinds
    )
    return values.assign(parent_id=parent).assign_attrs(basis=basis)


def robustness(study: xarray.Dataset) -> xarray.Dataset:
    """Eq 5, lazily: one less the mean change in fitness from a genotype to the mutants that it gave in the whole run.

    `by_variant(kind, variant)` has it for each genotype, and `robustness(kind, generation)` is its mean over the
    individuals whose genotypes ever gave a mutant. The kind `clone` is the same for their unmutated offspring.
    """
    pairs = births(study)
    change, parents = abs(pairs.after - pairs.before), {"variant": (_flat(pairs.parent_id), study.sizes["variant"])}
    tables = [1 - ratio(tally(_flat(own.fillna(0)), parents), tally(_flat(own.notnull()), parents)) for own in change]
    tables[1] = tables[1].where(tables[0].notnull())
    known = [per_individual(study, table) for table in tables]
    means = [ratio(each.sum("individual"), each.count("individual")) for each in known]
    result = {"by_variant": xarray.concat(tables, pairs.kind), "robustness": xarray.concat(means, pairs.kind)}
    return xarray.Dataset(result, attrs=pairs.attrs)


def fitness_effects(study: xarray.Dataset, windows: int = 6, single: bool = False) -> xarray.Dataset:
    """The distribution of offspring's fitness over their parents' (Fig 6), lazily, in equal windows of generations.

    `count(kind, window, ratio)` is a histogram, and `share(kind, window, effect)` sums it into classes: lethal is 0,
    and nearly neutral from 0.89 to 1.05. `single` leaves out births with several mutations.
    """
    pairs, generations = births(study), study.sizes["generation"]
    windows = max(1, min(windows, generations - 1))
    window = (study.generation - 1) * windows // max(1, generations - 1) + xarray.zeros_like(study.parent)
    effect = ratio(pairs.after, pairs.before)
    effect = effect.where(study.n_mutations <= 1) if single else effect
    bins = (effect * 50).round().clip(1, len(RATIOS) - 1).where(effect != 0, 0).fillna(-1)
    ones = _flat(xarray.ones_like(study.fitness))
    counts = [tally(ones, {"window": (_flat(window), windows), "ratio": (_flat(own), len(RATIOS))}) for own in bins]
    starts = 1 + -(-np.arange(windows) * (generations - 1) // windows)
    count = xarray.concat(counts, pairs.kind).assign_coords(ratio=RATIOS, window=starts)
    return xarray.Dataset({"count": count, "share": classes(count)}, attrs=pairs.attrs)


def classes(count: xarray.DataArray) -> xarray.DataArray:
    parts = [count.isel(ratio=slice(*ends)).sum("ratio") for ends in CLASSES.values()]
    names = xarray.DataArray(list(CLASSES), dims="effect", name="effect")
    return ratio(xarray.concat(parts, names), count.sum("ratio")).transpose(..., "effect")


def site_mutation_rates(study: xarray.Dataset) -> xarray.Dataset:
    """By site, lazily: mutations `forward` from the ancestor's allele and `back` to it, and their `rate` a birth."""
    mutant_alleles = dask.array.from_array((study.variant_genotype != study.ancestral).values, -1)
    counts = dask.array.blockwise(
        _changes,
        "gds",
        *(study.genotype_id.data, "gi", parents_id(study).data, "gi", mutant_alleles, "vs"),
        new_axes={"d": 2},
        adjust_chunks={"g": 1},
        concatenate=True,
        meta=np.zeros((0, 0, 0), np.int64),
    ).sum(axis=0)
    born = max(1, (study.sizes["generation"] - 1) * study.sizes["individual"])
    values = {"forward": counts[0], "back": counts[1], "rate": counts.sum(axis=0) / born}
    return xarray.Dataset({name: ("site", each) for name, each in values.items()}, attrs={"basis": "the run"})


def _changes(ids: np.ndarray, parents: np.ndarray, alleles: np.ndarray) -> np.ndarray:
    after, before = alleles[ids[ids != parents]], alleles[parents[ids != parents]]
    return np.array([[(after & ~before).sum(axis=0), (before & ~after).sum(axis=0)]])


def _flat(values: xarray.DataArray) -> xarray.DataArray:
    return xarray.DataArray(values.transpose(*EACH).data.ravel())
