"""Every analysis of one archive, computed once for its report."""

from dataclasses import dataclass

import dask
import numpy as np
import xarray

from ...model.serann import Dimensions
from . import ancestry, assayed, catalogue, effects, genetics, interactions, sweeps, trends
from .outcome import end_length

# The paper calls this many generations the start of its experiment.
START = 15
# Fewer mutant births than this say little about their effects.
LEAST_BIRTHS = 20
# With more genotypes than this, the report shuffles them fewer times, so as to stay quick.
_MANY_GENOTYPES = 50_000


@dataclass(frozen=True)
class Results:
    """What the report on one archive shows. `Results.of(archive)` computes it."""

    study: xarray.Dataset
    dimensions: Dimensions
    # The study's first generation, in memory.
    founders: xarray.Dataset
    # By generation: `adaptation`, `diversity`, the allele `frequency`, and `robustness`.
    trends: xarray.Dataset
    site_rates: xarray.Dataset
    robustness: xarray.Dataset
    effects: xarray.Dataset
    mutant_births: xarray.Dataset
    # `effect_shares` in six windows, and in the whole run.
    shares_by_window: xarray.Dataset
    shares: xarray.Dataset
    fixations: xarray.Dataset
    descent: xarray.Dataset
    clones: xarray.Dataset
    epistasis: xarray.Dataset
    shuffled_epistasis: xarray.Dataset
    # `two_sites` for the likeliest pair to show sign epistasis, if there is one. Its attribute `chosen` says why.
    two_sites: xarray.Dataset | None
    variation: xarray.Dataset
    variation_test: xarray.Dataset
    mutators: xarray.Dataset
    # From the assays, where there are any. The first two are of the one with most trainings.
    assay: xarray.Dataset | None
    mutagen: xarray.Dataset | None
    scans: list[xarray.Dataset]

    @classmethod
    def of(cls, archive: xarray.DataTree) -> "Results":
        """Run every analysis on an open archive."""
        study = catalogue.study(archive)
        *image, classes = archive["images"].to_dataset()["shape"].values.tolist()
        series = (trends.adaptation(study), trends.diversity(study), trends.allele_frequencies(study))
        founding = study[["genotype_id", "trained", "viable", "loss_weight", *catalogue.TRAITS]].isel(generation=0)
        lazy = xarray.merge(series), effects.site_mutation_rates(study), founding
        by_generation, site_rates, founders = dask.compute(*lazy)
        robustness, fitness_effects = dask.compute(effects.robustness(study), effects.fitness_effects(study))
        mutant_births = effects.mutant_births(study)
        fixations, epistasis = sweeps.fixations(study), interactions.epistasis(study)
        shuffles, permutations = (39, 999) if study.sizes["variant"] > _MANY_GENOTYPES else (99, 9999)
        assays = sorted(catalogue.assays(archive).values(), key=lambda assay: -assay.sizes["training"])
        scans = [scan.isel(scanned=row) for scan in map(assayed.scans, assays) for row in range(scan.sizes["scanned"])]
        return cls(
            study=study,
            dimensions=Dimensions(study.sizes["site"], tuple(image), classes),
            founders=founders,
            trends=by_generation.assign(robustness=robustness.robustness),
            site_rates=site_rates,
            robustness=robustness,
            effects=fitness_effects,
            mutant_births=mutant_births,
            shares_by_window=effects.effect_shares(mutant_births),
            shares=effects.effect_shares(mutant_births, windows=1).squeeze("window"),
            fixations=fixations,
            descent=ancestry.line_of_descent(study),
            clones=ancestry.clones(study),
            epistasis=epistasis,
            shuffled_epistasis=interactions.shuffled_epistasis(study, shuffles),
            two_sites=_likeliest_pair(study, fixations, by_generation.frequency.values, epistasis),
            variation=genetics.phenotypic_variation(study),
            variation_test=genetics.variation_against_fitness(study, permutations=permutations),
            mutators=genetics.mutators(study),
            assay=assays[0] if assays else None,
            mutagen=assayed.mutagen_effect(assays[0]) if assays else None,
            scans=scans,
        )

    @property
    def n_founding_genotypes(self) -> int:
        """The number of distinct genotypes among the founders."""
        return len(np.unique(self.founders.genotype_id))

    @property
    def ancestor_name(self) -> str:
        """What to call the founder from which the final dominant genotype descends."""
        return "ancestor" if self.n_founding_genotypes == 1 else "winning founder"

    @property
    def new_fixations(self) -> xarray.Dataset:
        """The fixations of alleles that came from mutations in the run, rather than from the founders."""
        return self.fixations.isel(site=self.fixations.kind.values != sweeps.STANDING)

    def during(self, period: str, series: xarray.DataArray) -> np.ndarray:
        """Return a series' values in one period of the generations in which anyone lived.

        The "start" is the first 15, the "middle" and the "end" are a tenth each, and "settled" is all but the early
        transient, which is taken to last for a fifth of the run, or for the start if that is longer.
        """
        values = series.values[self.trends.viable.values > 0]
        tenth = end_length(len(values))
        middle = (len(values) - tenth) // 2
        periods = {
            "start": slice(START),
            "middle": slice(middle, middle + tenth),
            "end": slice(-tenth, None),
            "settled": slice(max(START, len(values) // 5), None),
        }
        return values[periods[period]]

    def name_of(self, genotype: np.ndarray) -> str:
        """Name a genotype by its place on the line of descent."""
        first, last = self.study.variant_genotype.values[self.descent.variant.values[[0, -1]]]
        if (genotype == first).all():
            return f"the {self.ancestor_name}"
        if (genotype == last).all():
            return "the final dominant"
        return f"a genotype {(genotype != first).sum()} sites from the {self.ancestor_name}"


def _likeliest_pair(
    study: xarray.Dataset, fixations: xarray.Dataset, frequency: np.ndarray, epistasis: xarray.Dataset
) -> xarray.Dataset | None:
    """Tabulate a new allele that fixed and was lost with its replacement, or else the clearest interaction."""
    lost = np.flatnonzero(fixations.lost & (fixations.kind != sweeps.STANDING))
    if len(lost):
        site, fixed = int(fixations.site[lost[0]]), int(fixations.fixed[lost[0]])
        gone = fixed + int((frequency[fixed:, site] < sweeps.RARE).argmax())
        last_fixed = np.flatnonzero(frequency[:gone, site] >= sweeps.FIXED)[-1]
        rise = frequency[gone] - frequency[last_fixed]
        if rise.max() >= 0.5:
            chosen = "an allele that fixed and was lost, and the one that rose most meanwhile"
            return interactions.two_sites(study, site, int(rise.argmax())).assign_attrs(chosen=chosen)
    statistic = epistasis.statistic.values
    if np.isfinite(statistic).any():
        first, second = sorted(divmod(int(np.nanargmax(statistic)), len(statistic)))
        chosen = "the pair with the clearest interaction on fertility"
        return interactions.two_sites(study, first, second).assign_attrs(chosen=chosen)
    return None
