"""Every analysis of one archive, computed once for its report."""

from dataclasses import dataclass

import dask
import numpy as np
import xarray

from ...model.serann import Dimensions
from . import ancestry, assayed, catalogue, effects, genetics, trends


@dataclass(frozen=True)
class Results:
    study: xarray.Dataset
    dimensions: Dimensions
    # By generation: `adaptation`, `diversity`, the allele `frequency`, and `robustness`.
    trends: xarray.Dataset
    site_rates: xarray.Dataset
    robustness: xarray.Dataset
    effects: xarray.Dataset
    fixations: xarray.Dataset
    descent: xarray.Dataset
    clones: xarray.Dataset
    epistasis: xarray.Dataset
    variation: xarray.Dataset
    mutators: xarray.Dataset
    # From the assays, where there are any. The first two are of the one with most trainings.
    assay: xarray.Dataset | None
    mutagen: xarray.Dataset | None
    scans: list[xarray.Dataset]

    @classmethod
    def of(cls, archive: xarray.DataTree) -> "Results":
        study = catalogue.study(archive)
        *image, classes = archive["images"].to_dataset()["shape"].values.tolist()
        series = (trends.adaptation(study), trends.diversity(study), trends.allele_frequencies(study))
        lazy = xarray.merge(series), effects.site_mutation_rates(study)
        by_generation, site_rates = dask.compute(*lazy)
        robustness, fitness_effects = dask.compute(effects.robustness(study), effects.fitness_effects(study))
        assays = sorted(catalogue.assays(archive).values(), key=lambda assay: -assay.sizes["training"])
        scans = [scan.isel(scanned=row) for scan in map(assayed.scans, assays) for row in range(scan.sizes["scanned"])]
        return cls(
            study,
            Dimensions(study.sizes["site"], tuple(image), classes),
            by_generation.assign(robustness=robustness.robustness),
            site_rates,
            robustness,
            fitness_effects,
            ancestry.fixations(study),
            ancestry.line_of_descent(study),
            ancestry.clones(study),
            genetics.epistasis(study),
            genetics.phenotypic_variation(study),
            genetics.mutators(study),
            assays[0] if assays else None,
            assayed.mutagen_effect(assays[0]) if assays else None,
            scans,
        )

    def ends(self, series: xarray.DataArray) -> tuple[float, float]:
        """A series' first value, and its mean over the last tenth of the generations in which anyone lived.

        That is NaN if it has no value there, as robustness has none once mutation has stopped.
        """
        values = series.values[self.trends.viable.values > 0]
        last = values[-max(1, len(values) // 10) :]
        known, last = values[np.isfinite(values)], last[np.isfinite(last)]
        return known[0] if len(known) else np.nan, last.mean() if len(last) else np.nan

    def name_of(self, genotype: np.ndarray) -> str:
        ends = self.study.variant_genotype.values[self.descent.variant.values[[0, -1]]]
        names = [
            name for name, bits in zip(("ancestor", "final dominant"), ends, strict=True) if (bits == genotype).all()
        ]
        return f"the {names[0]}" if names else f"a genotype {(genotype != ends[0]).sum()} sites from the ancestor"


def correlation(x: xarray.DataArray, y: xarray.DataArray) -> float:
    """Pearson's, over the points that have both; NaN unless there are three and both vary."""
    points = np.array([x.values, y.values], float)
    points = points[:, np.isfinite(points).all(axis=0)]
    return np.corrcoef(points)[0, 1] if points.shape[1] > 2 and (points.std(axis=1) > 1e-12).all() else np.nan
