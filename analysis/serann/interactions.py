"""Epistasis: how the effect of an allele at one site depends on that at another."""

from itertools import product

import numpy as np
import scipy
import xarray

from .catalogue import basis
from .genetics import FDR, false_discovery_rates

_BLOCK = 20_000
_TRAITS = ("fertility", "mutation_rate", "survival_rate", "fitness")


def epistasis(study: xarray.Dataset, viable_only: bool = False) -> xarray.Dataset:
    """Fit Eq 4 to each pair (`site`, `other_site`), by least squares of fertility over distinct genotypes.

    It gives the interaction's `coefficient` with mutant alleles coded 1, the likelihood-ratio `statistic`, its `p`,
    and Benjamini-Hochberg's `q`. All are NaN for a pair that lacks one of its four combinations. `n_tested` counts
    the other pairs, `n_significant` those with q < 0.05, and `positive` is the share with a positive coefficient.
    Judge those two against `shuffled_epistasis`.
    """
    alleles, fertility = _design(study, viable_only)
    counts = _by_combination(alleles, np.ones(len(fertility)))
    fit = _fit(counts, _by_combination(alleles, fertility), fertility)
    values = {name: (("site", "other_site"), each) for name, each in fit.items()}
    attributes = {"basis": basis(study), "n_genotypes": len(fertility)}
    return xarray.Dataset(values, attrs=attributes).assign(_totals(fit))


def shuffled_epistasis(
    study: xarray.Dataset, shuffles: int = 99, viable_only: bool = False, seed: int = 0
) -> xarray.Dataset:
    """Give the totals of `epistasis` for each `shuffle` of fertilities among the genotypes, where there is none.

    Even then `positive` is often far from a half, because pairs share genotypes and fertility is skewed.
    """
    alleles, fertility = _design(study, viable_only)
    counts, rng = _by_combination(alleles, np.ones(len(fertility))), np.random.default_rng(seed)
    totals = []
    for _ in range(shuffles):
        # Single precision halves the time, and is ample for the signs and counts that are kept.
        sums = _by_combination(alleles, rng.permutation(fertility).astype(np.float32))
        totals.append(_totals(_fit(counts, sums, fertility)))
    values = {name: ("shuffle", [each[name] for each in totals]) for name in ("positive", "n_significant")}
    return xarray.Dataset(values, attrs={"basis": basis(study)})


def _design(study: xarray.Dataset, viable_only: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the mutant alleles of the genotypes to fit, and their fertilities less the mean."""
    used = (study.n_viable > 0).values | (not viable_only)
    alleles, fertility = (study.variant_genotype != study.ancestral).values[used], study.mean_fertility.values[used]
    return alleles, fertility - fertility.sum() / max(1, len(fertility))


def _by_combination(alleles: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each pair of sites, sum the values of genotypes with both mutant alleles, neither, the first, the second."""
    both = np.zeros((alleles.shape[1], alleles.shape[1]))
    for start in range(0, len(alleles), _BLOCK):
        block = alleles[start : start + _BLOCK].astype(values.dtype)
        both += block.T @ (block * values[start : start + _BLOCK, None])
    first = both.diagonal()[:, None] - both
    return np.stack([both, values.sum() - both - first - first.T, first, first.T])


def _fit(counts: np.ndarray, sums: np.ndarray, fertility: np.ndarray) -> dict[str, np.ndarray]:
    """Test every pair. The full model fits each combination's mean, so it follows from their counts and sums."""
    counts = np.where((counts == 0).any(axis=0), np.nan, counts)
    coefficient = np.tensordot([1, 1, -1, -1], sums / counts, 1)
    residual = (fertility**2).sum() - (sums**2 / counts).sum(axis=0)
    residual[residual <= 1e-12 * (fertility**2).sum()] = np.nan
    statistic = len(fertility) * np.log1p(coefficient**2 / (1 / counts).sum(axis=0) / residual)
    # This is the tail of chi-squared with one degree of freedom, in a form that is quick to compute.
    p = scipy.special.erfc(np.sqrt(statistic / 2))
    q = false_discovery_rates(np.where(np.tri(len(p), k=-1, dtype=bool), p, np.nan))
    return {"coefficient": coefficient, "statistic": statistic, "p": p, "q": np.fmax(q, q.T)}


def _totals(fit: dict[str, np.ndarray]) -> dict[str, float]:
    tested = np.tril(np.isfinite(fit["p"]), -1)
    return {
        "n_tested": tested.sum(),
        "n_significant": (fit["q"][tested] < FDR).sum(),
        "positive": (fit["coefficient"][tested] > 0).mean() if tested.any() else np.nan,
    }


def two_sites(study: xarray.Dataset, first: int, second: int) -> xarray.Dataset:
    """Compare the four combinations of alleles at two sites, as the paper does for its sites 37 and 83.

    Each `combination`, such as "w37/m83" for wild type and mutant, has the mean over its distinct genotypes of
    `fertility`, `mutation_rate`, `survival_rate` and `fitness`. The rates are over those that lived. Each mean has a
    standard error between genotypes, such as `fitness_error`, and rests on `n_genotypes`, `n_trainings` and
    `n_individuals`. Genotypes differ at other sites too, so these are associations, not controlled effects.

    `effect(site, background)` is what a mutant allele does to fitness where the other site is wild type or mutant,
    and `p` is that of Welch's test. There is `sign_epistasis` if an allele's two effects have opposite signs, and
    P < 0.05 for both.
    """
    for site in (first, second):
        if not 0 <= site < study.sizes["site"]:
            raise ValueError(f"there is no site {site}: the sites are 0 to {study.sizes['site'] - 1}")
    if first == second:
        raise ValueError(f"the two sites must differ, but both are {first}")
    mutant = study.variant_genotype.values[:, [first, second]] != study.ancestral.values[[first, second]]
    members = [np.flatnonzero((mutant == alleles).all(axis=1)) for alleles in product([False, True], repeat=2)]

    columns = {"n_genotypes": np.array([len(own) for own in members])}
    for name in ("n_trainings", "n_individuals"):
        columns[name] = np.array([study[name].values[own].sum() for own in members])
    for name in _TRAITS:
        summaries = [_mean_and_error(study[f"mean_{name}"].values[own]) for own in members]
        columns[name], columns[f"{name}_error"] = np.transpose(summaries)

    # These are the combinations without and with each site's mutant allele, on each background.
    without, with_allele = np.array([[0, 1], [0, 2]]), np.array([[2, 3], [1, 3]])
    fitness, count = columns["fitness"], columns["n_genotypes"]
    # A spread of exactly 0 would turn a rounding error into a discovery.
    spread = columns["fitness_error"] * np.sqrt(count) + 1e-9
    effect = fitness[with_allele] - fitness[without]
    with np.errstate(divide="ignore", invalid="ignore"):
        p = scipy.stats.ttest_ind_from_stats(
            *(column[rows] for rows in (with_allele, without) for column in (fitness, spread, count)), equal_var=False
        ).pvalue
    reverses = (effect[:, 0] * effect[:, 1] < 0) & (p < 0.05).all(axis=1)

    names = [f"{a}{first}/{b}{second}" for a, b in product("wm", repeat=2)]
    coordinates = {"combination": names, "site": [first, second], "background": ["wild type", "mutant"]}
    table = xarray.Dataset({name: ("combination", each) for name, each in columns.items()}, coordinates)
    table = table.assign(effect=(("site", "background"), effect), p=(("site", "background"), p))
    return table.assign(sign_epistasis=reverses.any()).assign_attrs(basis=basis(study))


def _mean_and_error(values: np.ndarray) -> tuple[float, float]:
    values = values[np.isfinite(values)]
    mean = values.mean() if len(values) else np.nan
    return mean, values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.nan
