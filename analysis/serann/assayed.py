"""What only an assay can show. Each function takes an assay's group."""

import numpy as np
import scipy
import xarray

from ..tally import ratio
from .catalogue import fitness_of_a_clone, pack


def mutagen_effect(assay: xarray.Dataset) -> xarray.Dataset:
    """Each living genotype's mean `mutation_rate`, that `on_noise`, and its `fertility`.

    `fold` is the ratio of the two rates' means, and `p` that of a paired t-test over genotypes.
    """
    names = {"mutation_rate": "mutation_rate", "mutation_rate_on_noise": "on_noise", "fertility": "fertility"}
    living = assay[list(names)].where(assay.viable).rename(names)
    means = (living.sum("training") / assay.viable.sum("training").where(assay.viable.any("training"))).compute()
    means = means.dropna("assayed")
    rise = (means.on_noise - means.mutation_rate).values
    p = scipy.stats.ttest_1samp(rise, 0).pvalue if len(set(rise)) > 1 else np.nan
    return means.assign(fold=ratio(means.on_noise.sum(), means.mutation_rate.sum()), p=p).assign_attrs(
        basis="the assay"
    )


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
