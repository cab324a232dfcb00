"""Statistics over the catalogue of genotypes, which is small enough to be in memory."""

from dataclasses import astuple

import numpy as np
import scipy
import xarray

from .catalogue import basis, parents_id
from .uncertainty import over_groups, pearson

# The false discovery rate at which many tests are judged together.
FDR = 0.05


def phenotypic_variation(study: xarray.Dataset, trainings: int = 5) -> xarray.Dataset:
    """The spread between trainings of each `variant` that has so many viable ones, beside its mean fitness."""
    chosen = np.flatnonzero(study.n_viable >= max(2, trainings))
    names = ["sd_fertility", "sd_survival_rate", "sd_mutation_rate", "mean_fitness", "n_trainings"]
    result = study[names].isel(variant=chosen).assign_coords(variant=chosen)
    return result.drop_attrs().assign_attrs(basis=basis(study))


def variation_against_fitness(
    study: xarray.Dataset, trainings: int = 5, permutations: int = 9999, seed: int = 0
) -> xarray.Dataset:
    """Test whether fitter genotypes vary more between trainings, for the `trait`s fertility and survival_rate.

    `r` is Pearson's correlation of a genotype's SD with its mean fitness, over those of `phenotypic_variation`, and
    `p` is that of a two-sided permutation test, as in the paper. Genotypes with one source are alike, which the test
    ignores, so `low` and `high` bound r at 95% by resampling whole sources.
    """
    spread, traits = phenotypic_variation(study, trainings), ["fertility", "survival_rate"]
    fitness, sources = spread.mean_fitness.values, study.variant_phenotype.values[spread.variant.values]
    deviations = np.array([spread[f"sd_{trait}"].values for trait in traits])
    estimates = [over_groups(pearson, sources, own, fitness, seed=seed) for own in deviations]
    r, low, high = np.transpose([astuple(estimate) for estimate in estimates])

    p = np.full(len(traits), np.nan)
    if np.isfinite(r).any():
        # Shuffling leaves both spreads as they are, so covariances rank as the correlations would.
        centred, rng = fitness - fitness.mean(), np.random.default_rng(seed)
        shuffled = np.array([deviations @ rng.permutation(centred) for _ in range(permutations)])
        as_extreme = (np.abs(shuffled) >= np.abs(deviations @ centred) * (1 - 1e-9)).sum(axis=0)
        p = np.where(np.isfinite(r), (1 + as_extreme) / (1 + permutations), np.nan)
    values = {name: ("trait", each) for name, each in {"r": r, "low": low, "high": high, "p": p}.items()}
    return xarray.Dataset(values, {"trait": traits}, {"basis": basis(study), "n_genotypes": len(fitness)})


def mutators(study: xarray.Dataset, trainings: int = 5) -> xarray.Dataset:
    """Each `step` from a `parent` genotype to a `mutant`, where both have so many viable trainings.

    `fold` is the ratio of the geometric means of their mutation rates, each raised by 0.01, and `q` is that of a
    t-test on it. The `kind` is mutator or anti-mutator where q < 0.05.
    """
    parents, ids = (each.values.ravel() for each in (parents_id(study).compute(), study.genotype_id.compute()))
    known = study.n_viable.values >= max(2, trainings)
    chosen = (parents != ids) & known[parents] & known[ids]
    codes, times = np.unique(parents[chosen].astype(np.int64) * len(known) + ids[chosen], return_counts=True)
    parent, mutant = np.divmod(codes, len(known))

    def ends(name: str) -> tuple[np.ndarray, np.ndarray]:
        return study[name].values[parent], study[name].values[mutant]

    (mean0, mean1), (sd0, sd1), (n0, n1) = map(ends, ("mean_log_mutation_rate", "sd_log_mutation_rate", "n_viable"))
    # Rates that never vary would turn a rounding error into a discovery.
    q = false_discovery_rates(scipy.stats.ttest_ind_from_stats(mean1, sd1 + 1e-6, n1, mean0, sd0 + 1e-6, n0).pvalue)
    values = {
        "parent": parent,
        "mutant": mutant,
        "n_births": times,
        "fold": np.exp(mean1 - mean0),
        "q": q,
        "kind": np.where(q < FDR, np.where(mean1 > mean0, "mutator", "anti-mutator"), "neither"),
        "fertility_change": -np.subtract(*ends("mean_fertility")),
        "synonymous": np.equal(*ends("variant_phenotype")),
    }
    return xarray.Dataset({name: ("step", each) for name, each in values.items()}, attrs={"basis": basis(study)})


def false_discovery_rates(p: np.ndarray) -> np.ndarray:
    """Return Benjamini and Hochberg's q for each P value. A NaN is no test, and stays NaN."""
    q, tested = np.full(p.shape, np.nan), ~np.isnan(p)
    if tested.any():
        q[tested] = scipy.stats.false_discovery_control(p[tested])
    return q
