"""Each claim in the paper's results, measured on a run.

Each function covers one topic, and returns rows of (what, this run, the paper). Every run gets the same rows, so
that runs can stand side by side. Brackets hold 95% intervals, and a dash means that the run cannot give the figure.
"""

from typing import Any

import numpy as np
import scipy
import xarray

from . import sweeps
from .results import LEAST_BIRTHS, START, Results
from .uncertainty import (
    Estimate,
    Statistic,
    correlation,
    count_of_events,
    mean,
    median,
    number,
    over_generations,
    over_groups,
    pearson,
    proportion,
    quotient,
    ratio_of_sums,
)

Row = tuple[str, str, str]

NOT_GIVEN = "not given"
_PERIODS = {"founders": "founders", "start": f"first {START} generations", "middle": "middle tenth", "end": "end"}


def size(r: Results) -> list[Row]:
    """Say how large the run was."""
    study = r.study
    trainings = int((study.n_trainings - study.n_assay_trainings).sum())
    shape = f"{study.sizes['individual']:,} x {study.sizes['generation']:,}"
    return [
        ("Population x generations", shape, "1,000 x 6,000"),
        ("Founding genotypes", f"{r.n_founding_genotypes:,}", "1"),
        ("Individuals with a training of their own", f"{trainings / study.trained.size:.1%}", "all"),
    ]


def adaptation(r: Results) -> list[Row]:
    """Measure the paper's Fig 2: fitness, the mutation rate, robustness, and the traits behind them."""
    rate = {period: level(r, "mutation_rate", period) for period in _PERIODS}
    robustness, between_clones = r.trends.robustness
    settled = over_generations(pearson, r.during("settled", robustness), r.during("settled", r.trends.fitness))
    throughout = over_generations(pearson, robustness.values, r.trends.fitness.values)
    waves = "to generation 270, and again from 1,350"
    return [
        *_levels(
            r,
            "Mean fitness",
            "fitness",
            ".3f",
            founders=NOT_GIVEN,
            start=NOT_GIVEN,
            middle=f"rose {waves}",
            end="higher",
        ),
        *_levels(
            r,
            "Mutation rate",
            "mutation_rate",
            ".2g",
            founders="7, by its 175-fold",
            start="2 to 7",
            middle=f"fell {waves}",
            end="0.04",
        ),
        ("Fold fall in mutation rate, founders to end", f"{quotient(rate['founders'], rate['end']):.3g}", "175"),
        (f"The same from the first {START} generations", f"{quotient(rate['start'], rate['end']):.3g}", NOT_GIVEN),
        *_levels(r, "Median variance over mean of mutations", "dispersion", ".2f", median, start="1.5", end="1"),
        *_levels(r, "loss_weight", "loss_weight", ".3f", founders="high", end="lowered early, then without a trend"),
        *_levels(r, "Parameters", "n_parameters", ",.0f", start=NOT_GIVEN, end="without a trend"),
        *_levels(r, "Mutant alleles in a genotype", "distance", ".1f", start=NOT_GIVEN, end="more"),
        *_levels(r, "Robustness", "robustness", ".3f", start="fluctuated", end="higher"),
        ("Robustness between clones, end", f"{over_generations(mean, r.during('end', between_clones)):.3f}", NOT_GIVEN),
        ("Robustness against fitness after the transient, r", f"{settled:.2f}", NOT_GIVEN),
        ("The same with the transient", f"{throughout:.2f}", "positive"),
    ]


def level(r: Results, name: str, period: str, statistic: Statistic = mean) -> Estimate:
    """Estimate one of the trends among the "founders", or in a period of `Results.during`."""
    if period != "founders":
        series = r.trends[name].sel(kind="mutant") if name == "robustness" else r.trends[name]
        return over_generations(statistic, r.during(period, series))
    founders = r.founders
    trainings = np.arange(founders.sizes["individual"])
    if not founders.trained.all():
        # Founders that shared a training are alike in all of these.
        traits = founders[["genotype_id", "fertility", "survival_rate", "mutation_rate"]].fillna(0).to_dataarray()
        trainings = np.unique(traits.values, axis=1, return_inverse=True)[1].ravel()
    values = founders[name] if name == "fitness" else founders[name].where(founders.viable)
    return over_groups(statistic, trainings, values.values)


def _levels(r: Results, title: str, name: str, style: str, statistic: Statistic = mean, **paper: str) -> list[Row]:
    """Give a trend a row for each period for which the paper's value is passed."""
    return [
        (f"{title}, {_PERIODS[period]}", format(level(r, name, period, statistic), style), theirs)
        for period, theirs in paper.items()
    ]


def fixation(r: Results) -> list[Row]:
    """Measure the paper's Figs 3 and 4: which new alleles fixed, how, and how soon."""
    table = r.new_fixations.to_dataframe()
    swept = table[table.kind != sweeps.PRESSURE]
    generations = sorted(table.groupby("event").fixed.min())
    peaks = r.study.peak_frequency.values[r.study.first_generation.values > 0]
    on_the_line = r.study.peak_frequency.values[r.descent.variant.values[1:]]
    arisen = f"{table.n_arisen.min():,} to {table.n_arisen.max():,}" if len(table) else "-"
    return [
        ("New alleles that fixed", _alleles(table), "24"),
        ("Fixation events", f"{count_of_events(len(generations)):.0f}", NOT_GIVEN),
        ("Generations of those events", _listed(generations), "13 alleles by 270, and 11 from 1,350"),
        ("Non-synonymous", _alleles(table[~table.synonymous]), "16"),
        ("Synonymous", _alleles(table[table.synonymous]), "8"),
        ("Synonymous hitchhikers", _alleles(table[table.hitchhiker]), "probably all 8"),
        ("Fixed by mutation pressure", _alleles(table[table.kind == sweeps.PRESSURE]), NOT_GIVEN),
        ("Soft sweeps", _alleles(table[table.kind == sweeps.SOFT]), "at site 62"),
        ("Hard sweeps", _alleles(table[table.kind == sweeps.HARD]), NOT_GIVEN),
        ("Fixed from a relative fitness below 1", _alleles(table[table.relative_fitness < 1]), "1"),
        ("Fixed and then lost", _alleles(table[table.lost]), "1"),
        ("Founders' alleles that fixed", f"{r.fixations.sizes['site'] - len(table)}", "none: it has one ancestor"),
        ("Time to fix against fitness, r over events", _time_against_fitness(table), "-0.6 over alleles, P < 0.002"),
        ("The same without mutation pressure", _time_against_fitness(swept), NOT_GIVEN),
        ("Times that a fixed allele arose", arisen, "10,702 at site 62"),
        ("Mutant genotypes that reached 60%", f"{(peaks >= 0.6).sum()}", "3 carriers of one allele"),
        ("Mutant genotypes that fixed", f"{(peaks >= sweeps.FIXED).sum()}", "none"),
        (
            "Genotypes on the line of descent that stayed under 15%",
            f"{(on_the_line < 0.15).sum():,} of {len(on_the_line):,}",
            "4 intermediates at site 62",
        ),
    ]


def _alleles(table: Any) -> str:
    """Count the rows of a DataFrame of fixations, and the independent events among them."""
    events = table.event.nunique()
    return f"{len(table)} in {events} {'event' if events == 1 else 'events'}" if len(table) else "0"


def _listed(generations: list[int], most: int = 16) -> str:
    texts = [str(generation) for generation in generations]
    if len(texts) > most:
        texts = [*texts[: most // 2], "...", *texts[-most // 2 :]]
    return ", ".join(texts) or "-"


def _time_against_fitness(table: Any) -> str:
    events = table.groupby("event")[["time", "relative_fitness"]].mean()
    estimate = correlation(events.time.to_numpy(), events.relative_fitness.to_numpy())
    return _with(estimate, ".2f", f"n = {len(events)}")


def diversity(r: Results) -> list[Row]:
    """Measure how many genotypes there were, and how many of them shared a source."""
    study, generations = r.study, r.study.sizes["generation"]
    _, first_of_source = np.unique(study.variant_phenotype.values, return_index=True)
    new_genotypes = np.bincount(study.first_generation.values, minlength=generations)
    new_sources = np.bincount(study.first_generation.values[first_of_source], minlength=generations)
    per_source = over_generations(ratio_of_sums, new_genotypes, new_sources)
    settled = r.during("settled", r.trends.genotype_richness)
    return [
        ("Genotypes; sources", f"{new_genotypes.sum():,}; {new_sources.sum():,}", "126,158; 103,666"),
        ("Genotypes for each source", f"{per_source:.2f}", "1.22"),
        *_levels(r, "Genotype richness", "genotype_richness", ".1f", start="high", middle="falling", end="lower"),
        ("Least richness after the transient", f"{settled.min():,}" if len(settled) else "-", "over 40"),
    ]


def mutation_by_site(r: Results) -> list[Row]:
    """Measure how unevenly mutations fall along the genome."""
    counts, rates = r.site_rates["count"].values[1:], r.site_rates.rate.values
    total, sites = counts.sum(axis=1), len(rates)
    order = np.argsort(-rates, kind="stable")
    busiest = over_generations(ratio_of_sums, counts[:, order[: sites // 4]].sum(axis=1), total)
    ends = [over_generations(ratio_of_sums, sites * counts[:, site], total) for site in (0, -1)]
    return [
        ("Share of mutations in the busiest quarter of sites", f"{busiest:.0%}", "uneven"),
        ("Sites with a rate over 0.01", f"{(rates > 0.01).sum()} of {sites}", "a minority"),
        ("Most mutable sites", ", ".join(map(str, order[:3])) if rates.any() else "-", "0 and 99, the ends"),
        ("Rate at the first site over the mean", f"{ends[0]:.2g}", "among the two highest"),
        ("Rate at the last site over the mean", f"{ends[1]:.2g}", "among the two highest"),
    ]


def mutators(r: Results) -> list[Row]:
    """Measure the steps that changed the mutation rate, and what they did to fertility."""
    steps = r.mutators.to_dataframe()
    up, down = steps[steps.kind == "mutator"], steps[steps.kind == "anti-mutator"]

    def among(table: Any, hits: Any) -> str:
        estimate = proportion(hits.to_numpy(), table.mutant.to_numpy(), table.parent.to_numpy())
        return _with(estimate, ".0%", f"{hits.sum():,} of {len(table):,}")

    cost = over_groups(median, down.mutant.to_numpy(), down.fertility_change.to_numpy())
    return [
        ("Mutators among the steps tested", among(steps, steps.kind == "mutator"), "some"),
        ("Anti-mutators among them", among(steps, steps.kind == "anti-mutator"), "some"),
        ("Anti-mutators that are synonymous", among(down, down.synonymous), "one is described"),
        ("Anti-mutators' median change in fertility", f"{cost:+.4f}", "a fall of 0.01% to 0.07% in two"),
        ("Mutators that raise fertility", among(up, up.fertility_change > 0), "one is described"),
        *_moved_layers(r),
    ]


def _moved_layers(r: Results) -> list[Row]:
    """Measure steps like that of the paper's Fig 5, which moved a layer from the genotype's branch to the image's."""
    study = r.study
    steps = r.mutant_births[["parent", "mutant"]].to_dataframe().drop_duplicates()
    parent, mutant = steps.parent.to_numpy(), steps.mutant.to_numpy()
    sources = [f"\n{source}" for source in study.source.values.tolist()]

    def gained(branch: str) -> np.ndarray:
        layers = np.array([source.count(f"\n{branch} =") for source in sources])[study.variant_phenotype.values]
        return layers[mutant] - layers[parent]

    moved = (gained("X_layer") == 1) & (gained("g_layer") == -1) & (study.n_viable.values[mutant] > 0)
    parent, mutant = parent[moved], mutant[moved]

    def change(trait: str) -> Estimate:
        return over_groups(median, parent, study[trait].values[mutant] - study[trait].values[parent])

    return [
        ("Viable steps that move a layer to the image's branch", f"{moved.sum():,}", "one is described"),
        ("Their median change in mutation rate", f"{change('mean_mutation_rate'):+.2f}", "from under 0.02 to 5.5"),
        ("Their median change in fertility", f"{change('mean_fertility'):+.3f}", "from 0.93 to 0.96"),
    ]


def mutagen(r: Results) -> list[Row]:
    """Measure what random images do to the mutation rate, which takes an assay."""
    fold = accuracy = "no assay"
    if (m := r.mutagen) is not None:
        fold = _with(_estimate(m.fold, m.fold_low, m.fold_high), ".2f", f"{_p(m.p)}, n = {int(m.n_sources):,}")
        accuracy = _with(_estimate(m.r, m.r_low, m.r_high), ".2f", _p(m.r_p))
    return [
        ("Fold rise in mutation rate on random images", fold, "2.3, P < 0.000003"),
        ("That rise against accuracy, r", accuracy, "0.27, P = 0.0087"),
    ]


def fitness_effects(r: Results) -> list[Row]:
    """Measure the paper's Fig 6: the two peaks of the distribution of fitness effects, and how they changed."""
    peaks = {"lethal": "a peak", "deleterious": NOT_GIVEN, "nearly neutral": "a peak", "beneficial": NOT_GIVEN}
    rows = [
        (f"Mutant births that are {effect}", _share(r.shares.sel(mutations="any", effect=effect)), theirs)
        for effect, theirs in peaks.items()
    ]
    rows.append(("Single mutants that are lethal", _share(r.shares.sel(mutations="one", effect="lethal")), NOT_GIVEN))
    changes = [
        ("Lethal mutant births", "any", "lethal", "fell"),
        ("Lethal single mutants", "one", "lethal", NOT_GIVEN),
        ("Nearly neutral mutant births", "any", "nearly neutral", "rose"),
        ("Nearly neutral single mutants", "one", "nearly neutral", NOT_GIVEN),
    ]
    for title, mutations, effect, theirs in changes:
        windows = _first_and_last(r.shares_by_window.sel(mutations=mutations, effect=effect))
        texts = [f"{_share(own)} from generation {int(own.window):,}" for own in windows] or ["-", "-"]
        rows += [(f"{title}, first window", texts[0], NOT_GIVEN), (f"{title}, last window", texts[1], theirs)]
    windows = _first_and_last(r.shares_by_window.sel(mutations="any"))
    load = " to ".join(f"{float(own.mean_mutations):.1f}" for own in windows) or "-"
    return [
        *rows,
        ("Mutations in a mutant birth, first to last window", load, NOT_GIVEN),
        ("Lethal single-bit mutants, ancestor to final dominant", _scanned_lethals(r), NOT_GIVEN),
    ]


def _first_and_last(shares: xarray.Dataset) -> list[xarray.Dataset]:
    """Return the first and the last window that have enough births, or none if there are not two."""
    enough = np.flatnonzero(shares.n_births >= LEAST_BIRTHS)
    return [shares.isel(window=enough[0]), shares.isel(window=enough[-1])] if len(enough) > 1 else []


def _share(own: xarray.Dataset) -> str:
    return _with(_estimate(own.share, own.low, own.high), ".1%", f"{int(own['count']):,} of {int(own.n_births):,}")


def _scanned_lethals(r: Results) -> str:
    """Compare the scans of the two ends of the line of descent, by McNemar's exact test over sites."""
    lethal = {r.name_of(scan.genotype.values): scan.effect.values == 0 for scan in r.scans}
    before, after = lethal.get(f"the {r.ancestor_name}"), lethal.get("the final dominant")
    if before is None or after is None:
        return "no scan of both"
    changed = int((before != after).sum())
    p = scipy.stats.binomtest(int((before & ~after).sum()), changed).pvalue if changed else 1.0
    return f"{before.sum()} to {after.sum()} of {len(after)}, {_p(p)}"


def epistasis(r: Results) -> list[Row]:
    """Measure interactions between sites, beside what shuffled fertilities give."""
    found, shuffled = r.epistasis, r.shuffled_epistasis
    significant = f"{int(found.n_significant):,} of {int(found.n_tested):,}"
    sign = "-"
    if (pair := r.two_sites) is not None:
        verdict = "yes" if pair.sign_epistasis else "not shown"
        sign = f"{verdict} at sites {int(pair.site[0])} and {int(pair.site[1])}"
    return [
        ("Epistatic pairs, at an FDR of 5%", significant, "common"),
        ("The same with fertilities shuffled", f"{_null(shuffled.n_significant):.0f}", NOT_GIVEN),
        ("Positive interactions", number(float(found.positive), ".0%"), "about half"),
        ("Positive with fertilities shuffled", f"{_null(shuffled.positive):.0%}", NOT_GIVEN),
        ("Sign epistasis in the likeliest pair, chosen after the fact", sign, "yes at sites 37 and 83"),
    ]


def _null(shuffled: xarray.DataArray) -> Estimate:
    """Return the median of the shuffles, and the range that holds 95% of them."""
    return Estimate(*np.quantile(shuffled.values, [0.5, 0.025, 0.975]))


def variation(r: Results) -> list[Row]:
    """Measure how much the trainings of one genotype differ, and whether that goes with its fitness."""
    table = r.variation.to_dataframe()
    table["source"] = r.study.variant_phenotype.values[table.index]
    fittest = table[table.mean_fitness >= table.mean_fitness.quantile(0.9)]

    def typical(genotypes: Any, name: str) -> str:
        estimate = over_groups(median, genotypes.source.to_numpy(), genotypes[name].to_numpy())
        return _with(estimate, ".4f", f"n = {len(genotypes):,}")

    def extent(name: str) -> str:
        least, high, most = table[name].quantile([0, 0.99, 1])
        return f"{least:.3f} to {most:.3f}, 99% under {high:.3f}" if len(table) else "-"

    def against_fitness(trait: str) -> str:
        test = r.variation_test.sel(trait=trait)
        return _with(_estimate(test.r, test.low, test.high), ".2f", _p(test.p))

    return [
        ("SD of fertility between clones, median", typical(table, "sd_fertility"), NOT_GIVEN),
        ("SD of fertility, range", extent("sd_fertility"), "0.001 to 0.02, 99% under 0.012"),
        ("SD of fertility against fitness, r", against_fitness("fertility"), "0.52, P < 0.0001"),
        ("SD of survival between clones, median", typical(table, "sd_survival_rate"), "0.09"),
        ("SD of survival, range", extent("sd_survival_rate"), "0 to 0.4"),
        ("SD of survival against fitness, r", against_fitness("survival_rate"), "0.002, P > 0.73"),
        ("SD of survival in the fittest tenth, median", typical(fittest, "sd_survival_rate"), "low"),
    ]


def _estimate(value: xarray.DataArray, low: xarray.DataArray, high: xarray.DataArray) -> Estimate:
    return Estimate(float(value), float(low), float(high))


def _with(estimate: Estimate, style: str, note: str) -> str:
    """Format an estimate and a note on it, or only a dash if there is no estimate."""
    return f"{estimate:{style}}, {note}" if np.isfinite(estimate.value) else "-"


def _p(p: float | xarray.DataArray) -> str:
    return "P < 0.000001" if p < 1e-6 else f"P = {number(float(p), '.2g')}"
