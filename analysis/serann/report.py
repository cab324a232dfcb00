"""The page on a SeRANN run, and on several side by side."""

from collections.abc import Mapping

import numpy as np
import xarray

from ..page import Chapter, Section
from . import figures
from .catalogue import study
from .findings import findings, measures
from .results import Results
from .trends import adaptation, diversity

_MOST_ROWS = 40


def chapters(archives: Mapping[str, xarray.DataTree]) -> list[Chapter]:
    runs = {name: Results.of(archive) for name, archive in archives.items()}
    return [*([_comparison(runs)] if len(runs) > 1 else []), *(_chapter(name, r) for name, r in runs.items())]


def headline(archive: xarray.DataTree) -> dict[str, float]:
    """Means over the last tenth of the run."""
    run = study(archive)
    end = xarray.merge([adaptation(run), diversity(run)]).tail(generation=max(1, run.sizes["generation"] // 10))
    names = ("fitness", "mutation_rate", "fertility", "loss_weight", "distance", "genotype_richness")
    means = end[list(names)].compute().mean()
    return {f"{figures.LABELS[name]}, at the end": float(means[name]) for name in names}


def _comparison(runs: Mapping[str, Results]) -> Chapter:
    columns = [measures(r) for r in runs.values()]
    table = [("", *runs), *((row[0][0], *(ours for _, ours, _ in row)) for row in zip(*columns, strict=True))]
    names = ("fitness", "mutation_rate", "robustness", "loss_weight", "distance", "genotype_richness")
    lines = [f"{name}: {' '.join(findings(r)[1:3])}" for name, r in runs.items()]
    return Chapter("SeRANN runs compared", lines, [Section("Side by side", "", figures.traits(runs, names), table)])


def _chapter(name: str, r: Results) -> Chapter:
    title, steps = f"Self-replicating neural networks: {name}", r.descent.sizes["step"]
    if not r.trends.viable.any():
        return Chapter(
            title, findings(r), [Section("The ancestor", "", table=[["Source"], [r.descent.source[0].item()]])]
        )
    sections = [
        Section(
            "Muller plot",
            "Each colour is one of the largest clones: a mutant and its unmutated descendants, with any smaller "
            "clones that came from them. It lies within the clone that it arose in.",
            figures.muller(r),
        ),
        Section(
            "The ancestor and the final dominant network",
            "Orange layers see only the image, and blue ones only the genotype. Traits are the genotype's means.",
            figures.networks(r, {"Ancestor": 0, "Final dominant": steps - 1}),
        ),
        Section(
            "Beside the paper",
            '"The end" is the last tenth of the run. Windows with under 20 mutant births are left out.',
            table=[("", "This run", "Shvartzman & Ram"), *measures(r)],
        ),
        Section(
            "Fig 2. Adaptation",
            "Fitness is fertility times offspring survival. Robustness is one less the mean change in fitness from a "
            "genotype to its mutants; the same measure between clones shows how much of that is training noise. "
            f"Mutations would be Poisson at a variance / mean of 1. Robustness is from {r.robustness.basis}.",
            figures.adaptation(r),
        ),
        Section(
            "Fig 3. Allele frequencies and fixations",
            "Grey alleles never reached 90%. An allele's origin is the mutation from which most of its carriers then "
            f"descended. Fitness is from {r.fixations.basis}.",
            figures.alleles(r),
            _fixations(r.fixations),
        ),
    ]
    if r.trends.frequency.any():
        text = f"Its mutant allele, in black, and the six commonest carriers, with means from {r.fixations.basis}."
        sections.append(Section(f"Fig 4. Genotypes at site {figures.focal_site(r)}", text, figures.sweep(r)))
    if steps > 1:
        rise = int(np.nan_to_num(np.diff(r.descent.mean_mutation_rate), nan=-np.inf).argmax())
        shown = {f"Generation {int(r.descent.generation[s])}": s for s in range(rise, min(steps, rise + 3))}
        text = "Successive genotypes on the line of descent, around the step that most favoured mutation."
        sections.append(Section("Fig 5. Phenotypic evolution", text, figures.networks(r, shown)))
    sections += [
        Section(
            "Fig 6. The distribution of fitness effects",
            f"From {r.effects.basis}. Nearly neutral is from 0.89 to 1.05 of the parent's fitness. Dotted lines and "
            "the outline are the same measure between clones, which is training noise. The last bar is open.",
            figures.fitness_effects(r),
        ),
        *_assayed(r),
        Section(
            "Mutation by site, and mutators",
            "Each point on the right is a step from a genotype to a mutant, both trained at least five times, tested "
            f"at an FDR of 5%. Means are from {r.mutators.basis}.",
            figures.mutation(r),
            _mutators(r.mutators),
        ),
        Section("Richness and diversity", "From the run.", figures.diversity(r)),
        Section(
            "Traits",
            "Means over the living, from the run.",
            figures.traits(
                {name: r}, ("fertility", "survival_rate", "loss_weight", "n_parameters", "distance", "viable")
            ),
        ),
        Section(
            "Phenotypic variation",
            f"The spread between trainings of each genotype that has at least five, from {r.variation.basis}.",
            figures.variation(r),
        ),
        Section(
            "Epistasis",
            f"The interaction of each pair of mutant alleles on fertility, over {r.epistasis.n_genotypes:,} genotypes, "
            f"from {r.epistasis.basis}. Grey pairs lack one of their four combinations. As in the paper, the test "
            "takes related genotypes as independent, so shared descent can pass for an interaction.",
            figures.epistasis(r),
        ),
        Section(
            "The line of descent",
            f"The {steps - 1:,} changes of genotype from a founder to the final dominant one"
            + (f", of which the first {_MOST_ROWS} are shown" if steps > _MOST_ROWS + 1 else "")
            + f". Means are from {r.descent.basis}.",
            table=_descent(r.descent),
        ),
    ]
    return Chapter(title, findings(r), sections)


def _assayed(r: Results) -> list[Section]:
    sections = []
    if r.scans:
        text = "From the assay. The outline shows how far a second assay of the same mutants would differ."
        sections.append(Section("Every single-bit mutant", text, figures.scans(r)))
    if r.mutagen is None:
        return [Section("Random images as mutagens", 'This takes an assay, which the command "evolarium assay" adds.')]
    text = f"Means of {r.mutagen.sizes['assayed']:,} genotypes, from the assay."
    return [*sections, Section("Random images as mutagens", text, figures.mutagen(r.mutagen))]


def _fixations(fixed: xarray.Dataset) -> list[list[str]]:
    rows = []
    for row in fixed.to_dataframe().reset_index().to_dict("records"):
        notes = ["synonymous"] * row["synonymous"] + [f"hitchhiked with {row['swept_with']}"] * row["hitchhiker"]
        counts = [f"{row[name]:,}" for name in ("site", "origin", "fixed", "n_origins", "n_arisen")]
        rows.append([*counts, f"{row['relative_fitness']:.3f}", ", ".join(notes + ["later lost"] * row["lost"])])
    return [["Site", "Origin", "Fixed", "Origins", "Times arisen", "Relative fitness", ""], *rows] if rows else []


def _mutators(steps: xarray.Dataset) -> list[list[str]]:
    found = steps.to_dataframe().query("kind != 'neither'").sort_values("q", kind="stable").groupby("kind").head(5)
    rows = [
        [f"{row['parent']} to {row['mutant']}", f"{row['fold']:.3g}", f"{row['fertility_change']:+.3f}",
         f"{row['q']:.1g}", "synonymous " * row["synonymous"] + row["kind"]]
        for row in found.to_dict("records")
    ]  # fmt: skip
    return [["Genotypes", "Fold change", "Change in fertility", "q", "The clearest"], *rows] if rows else []


def _descent(line: xarray.Dataset) -> list[list[str]]:
    rows = [["Generation", "Sites", "Fertility", "Mutation rate", "Source"]]
    for row in line.isel(step=slice(_MOST_ROWS + 1)).to_dataframe().to_dict("records"):
        source = (row["diff"] or "synonymous") if row["sites"] else row["source"]
        rows.append(
            [
                f"{row['generation']:,}",
                row["sites"],
                f"{row['mean_fertility']:.3f}",
                f"{row['mean_mutation_rate']:.2g}",
                source,
            ]
        )
    return rows
