"""Statistics over the catalogue of genotypes, which is small enough to be in memory."""

import numpy as np
import scipy
import xarray

from .catalogue import basis, parents_id

_BLOCK = 20_000


def epistasis(study: xarray.Dataset, viable_only: bool = False) -> xarray.Dataset:
    """Eq 4 for each pair (`site`, `other_site`), by least squares of fertility over distinct genotypes.

    It gives the interaction's `coefficient` with mutant alleles coded 1, the likelihood-ratio `statistic`, its `p`,
    and Benjamini-Hochberg's `q`. All are NaN for a pair that lacks one of its four combinations.
    """
    used = (study.n_viable > 0).values | (not viable_only)
    alleles, fertility = (study.variant_genotype != study.ancestral).values[used], study.mean_fertility.values[used]
    fertility = fertility - fertility.sum() / max(1, len(fertility))
    both = np.zeros((2, alleles.shape[1], alleles.shape[1]))
    for start in range(0, len(alleles), _BLOCK):
        block = alleles[start : start + _BLOCK].astype(np.float64)
        both += block.T @ block, block.T @ (block * fertility[start : start + _BLOCK, None])
    # The full model fits each combination's mean, so it follows from their counts and sums.
    first = both.diagonal(axis1=1, axis2=2)[:, :, None] - both
    second = first.swapaxes(1, 2)
    neither = np.array([len(fertility), fertility.sum()])[:, None, None] - both - first - second
    counts, sums = np.stack([both, neither, first, second], axis=1)
    counts[:, (counts == 0).any(axis=0)] = np.nan
    coefficient = np.tensordot([1, 1, -1, -1], sums / counts, 1)
    residual = (fertility**2).sum() - (sums**2 / counts).sum(axis=0)
    residual[residual <= 1e-12 * (fertility**2).sum()] = np.nan
    statistic = len(fertility) * np.log1p(coefficient**2 / (1 / counts).sum(axis=0) / residual)
    p = scipy.stats.chi2.sf(statistic, 1)
    q = _adjusted(np.where(np.tri(len(p), k=-1, dtype=bool), p, np.nan))
    values = {"coefficient": coefficient, "statistic": statistic, "p": p, "q": np.fmax(q, q.T)}
    attributes = {"basis": basis(study), "n_genotypes": len(fertility)}
    return xarray.Dataset({name: (("site", "other_site"), each) for name, each in values.items()}, attrs=attributes)


def phenotypic_variation(study: xarray.Dataset, trainings: int = 5) -> xarray.Dataset:
    """The spread between trainings of each `variant` that has so many viable ones, beside its mean fitness."""
    chosen = np.flatnonzero(study.n_viable >= max(2, trainings))
    names = ["sd_fertility", "sd_survival_rate", "sd_mutation_rate", "mean_fitness", "n_trainings"]
    result = study[names].isel(variant=chosen).assign_coords(variant=chosen)
    return result.drop_attrs().assign_attrs(basis=basis(study))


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
    q = _adjusted(scipy.stats.ttest_ind_from_stats(mean1, sd1 + 1e-6, n1, mean0, sd0 + 1e-6, n0).pvalue)
    values = {
        "parent": parent,
        "mutant": mutant,
        "n_births": times,
        "fold": np.exp(mean1 - mean0),
        "q": q,
        "kind": np.where(q < 0.05, np.where(mean1 > mean0, "mutator", "anti-mutator"), "neither"),
        "fertility_change": -np.subtract(*ends("mean_fertility")),
        "synonymous": np.equal(*ends("variant_phenotype")),
    }
    return xarray.Dataset({name: ("step", each) for name, each in values.items()}, attrs={"basis": basis(study)})


def _adjusted(p: np.ndarray) -> np.ndarray:
    q, tested = np.full(p.shape, np.nan), ~np.isnan(p)
    if tested.any():
        q[tested] = scipy.stats.false_discovery_control(p[tested])
    return q
