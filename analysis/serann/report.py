"""The page on a SeRANN run, and on several side by side."""

from collections.abc import Mapping

import numpy as np
import xarray

from ..page import Chapter, Section
from . import figures
from .catalogue import study
from .claims import Row, mutagen
from .findings import course, findings, measures
from .outcome import describe_sharing, end_length
from .results import Results
from .sweeps import PRESSURE
from .trends import adaptation, diversity
from .uncertainty import Estimate, number

_MOST_ROWS = 40
_HOW_TO_READ = (
    "Brackets hold 95% intervals within one run, which allow for neighbouring generations being alike and for births "
    "that share genotypes. A figure without one is an exact count, or rests on too little. The end is the last tenth "
    "of the run, and the transient its first fifth or first 15 generations. Alleles that fix together are one event. "
    "A window is a sixth of the run; those with under 20 births are left out."
)


def chapters(archives: Mapping[str, xarray.DataTree]) -> list[Chapter]:
    """Return a chapter on each archive, after one that compares them if there are several."""
    runs = {name: Results.of(archive) for name, archive in archives.items()}
    tables = {name: measures(r) for name, r in runs.items()}
    own = [_chapter(name, r, tables[name]) for name, r in runs.items()]
    return [_comparison(runs, tables), *own] if len(runs) > 1 else own


def headline(archive: xarray.DataTree) -> dict[str, float]:
    """Means over the last tenth of the run."""
    run = study(archive)
    end = xarray.merge([adaptation(run), diversity(run)]).tail(generation=end_length(run.sizes["generation"]))
    names = ("fitness", "mutation_rate", "fertility", "loss_weight", "distance", "genotype_richness")
    means = end[list(names)].compute().mean()
    return {f"{figures.LABELS[name]}, at the end": float(means[name]) for name in names}


def _comparison(runs: Mapping[str, Results], tables: Mapping[str, list[Row]]) -> Chapter:
    table = [("", *runs, "Shvartzman & Ram")]
    for rows in zip(*tables.values(), strict=True):
        what, _, theirs = rows[0]
        table.append((what, *(ours for _, ours, _ in rows), theirs))
    names = ("fitness", "mutation_rate", "robustness", "loss_weight", "distance", "genotype_richness")
    lines = [f"{name}: {' '.join(course(r) + describe_sharing(r.study))}" for name, r in runs.items()]
    section = Section("Side by side", _HOW_TO_READ, figures.traits(runs, names), table)
    return Chapter("SeRANN runs compared", lines, [section])


def _chapter(name: str, r: Results, table: list[Row]) -> Chapter:
    title, steps = f"Self-replicating neural networks: {name}", r.descent.sizes["step"]
    if not r.trends.viable.any():
        heading = "The ancestor" if r.n_founding_genotypes == 1 else "One of the founders"
        return Chapter(title, findings(r), [Section(heading, "", table=[["Source"], [r.descent.source[0].item()]])])
    roots = ""
    if r.n_founding_genotypes > 1:
        roots = " The outermost are the founders with most descendants, and white is the other founders' lines."
    sections = [
        Section(
            "Muller plot",
            "Each colour is one of the largest clones: a mutant and its unmutated descendants, with any smaller "
            "clones that came from them. It lies within the clone that it arose in." + roots,
            figures.muller(r),
        ),
        Section(
            f"The {r.ancestor_name} and the final dominant network",
            "Orange layers see only the image, and blue ones only the genotype. Traits are the genotype's means.",
            figures.networks(r, {r.ancestor_name.capitalize(): 0, "Final dominant": steps - 1}),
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
            _about_fixations(r),
            figures.alleles(r),
            _fixations(r.new_fixations),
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
            "the outline are the same measure between clones, which is training noise. The last bar is open. "
            "Births with fewer mutations are lethal less often, so only the single mutants, with their 95% intervals, "
            "show whether mutations themselves became milder.",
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
            f"The spread between trainings of each genotype that has at least five, from {r.variation.basis}. "
            "P is that of a permutation test, and the interval comes from resampling sources.",
            figures.variation(r),
            _variation(r.variation_test),
        ),
        Section(
            "Epistasis",
            f"The interaction of each pair of mutant alleles on fertility, over {r.epistasis.n_genotypes:,} genotypes, "
            f"from {r.epistasis.basis}. Grey pairs lack one of their four combinations. As in the paper, the test "
            "takes related genotypes as independent, so shared descent can pass for an interaction.",
            figures.epistasis(r),
        ),
        *_two_sites(r.two_sites),
        Section(
            "The line of descent",
            f"The {steps - 1:,} changes of genotype from a founder to the final dominant one"
            + (f", of which the first {_MOST_ROWS} are shown" if steps > _MOST_ROWS + 1 else "")
            + f". Means are from {r.descent.basis}.",
            table=_descent(r.descent),
        ),
        Section("Beside the paper", _HOW_TO_READ, table=[("", "This run", "Shvartzman & Ram"), *table]),
    ]
    return Chapter(title, findings(r), sections)


def _assayed(r: Results) -> list[Section]:
    sections = []
    if r.scans:
        text = "From the assay. The outline shows how far a second assay of the same mutants would differ."
        sections.append(Section("Every single-bit mutant", text, figures.scans(r)))
    if r.mutagen is None:
        return [Section("Random images as mutagens", 'This takes an assay, which the command "evolarium assay" adds.')]
    text = f"Means of {r.mutagen.sizes['assayed']:,} genotypes, from the assay. The tests count each source once."
    table = [("", "This run", "Shvartzman & Ram"), *mutagen(r)]
    return [*sections, Section("Random images as mutagens", text, figures.mutagen(r.mutagen), table)]


def _about_fixations(r: Results) -> str:
    text = "Grey alleles never reached 90%."
    if r.new_fixations.sizes["site"] < r.fixations.sizes["site"]:
        text += " Green ones came from a founder, and the rest of this section leaves them out."
    text += " An allele's origin is the mutation from which most of its carriers then descended."
    if (r.fixations.kind == PRESSURE).any():
        text += " Hollow points fixed by mutation pressure: new mutations supplied at least half of their rise."
    if r.new_fixations.sizes["site"] > _MOST_ROWS:
        text += f" The table has the first {_MOST_ROWS}."
    return f"{text} Fitness is from {r.fixations.basis}."


def _fixations(fixed: xarray.Dataset) -> list[list[str]]:
    rows = []
    for row in fixed.isel(site=slice(_MOST_ROWS)).to_dataframe().reset_index().to_dict("records"):
        notes = [row["kind"]]
        if row["synonymous"]:
            notes.append("synonymous")
        if row["hitchhiker"]:
            notes.append(f"hitchhiked with {row['swept_with']}")
        if row["lost"]:
            notes.append("later lost")
        counts = [f"{row[name]:,}" for name in ("site", "event", "origin", "fixed", "n_origins", "n_arisen")]
        rows.append([*counts, number(row["relative_fitness"], ".3f"), ", ".join(notes)])
    head = ["Site", "Event", "Origin", "Fixed", "Origins", "Times arisen", "Relative fitness", ""]
    return [head, *rows] if rows else []


def _variation(test: xarray.Dataset) -> list[list[str]]:
    rows = []
    for row in test.to_dataframe().reset_index().dropna(subset="r").to_dict("records"):
        r = Estimate(row["r"], row["low"], row["high"])
        rows.append([row["trait"].replace("_", " "), f"{r:.2f}", number(row["p"], ".2g")])
    return [["SD of", "Correlation with fitness", "P"], *rows] if rows else []


def _two_sites(pair: xarray.Dataset | None) -> list[Section]:
    if pair is None:
        return []
    rows = [["Alleles", "Genotypes", "Trainings", "Fertility", "Mutation rate", "Survival", "Fitness"]]
    for name in pair.combination.values:
        own = pair.sel(combination=name)
        cells = [str(name), f"{int(own.n_genotypes):,}", f"{int(own.n_trainings):,}"]
        for trait in ("fertility", "mutation_rate", "survival_rate", "fitness"):
            mean, error = number(float(own[trait]), ".3f"), float(own[f"{trait}_error"])
            cells.append(f"{mean} ± {error:.3f}" if np.isfinite(error) else mean)
        rows.append(cells)
    verdict = "There is sign epistasis: one" if pair.sign_epistasis else "No sign epistasis is shown: neither"
    text = (
        f"This is {pair.chosen}; w is wild type and m is mutant. Means and standard errors are over genotypes, from "
        f"{pair.basis}. {verdict} allele's effect on fitness reverses with the other site, at P < 0.05 on both "
        "backgrounds. The genotypes differ at other sites too, and the pair was chosen after the fact."
    )
    return [Section(f"Sites {int(pair.site[0])} and {int(pair.site[1])}", text, table=rows)]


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
