"""How mutant alleles reached fixation. This holds two integers for each individual in memory."""

import dask
import numpy as np
import scipy
import xarray

from ...model.serann import Ribosome
from .catalogue import basis
from .effects import site_mutation_rates
from .trends import allele_frequencies

FIXED = 0.9
RARE = 0.1
STANDING, PRESSURE, SOFT, HARD = "standing variation", "mutation pressure", "soft sweep", "hard sweep"


def fixations(study: xarray.Dataset) -> xarray.Dataset:
    """Describe each `site` whose mutant allele reached 90% (Fig 3), in order of the generation when it was `fixed`.

    Its carriers then are traced back to `n_origins` mutations or founders. The one that left most is the allele's
    `origin` (a generation) and `variant`. It gives the `time` to fixation, the `relative_fitness` of that genotype in
    its generation, and whether the allele is `synonymous` there. `n_arisen` counts the mutation's occurrences in the
    whole run, and `lost` says that it later fell below 10%.

    `by_mutation` is the part of the allele's last rise from 10% that new mutations supplied, net of those back. Its
    `kind` is the first of these that holds:

    - "standing variation": its origin is a founder.
    - "hard sweep": it has one origin.
    - "mutation pressure": `by_mutation` is a half or more, and no origin left as many as half of the carriers.
    - "soft sweep": it has several origins, and spread mainly by descent from them.

    Alleles that fix together are not independent, so they share the number of an `event`. That is when they fix
    within a generation, or a tenth of their `time`, of each other. `swept_with` is a non-synonymous site that fixed
    so near, or -1. A synonymous allele that has one is a `hitchhiker`, unless mutation pressure fixed it.
    """
    lazy = (
        allele_frequencies(study).frequency,
        site_mutation_rates(study).forward,
        study.fitness.mean("individual"),
        study.parent,
        study.genotype_id,
        study.viable,
    )
    frequency, arisen, mean_fitness, parents, ids, viable = (array.values for array in dask.compute(*lazy))
    bits, reached = study.variant_genotype.values, frequency >= FIXED
    sites = np.flatnonzero(reached.any(axis=0))
    sites = sites[np.argsort(reached.argmax(axis=0)[sites], kind="stable")]
    fixed = reached.argmax(axis=0)[sites]

    n_origins, origin, variant = np.zeros((3, len(sites)), int)
    by_mutation, largest_share = np.zeros((2, len(sites)))
    lost = np.zeros(len(sites), bool)
    for row, (site, end) in enumerate(zip(sites, fixed, strict=True)):
        carries = bits[:, site] != int(study.ancestral[site])
        n_origins[row], origin[row], variant[row], largest_share[row] = _origins(parents, ids, carries, end)
        start = np.flatnonzero(frequency[:end, site] <= RARE).max(initial=0)
        rise = slice(start, end + 1)
        gain = _gain_by_mutation(parents[rise], carries[ids[rise]], viable[rise])
        by_mutation[row] = gain / (frequency[end, site] - frequency[start, site]) if end > start else 0
        lost[row] = (frequency[end:, site] < RARE).any()
    # Over a slow sweep, many mutations can arise only to die out, so their number alone does not show pressure.
    pressed = (by_mutation >= 0.5) & (largest_share < 0.5)
    kind = np.select([origin == 0, n_origins == 1, pressed], [STANDING, HARD, PRESSURE], SOFT)

    ribosome = Ribosome(study.ribosome.values.tobytes())
    reverted = bits[variant] ^ (sites[:, None] == np.arange(bits.shape[1]))
    synonymous = np.array([a == b for a, b in zip(*map(ribosome.decode, (bits[variant], reverted)), strict=True)], bool)
    gaps = np.abs(fixed - fixed[:, None])
    near = gaps <= np.maximum(1, (fixed - origin) / 10)[:, None]
    drivers = near & ~synonymous & (sites != sites[:, None])
    nearest_driver = sites[np.where(drivers, gaps, np.inf).argmin(axis=1)] if len(sites) else sites
    _, event = scipy.sparse.csgraph.connected_components(near & near.T)
    population_fitness = np.where(mean_fitness > 0, mean_fitness, np.nan)
    values = {
        "fixed": fixed,
        "origin": origin,
        "time": fixed - origin,
        "variant": variant,
        "relative_fitness": study.mean_fitness.values[variant] / population_fitness[origin],
        "synonymous": synonymous,
        "n_origins": n_origins,
        "n_arisen": arisen[sites],
        "lost": lost,
        "by_mutation": by_mutation,
        "kind": kind,
        "event": event,
        "swept_with": np.where(drivers.any(axis=1), nearest_driver, -1),
        "hitchhiker": synonymous & drivers.any(axis=1) & (kind != PRESSURE),
    }
    return xarray.Dataset({k: ("site", each) for k, each in values.items()}, {"site": sites}, {"basis": basis(study)})


def _gain_by_mutation(parents: np.ndarray, carriers: np.ndarray, viable: np.ndarray) -> float:
    """Return how far mutation alone moved an allele's frequency among the living, after the first generation given."""
    inherited = np.take_along_axis(carriers[:-1], parents[1:], axis=1)
    changes = (carriers[1:].astype(np.int8) - inherited) * viable[1:]
    return float((changes.sum(axis=1) / np.maximum(1, viable[1:].sum(axis=1))).sum())


def _origins(parents: np.ndarray, ids: np.ndarray, carries: np.ndarray, fixed: int) -> tuple[int, int, int, float]:
    """Count the mutations behind a generation's carriers, and give the largest's generation, genotype and share."""
    weights, origins = carries[ids[fixed]].astype(np.float64), []
    for generation in range(fixed, -1, -1):
        lines = np.flatnonzero(weights)
        if not len(lines):
            break
        inherited = carries[ids[generation - 1, parents[generation, lines]]] & (generation > 0)
        origins += [(weights[line], -generation, ids[generation, line]) for line in lines[~inherited]]
        weights = np.bincount(parents[generation, lines[inherited]], weights[lines[inherited]])
    weight, generation, variant = max(origins)
    return len(origins), -generation, variant, weight / carries[ids[fixed]].sum()
