"""What only an assay can show. Each function takes an assay's group."""

import numpy as np
import scipy
import xarray

from .catalogue import fitness_of_a_clone, pack
from .uncertainty import correlation, over_groups, ratio_of_sums


def mutagen_effect(assay: xarray.Dataset, seed: int = 0) -> xarray.Dataset:
    """Compare each living genotype's mean `mutation_rate` with that `on_noise`, beside its `fertility`.

    `fold` is the ratio of the two rates' means, between `fold_low` and `fold_high` at 95%, and `p` is that of a
    paired t-test. `r` is Pearson's correlation of the rise in rate with fertility, which is accuracy; it has `r_low`,
    `r_high` and `r_p`. Genotypes with one source share an assay's trainings, so all of these count a source as one
    measurement, of which there are `n_sources`.
    """
    names = {"mutation_rate": "mutation_rate", "mutation_rate_on_noise": "on_noise", "fertility": "fertility"}
    living = assay[list(names)].where(assay.viable).rename(names)
    means = living.sum("training") / assay.viable.sum("training").where(assay.viable.any("training"))
    means = means.assign(source_hash=assay.source_hash).compute().dropna("assayed")
    sources = means.to_dataframe().groupby("source_hash").mean()
    real, noise, accuracy = (sources[name].to_numpy() for name in names.values())

    fold = over_groups(ratio_of_sums, np.arange(len(sources)), noise, real, seed=seed)
    rise = noise - real
    r = correlation(rise, accuracy)
    statistics = {
        "fold": fold.value,
        "fold_low": fold.low,
        "fold_high": fold.high,
        "p": scipy.stats.ttest_1samp(rise, 0).pvalue if len(set(rise)) > 1 else np.nan,
        "r": r.value,
        "r_low": r.low,
        "r_high": r.high,
        "r_p": scipy.stats.pearsonr(rise, accuracy).pvalue if np.isfinite(r.value) else np.nan,
        "n_sources": len(sources),
    }
    return means.assign(statistics).drop_attrs().assign_attrs(basis="the assay")


def scans(assay: xarray.Dataset) -> xarray.Dataset:
    """For each `scanned` genotype whose single-bit mutants are all in, their `effect(scanned, site)` on fitness.

    That is a ratio of means. `clone_effect` is the ratio for a second assay of each mutant to its first, and
    `synonymous` says which mutants keep the source.
    """
    genotypes, sites = assay.genotype.values, assay.sizes["site"]
    rows = {key: row for row, key in enumerate(pack(genotypes).tolist())}
    # Only a genotype whose last mutant is in can be complete, which rules out nearly all.
    flips, found = np.eye(sites, dtype=np.uint8), []
    for row in np.flatnonzero([key in rows for key in pack(genotypes ^ flips[-1]).tolist()]):
        mutants = [rows.get(key, -1) for key in pack(genotypes[row] ^ flips).tolist()]
        found += [[row, *mutants]] if min(mutants) >= 0 else []
    table = np.array(found, int).reshape(-1, sites + 1)
    trainings = (assay.fertility * assay.survival_rate).fillna(0).values[table]
    fitness, sources = trainings.mean(axis=-1), assay.source_hash.values[table]
    with np.errstate(divide="ignore", invalid="ignore"):
        values = {
            "effect": fitness[:, 1:] / fitness[:, :1],
            "clone_effect": (fitness_of_a_clone(trainings) / fitness)[:, 1:],
            "synonymous": sources[:, 1:] == sources[:, :1],
            "genotype": genotypes[table[:, 0]],
        }
    variables = {name: (("scanned", "site"), each) for name, each in values.items()}
    return xarray.Dataset(variables, {"scanned": table[:, 0]}, {"basis": "the assay"})
