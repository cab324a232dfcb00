"""A SeRANN run's findings in words, and beside the paper's."""

import numpy as np

from .effects import classes
from .results import Results, correlation

# Fewer mutant births than this say little about their effects.
LEAST_BIRTHS = 20


def findings(r: Results) -> list[str]:
    t, study, fixed = r.trends, r.study, r.fixations
    lines = [
        f"{study.sizes['individual']:,} networks evolved for {study.sizes['generation']:,} generations, "
        f"through {study.sizes['variant']:,} genotypes and {study.sizes['phenotype']:,} sources."
    ]
    if ended := study.attrs["progress"]["ended"]:
        lines.append(ended)
    if not t.viable.any():
        return lines
    if (imposed := study.attrs["settings"]["development"]["mutation_rate"]) != "replicated":
        lines.append(f"This is a control: mutation was imposed at {imposed:g} a genome, so its rate could not evolve.")
    rate, fitness, weight = (r.ends(t[name]) for name in ("mutation_rate", "fitness", "loss_weight"))
    lines += [
        f"The mutation rate went from {rate[0]:.2g} a genome in the founders to {rate[1]:.2g} at the end, "
        f"and loss_weight from {weight[0]:.2f} to {weight[1]:.2f}.",
        f"Mean fitness went from {fitness[0]:.2f} to {fitness[1]:.2f}. It was lowest, at {float(t.fitness.min()):.2f}, "
        f"in generation {int(t.fitness.argmin('generation'))}.",
    ]
    if count := fixed.sizes["site"]:
        lines.append(
            f"Mutant alleles that reached 90%: {count}. Of those, {int(fixed.synonymous.sum())} were synonymous, "
            f"{int((fixed.n_origins > 1).sum())} had several origins, and {int(fixed.lost.sum())} were later lost."
        )
    else:
        lines.append("No mutant allele reached 90%.")
    births = r.effects["count"].sum("window")
    if (mutants := int(births[0].sum())) >= LEAST_BIRTHS:
        lethal, neutral = (classes(births).sel(effect=name).values for name in ("lethal", "nearly neutral"))
        noise = f" Training noise alone leaves {neutral[1]:.0%} of clones nearly neutral." * bool(births[1].any())
        lines.append(
            f"Of {mutants:,} mutant births, {lethal[0]:.0%} were lethal and {neutral[0]:.0%} nearly neutral.{noise}"
        )
    return lines


def measures(r: Results) -> list[tuple[str, str, str]]:
    """(What, this run, the paper's main experiment)."""
    t, fixed, kinds = r.trends, r.fixations, r.mutators.kind
    births = r.effects["count"].sel(kind="mutant").sum("ratio")
    lethal = r.effects.share.sel(kind="mutant", effect="lethal").values[births >= LEAST_BIRTHS]
    tested = r.epistasis.coefficient.values[np.tril_indices(r.study.sizes["site"], -1)]
    tested, significant = tested[np.isfinite(tested)], int((r.epistasis.q < 0.05).sum()) // 2
    spread, busiest = r.variation, np.argsort(-r.site_rates.rate.values, kind="stable")[:3]
    mutagen = "no assay" if r.mutagen is None else f"{float(r.mutagen.fold):.2g}-fold (P = {float(r.mutagen.p):.1g})"

    def change(name: str, style: str = ".2f", kind: str | None = None) -> str:
        return "{:{style}} to {:{style}}".format(*r.ends(t[name].sel(kind=kind) if kind else t[name]), style=style)

    rows = [
        (
            "Population x generations",
            f"{r.study.sizes['individual']:,} x {r.study.sizes['generation']:,}",
            "1,000 x 6,000",
        ),
        ("Mutation rate, start to end", change("mutation_rate", ".2g"), "7 to 0.04"),
        ("Variance over mean of mutations", change("dispersion", ".2g"), "1.5 to 1"),
        ("Mean fitness", change("fitness"), "rose"),
        ("Robustness", change("robustness", kind="mutant"), "rose"),
        ("The same between clones", change("robustness", kind="clone"), "not given"),
        ("Robustness against fitness, r", f"{correlation(t.robustness.sel(kind='mutant'), t.fitness):.2f}", "positive"),
        ("Fixations (synonymous)", f"{fixed.sizes['site']} ({int(fixed.synonymous.sum())})", "24 (8)"),
        ("Time to fix against fitness, r", f"{correlation(fixed.time, fixed.relative_fitness):.2f}", "-0.6"),
        ("Soft sweeps; fixed and then lost", f"{int((fixed.n_origins > 1).sum())}; {int(fixed.lost.sum())}", "some; 1"),
        ("Genotypes for each source", f"{r.study.sizes['variant'] / r.study.sizes['phenotype']:.2f}", "1.22"),
        (
            "Genotype richness, peak to end",
            f"{int(t.genotype_richness.max())} to {r.ends(t.genotype_richness)[1]:.0f}",
            "fell, staying over 40",
        ),
        (
            "Lethal mutants, first to last window",
            f"{lethal[0]:.0%} to {lethal[-1]:.0%}" if len(lethal) else "-",
            "fell",
        ),
        ("Most mutable sites", ", ".join(map(str, busiest)) if r.site_rates.rate.any() else "-", "0 and 99, the ends"),
        (
            "Mutators; anti-mutators",
            f"{int((kinds == 'mutator').sum())}; {int((kinds == 'anti-mutator').sum())}",
            "both",
        ),
        ("Epistatic pairs, at an FDR of 5%", f"{significant:,} of {len(tested):,}", "common"),
        ("Positive interactions", f"{(tested > 0).mean():.0%}" if len(tested) else "-", "about half"),
        ("SD of fertility between clones, median", f"{_median(spread.sd_fertility.values):.3f}", "0.001 to 0.02"),
        ("SD of survival between clones, median", f"{_median(spread.sd_survival_rate.values):.3f}", "0.09"),
        ("SD of fertility against fitness, r", f"{correlation(spread.sd_fertility, spread.mean_fitness):.2f}", "0.52"),
        ("Mutation rate on random images", mutagen, "2.3-fold"),
    ]
    return [(name, "-" if "nan" in ours else ours, theirs) for name, ours, theirs in rows]


def _median(values: np.ndarray) -> float:
    return float(np.median(values)) if len(values) else np.nan
