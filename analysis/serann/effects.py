"""What mutations do to fitness. Each measure comes with the same one between clones, which is training noise."""

from dataclasses import astuple
from functools import partial

import dask.array
import numpy as np
import xarray

from ..tally import ratio, tally
from .catalogue import EACH, parents_id, per_individual
from .uncertainty import proportion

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

    Where clones share trainings, only those with a training of their own are controls, since the others' fitness is
    a copy of one that is already counted. Every mutant birth counts, as Eq 5 weighs a mutant by how often it arose.
    """
    parent = parents_id(study)
    mutant, clone = study.n_mutations > 0, (study.n_mutations == 0) & (study.parent >= 0) & study.trained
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
    starts = _window_starts(generations, windows)
    windows = len(starts)
    window = (study.generation - 1) * windows // max(1, generations - 1) + xarray.zeros_like(study.parent)
    effect = ratio(pairs.after, pairs.before)
    effect = effect.where(study.n_mutations <= 1) if single else effect
    bins = _bins(effect)
    ones = _flat(xarray.ones_like(study.fitness))
    counts = [tally(ones, {"window": (_flat(window), windows), "ratio": (_flat(own), len(RATIOS))}) for own in bins]
    count = xarray.concat(counts, pairs.kind).assign_coords(ratio=RATIOS, window=starts)
    return xarray.Dataset({"count": count, "share": classes(count)}, attrs=pairs.attrs)


def mutant_births(study: xarray.Dataset) -> xarray.Dataset:
    """List each mutant `birth`, in memory: its `generation`, `parent` and `mutant` genotypes, and `n_mutations`.

    Its `effect` is its fitness over its parent's, as `births` measures them, or NaN if that is not known.
    """
    pairs = births(study).sel(kind="mutant")
    columns = {
        "generation": study.generation + xarray.zeros_like(study.parent),
        "parent": pairs.parent_id,
        "mutant": study.genotype_id,
        "n_mutations": study.n_mutations,
        "effect": ratio(pairs.after, pairs.before),
    }
    is_mutant = _flat(study.n_mutations).data > 0
    picked = [_flat(column).data[is_mutant] for column in columns.values()]
    values = {name: ("birth", each) for name, each in zip(columns, dask.compute(*picked), strict=True)}
    return xarray.Dataset(values, attrs=pairs.attrs | {"n_generations": study.sizes["generation"]})


def effect_shares(mutants: xarray.Dataset, windows: int = 6) -> xarray.Dataset:
    """Give the classes of `fitness_effects` their counts and 95% intervals, from the table of `mutant_births`.

    `count`, `share`, `low` and `high` lie along `mutations` ("any" or "one"), `window` and `effect`. Each window has
    `n_births`, with `mean_mutations` each. More mutations kill more often, so as the mutation rate falls, fewer mutant
    births are lethal even if no mutation has become milder. Only births with one mutation can show that.

    The intervals allow for births that share a genotype, or a parent's genotype.
    """
    starts = _window_starts(mutants.n_generations, windows)
    window = np.searchsorted(starts, mutants.generation.values, side="right") - 1
    bins, mutations = _bins(mutants.effect).values, mutants.n_mutations.values
    count = np.zeros((2, len(starts), len(CLASSES)), int)
    estimates, mean_mutations = np.zeros((*count.shape, 3)), np.full(count.shape[:2], np.nan)
    for row, wanted in enumerate([bins >= 0, (bins >= 0) & (mutations == 1)]):
        for column in range(len(starts)):
            chosen = np.flatnonzero(wanted & (window == column))
            genotypes = mutants.mutant.values[chosen], mutants.parent.values[chosen]
            mean_mutations[row, column] = mutations[chosen].mean() if len(chosen) else np.nan
            for layer, (least, limit) in enumerate(CLASSES.values()):
                hits = (bins[chosen] >= least) & (bins[chosen] < limit)
                count[row, column, layer] = hits.sum()
                estimates[row, column, layer] = astuple(proportion(hits, *genotypes))
    coordinates = {"mutations": ["any", "one"], "window": starts, "effect": list(CLASSES)}
    tables = {"count": count, "share": estimates[..., 0], "low": estimates[..., 1], "high": estimates[..., 2]}
    result = xarray.Dataset({name: (list(coordinates), each) for name, each in tables.items()}, coordinates)
    result["n_births"] = result["count"].sum("effect")
    result["mean_mutations"] = ("mutations", "window"), mean_mutations
    return result.assign_attrs(basis=mutants.basis)


def _window_starts(generations: int, windows: int) -> np.ndarray:
    """Return the first generation of each of so many equal windows, which leave out the founders."""
    windows = max(1, min(windows, generations - 1))
    return 1 + -(-np.arange(windows) * (generations - 1) // windows)


def _bins(effect: xarray.DataArray) -> xarray.DataArray:
    """Return each effect's index in `RATIOS`, or -1 for NaN. Only an effect of exactly 0 is lethal."""
    return (effect * 50).round().clip(1, len(RATIOS) - 1).where(effect != 0, 0).fillna(-1)


def classes(count: xarray.DataArray) -> xarray.DataArray:
    """Turn a histogram along `ratio` into the share of each class of `effect`."""
    parts = [count.isel(ratio=slice(*ends)).sum("ratio") for ends in CLASSES.values()]
    names = xarray.DataArray(list(CLASSES), dims="effect", name="effect")
    return ratio(xarray.concat(parts, names), count.sum("ratio")).transpose(..., "effect")


def site_mutation_rates(study: xarray.Dataset) -> xarray.Dataset:
    """Count, by site and lazily, the mutations `forward` from the ancestor's allele and `back` to it.

    `rate` is that of both in a birth, and `count(generation, site)` says when they happened.
    """
    mutant_alleles = dask.array.from_array((study.variant_genotype != study.ancestral).values, -1)
    counts = dask.array.blockwise(
        _changes,
        "gds",
        *(study.genotype_id.data, "gi", parents_id(study).data, "gi", mutant_alleles, "vs"),
        new_axes={"d": 2},
        concatenate=True,
        meta=np.zeros((0, 0, 0), np.int64),
    )
    born = max(1, (study.sizes["generation"] - 1) * study.sizes["individual"])
    forward, back = counts.sum(axis=0)
    values = {"forward": forward, "back": back, "rate": (forward + back) / born}
    result = xarray.Dataset({name: ("site", each) for name, each in values.items()}, attrs={"basis": "the run"})
    return result.assign(count=(("generation", "site"), counts.sum(axis=1)))


def _changes(ids: np.ndarray, parents: np.ndarray, alleles: np.ndarray) -> np.ndarray:
    """Count the forward and back mutations at each site, in each of a chunk's generations."""
    counts = np.zeros((len(ids), 2, alleles.shape[1]), np.int64)
    for generation, mutated in enumerate(ids != parents):
        after, before = alleles[ids[generation, mutated]], alleles[parents[generation, mutated]]
        counts[generation] = (after & ~before).sum(axis=0), (before & ~after).sum(axis=0)
    return counts


def _flat(values: xarray.DataArray) -> xarray.DataArray:
    return xarray.DataArray(values.transpose(*EACH).data.ravel())
