"""The paper's figures, drawn from a run's results."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import xarray
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..page import finish, panels, plain
from .drawing import draw_muller, draw_network
from .effects import RATIOS
from .genetics import FDR
from .results import LEAST_BIRTHS, Results
from .sweeps import PRESSURE, SOFT, STANDING
from .trends import genotype_frequencies

Data = TypeVar("Data", xarray.Dataset, xarray.DataArray)

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#999999"
LABELS = {
    "fitness": "mean fitness",
    "mutation_rate": "mutation rate",
    "robustness": "robustness",
    "fertility": "mean fertility",
    "survival_rate": "offspring survival",
    "viable": "share alive",
    "loss_weight": "loss_weight",
    "n_parameters": "parameters",
    "distance": "sites from the ancestor",
    "dispersion": "mutations: variance / mean",
    "genotype_richness": "genotypes",
    "site_diversity": "sites at which a pair differs",
}
_KINDS: dict[str, Any] = {"mutant": {"color": BLUE, "label": "mutants"}, "clone": {"color": GREY, "label": "clones"}}
_POINTS = 600


def smoothed(data: Data) -> Data:
    """Means over blocks of generations, so that a long run has at most `_POINTS`."""
    return data.coarsen(generation=-(-data.sizes["generation"] // _POINTS), boundary="trim").mean()


def _series(axes: Any, values: xarray.DataArray, **look: Any) -> None:
    values = smoothed(values)
    axes.plot(values.generation, values, **{"linewidth": 1.2, "color": BLUE, "marker": "." * (len(values) < 4), **look})
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.set_xlabel("generation")
    if values.name == "mutation_rate":
        _rate_scale(axes, "y")


def _rate_scale(axes: Any, side: str) -> None:
    """Logarithmic, but with room for a rate of 0."""
    getattr(axes, f"set_{side}scale")("symlog", linthresh=0.01, linscale=0.4)
    getattr(axes, f"{side}axis").set_major_formatter("{x:g}")


def _scatter(axes: Any, x: Any, y: Any, **look: Any) -> Any:
    return axes.scatter(x, y, **{"s": 12, "linewidth": 0, "rasterized": len(x) > 1000, **look})


def adaptation(r: Results) -> Figure:
    figure, (fitness, rate, robustness, path, pair, dispersion) = panels(3, 2, height=2.5)
    for axes, name in ((fitness, "fitness"), (rate, "mutation_rate"), (dispersion, "dispersion")):
        _series(axes, r.trends[name])
        finish(axes, ylabel=LABELS[name])
    dispersion.axhline(1, color=GREY, linewidth=0.7)
    for kind, look in _KINDS.items():
        _series(robustness, r.trends.robustness.sel(kind=kind), **look)
    finish(robustness, ylabel="robustness")
    t = smoothed(r.trends)
    _scatter(path, t.fitness, t.mutation_rate, c=t.generation)
    _rate_scale(path, "y")
    path.set(xlabel="mean fitness", ylabel="mutation rate")
    points = _scatter(pair, t.fitness, t.robustness.sel(kind="mutant"), c=t.generation)
    pair.set(xlabel="mean fitness", ylabel="robustness")
    figure.colorbar(points, cax=pair.inset_axes((0.08, 0.93, 0.45, 0.04)), orientation="horizontal", label="generation")
    return figure


def alleles(r: Results) -> Figure:
    figure = Figure((9, 3.2), layout="constrained")
    curves, times = figure.subplots(1, 2, width_ratios=[2.2, 1])
    fixed = r.fixations
    for site in np.flatnonzero(r.trends.frequency.max("generation") > 0.02):
        if site not in fixed.site:
            _series(curves, r.trends.frequency[:, site], color="#ccc", linewidth=0.6)
    for site in fixed.site.values[fixed.kind.values == STANDING]:
        _series(curves, r.trends.frequency[:, site], color=GREEN, linewidth=0.6)
    for synonymous, colour, label in ((False, BLUE, "non-synonymous"), (True, ORANGE, "synonymous")):
        own = r.new_fixations.isel(site=r.new_fixations.synonymous.values == synonymous)
        for site in own.site.values:
            _series(curves, r.trends.frequency[:, site], color=colour, linewidth=0.9)
        if own.sizes["site"]:
            fills = ["none" if kind == PRESSURE else colour for kind in own.kind.values]
            times.scatter(own.relative_fitness, own.time, 24, facecolors=fills, edgecolors=colour)
            times.plot([], [], "o", color=colour, markersize=4, label=label)
    finish(curves, ylabel="frequency of the mutant allele", ylim=(-0.02, 1.02))
    finish(times, xlabel="relative fitness at origin", ylabel="generations to fix")
    return figure


def muller(r: Results) -> Figure:
    figure = Figure((9, 5.6), layout="constrained")
    clones, fitness, rate = figure.subplots(3, sharex=True, height_ratios=[3, 1.2, 1.2])
    draw_muller(clones, smoothed(r.clones))
    _series(rate, r.trends.mutation_rate, color="#333")
    _series(fitness, r.trends.fitness)
    clones.set_xlabel("")
    fitness.set(xlabel="", ylabel="mean fitness")
    rate.set_ylabel("mutation rate")
    for axes in (fitness, rate):
        axes.margins(x=0)
    return figure


def focal_site(r: Results) -> int:
    """Choose the slowest soft sweep, or else the slowest fixation, or else the allele that came nearest to one."""
    if r.fixations.sizes["site"]:
        kinds = r.fixations.kind.values
        return int(r.fixations.site[np.lexsort([r.fixations.time, kinds != STANDING, kinds == SOFT])[-1]])
    return int(r.trends.frequency.values.max(axis=0).argmax())


def sweep(r: Results) -> Figure:
    figure = Figure((9, 3.2), layout="constrained")
    curves, traits = figure.subplots(1, 2, width_ratios=[2.2, 1])
    study, site = r.study, focal_site(r)
    carriers = np.flatnonzero(study.variant_genotype[:, site] != study.ancestral[site])
    chosen = np.sort(carriers[np.argsort(-study.peak_frequency.values[carriers], kind="stable")[:6]])
    _series(curves, r.trends.frequency[:, site], color="black")
    frequencies = genotype_frequencies(study, chosen).frequency.compute()
    for number, variant in enumerate(chosen):
        _series(curves, frequencies.sel(variant=variant), color=f"C{number}", linewidth=1)
        own = study.isel(variant=[variant])
        _scatter(traits, own.mean_fertility, own.mean_mutation_rate, color=f"C{number}", s=40)
    finish(curves, ylabel="frequency", ylim=(-0.02, 1.02))
    finish(traits, xlabel="fertility", ylabel="mutation rate", ylim=(0, None))
    return figure


def networks(r: Results, titles: Mapping[str, int]) -> Figure:
    """Steps of the line of descent, side by side."""
    figure, panel = panels(len(titles), height=3.8)
    for axes, (title, step) in zip(panel, titles.items(), strict=True):
        own = r.descent.isel(step=step)
        traits = f"fertility {float(own.mean_fertility):.3f}, mutation rate {float(own.mean_mutation_rate):.2g}"
        draw_network(axes, own.source.item(), r.dimensions, f"{title}\n{traits}" if own.mean_fertility else title)
    return figure


def _histogram(axes: Any, counts: Mapping[str, np.ndarray]) -> None:
    for kind, count in counts.items():
        if count.sum():
            look = _KINDS[kind] | {"fill": kind == "mutant", "color": BLUE if kind == "mutant" else "#333"}
            axes.stairs(count / count.sum(), np.append(RATIOS, RATIOS[-1] + 0.02) - 0.01, **look)
    finish(axes, xlabel="fitness over the parent's", ylabel="share")


def fitness_effects(r: Results) -> Figure:
    figure, (windows, overall) = panels(2)
    enough = r.effects["count"].sum("ratio") >= LEAST_BIRTHS
    for effect, colour in (("lethal", ORANGE), ("deleterious", GREEN), ("nearly neutral", BLUE)):
        shares = r.effects.share.sel(effect=effect).where(enough)
        windows.plot(shares.window, shares.sel(kind="mutant"), "o-", color=colour, markersize=4, label=effect)
        windows.plot(shares.window, shares.sel(kind="clone"), ":", color=colour)
    singles = r.shares_by_window.sel(mutations="one", effect="lethal")
    singles = singles.isel(window=singles.n_births.values >= LEAST_BIRTHS)
    if singles.sizes["window"]:
        bars = [singles.share - singles.low, singles.high - singles.share]
        look = {"color": "#333", "markersize": 3, "linewidth": 0.8, "label": "lethal, of single mutants"}
        windows.errorbar(singles.window, singles.share, bars, fmt="s--", **look)
    finish(windows, xlabel="first generation of the window", ylabel="share of births", ylim=(-0.03, 1.03))
    _histogram(overall, {kind: r.effects["count"].sel(kind=kind).sum("window").values for kind in _KINDS})
    return figure


def scans(r: Results) -> Figure:
    shown = r.scans[:4]
    figure, panel = panels(2, len(shown), height=2.4)
    for scan, sites, overall in zip(shown, panel[::2], panel[1::2], strict=True):
        for synonymous, colour, label in ((False, BLUE, "non-synonymous"), (True, ORANGE, "synonymous")):
            own = np.flatnonzero(scan.synonymous == synonymous)
            _scatter(sites, own, scan.effect[own], color=colour, label=label)
        finish(
            sites,
            xlabel="site",
            ylabel="fitness over the parent's",
            title=f"Mutants of {r.name_of(scan.genotype.values)}",
        )
        effects = {"mutant": scan.effect.dropna("site").values, "clone": scan.clone_effect.dropna("site").values}
        bins = {
            kind: np.where(each > 0, np.rint(each * 50).clip(1, len(RATIOS) - 1), 0) for kind, each in effects.items()
        }
        _histogram(overall, {kind: np.bincount(each.astype(int), minlength=len(RATIOS)) for kind, each in bins.items()})
    return figure


def diversity(r: Results) -> Figure:
    figure, (richness, pairs, sites) = panels(3, height=2.5)
    for axes, measure, label in (
        (richness, "richness", "distinct"),
        (pairs, "diversity", "share of pairs that differ"),
    ):
        _series(axes, r.trends[f"genotype_{measure}"], label="genotypes")
        _series(axes, r.trends[f"phenotype_{measure}"], label="sources", color=ORANGE)
        finish(axes, ylabel=label, ylim=(0, None))
    _series(sites, r.trends.site_diversity)
    finish(sites, ylabel=LABELS["site_diversity"], ylim=(0, None))
    return figure


def traits(runs: Mapping[str, Results], names: tuple[str, ...]) -> Figure:
    figure, panel = panels(3, len(names) // 3, height=2.4)
    for axes, name in zip(panel, names, strict=True):
        for number, (label, r) in enumerate(runs.items()):
            series = r.trends[name].sel(kind="mutant") if name == "robustness" else r.trends[name]
            text = plain(label) if axes is panel[0] else None
            look = {"color": f"C{number}", "label": text} if len(runs) > 1 else {}
            _series(axes, series, **look)
        from_consensus = name == "distance" and any(r.n_founding_genotypes > 1 for r in runs.values())
        finish(axes, ylabel="sites from founders' consensus" if from_consensus else LABELS[name])
    return figure


def variation(r: Results) -> Figure:
    figure, panel = panels(2, height=2.7)
    for axes, name in zip(panel, ("fertility", "survival_rate"), strict=True):
        _scatter(axes, r.variation.mean_fitness, r.variation[f"sd_{name}"], color=BLUE, alpha=0.6)
        finish(axes, xlabel="genotype's mean fitness", ylabel=f"SD of {name.replace('_', ' ')}", ylim=(0, None))
    return figure


def epistasis(r: Results) -> Figure:
    figure, (pairs, overall) = panels(2, height=3.6)
    coefficients, significant = r.epistasis.coefficient.values, r.epistasis.q.values < FDR
    tested = np.tri(len(coefficients), k=-1, dtype=bool) & np.isfinite(coefficients)
    if tested.any():
        limit = np.quantile(np.abs(coefficients[tested]), 0.98) + 1e-9
        pairs.set_facecolor("#ddd")
        figure.colorbar(
            pairs.imshow(coefficients, cmap="RdBu", vmin=-limit, vmax=limit, interpolation="none"), ax=pairs
        )
        groups = [coefficients[tested & significant], coefficients[tested & ~significant]]
        overall.hist(groups, 50, stacked=True, color=[BLUE, "#ccc"], label=["q < 0.05", "others"])
    finish(pairs, xlabel="site", ylabel="site")
    finish(overall, xlabel="interaction coefficient", ylabel="pairs of sites")
    return figure


def mutation(r: Results) -> Figure:
    figure, (sites, steps) = panels(2)
    sites.bar(np.arange(r.study.sizes["site"]), r.site_rates.rate, 1, color=BLUE, label="births in the run")
    if r.assay is not None:
        sites.plot(r.assay.site_rate.mean("assayed"), ".", color=ORANGE, markersize=4, label="assayed genotypes")
    finish(sites, xlabel="site", ylabel="mutations a birth")
    for kind, colour in (("neither", "#ccc"), ("mutator", ORANGE), ("anti-mutator", BLUE)):
        if (own := r.mutators.isel(step=r.mutators.kind.values == kind)).sizes["step"]:
            _scatter(steps, own.fertility_change, own.fold, color=colour, label=kind, s=20)
    finish(steps, xlabel="change in fertility", ylabel="fold change in mutation rate", yscale="log")
    return figure


def mutagen(means: xarray.Dataset) -> Figure:
    figure, (rates, rise) = panels(2)
    _scatter(rates, means.mutation_rate, means.on_noise, color=BLUE, s=20)
    ends = [0, max(0.01, means.on_noise.values.max(initial=0), means.mutation_rate.values.max(initial=0))]
    rates.plot(ends, ends, color=GREY, linewidth=0.7)
    _rate_scale(rates, "x")
    _rate_scale(rates, "y")
    finish(rates, xlabel="mutation rate on real images", ylabel="on random images")
    _scatter(rise, means.fertility, means.on_noise - means.mutation_rate, color=BLUE, s=20)
    finish(rise, xlabel="fertility", ylabel="rise in mutation rate")
    return figure
