"""The paper's figures, drawn from an archive. Bands are one standard error either way."""

from collections.abc import Callable, Mapping
from typing import Any

import dask
import numpy as np
import xarray
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...model.grn.names import ARRIVAL_BAND, BINS
from ..page import Chapter, Section, finish, panels
from . import statistics as st
from .drawing import draw_network
from .entropy import steepening
from .findings import TOP, Study, comparison, estimates, findings

_LOOKS: dict[str, dict[str, str]] = {
    "sampled": {"label": "sampled", "color": "#0072b2", "linestyle": "--"},
    "evo50": {"label": "Evo50", "color": "#e69f00"},
    "evo90": {"label": "Evo90", "color": "#009e73"},
    "random": {"label": "random", "color": "#777777", "linestyle": ":"},
}
_MOTIFS = {
    "n_mutual_activation": "mutual activations",
    "n_mutual_repression": "mutual repressions",
    "n_coherent_feedforward": "coherent feed-forward loops",
    "n_positive_feedback": "positive feedback loops",
    "n_mutual_activation_auto": "mutual activations with\nboth auto-activations",
    "n_mutual_repression_auto": "mutual repressions with\nboth auto-activations",
}
_ROBUSTNESS_BINS = 80
_SCATTERED = 2000


def _curves(axes: Any, curves: dict[str, xarray.Dataset], **labels: Any) -> None:
    """Each group's estimate against its one coordinate."""
    for group, curve in dask.compute(curves)[0].items():
        (x,) = curve.coords.values()
        if curve.value.notnull().any():
            axes.plot(x, curve.value, linewidth=1.3, **_LOOKS[group])
            low, high = curve.value - curve.error, curve.value + curve.error
            axes.fill_between(x, low, high, color=_LOOKS[group]["color"], alpha=0.25, linewidth=0)
    finish(axes, **labels)


def _fit_to_levels(axes: Any) -> None:
    """Leave out the levels that hold next to nothing."""
    seen = [x for line in axes.lines for x, y in line.get_xydata() if y > 0.001]
    if seen:
        axes.set_xlim(min(seen) - 0.5, max(seen) + 0.5)
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _counts(study: Study, labels: dict[str, str], columns: int, with_random: bool = True) -> Figure:
    """Distributions in the top bin of fitness, one panel for each variable."""
    figure, panel = panels(columns, len(labels) // columns, height=2.7)
    length = min(500, max(study.settings["genes"], study.settings["edges"]) + 1)
    for axes, (name, label) in zip(panel, labels.items(), strict=True):
        curves = {
            "sampled": st.distribution(study.sampled, study.sampled[name], length, TOP),
            "evo50": st.distribution(study.evo50, study.evo50[name], length, TOP, like=study.sampled),
        }
        if with_random:
            curves["random"] = st.distribution(study.random, study.random[name], length)
        _curves(axes, curves, xlabel=label, ylabel="probability")
        _fit_to_levels(axes)
    return figure


def _trajectory(study: Study, group: str) -> xarray.Dataset:
    return st.trajectory(getattr(study, group), study.settings[group]["generations"])


def _mark_steepening(study: Study, draw_line: Callable[..., Any]) -> None:
    if study.entropy is not None and (fitness := steepening(study.entropy.log10_omega.values)):
        draw_line(fitness, color="#777", linewidth=0.6)


def entropy(study: Study) -> Figure:
    figure, (axes,) = panels(height=3.6)
    curves = {}
    if study.entropy is not None:
        estimate = study.entropy[["log10_omega", "log10_omega_error"]].assign_coords(bin=(np.arange(BINS) + 0.5) / BINS)
        curves["sampled"] = estimate.rename(log10_omega="value", log10_omega_error="error")
    _curves(axes, curves, xlabel="fitness $f$", ylabel=r"$\log_{10} \Omega(f)$", xlim=(0, 1))
    lineages, other = _trajectory(study, "evo50").value.compute(), axes.twinx()
    other.plot(lineages, lineages.generation, **_LOOKS["evo50"])
    other.set(ylabel="generation of Evo50", ylim=(lineages.generation[-1], 0))
    other.spines.right.set_visible(True)
    other.legend(handles=[*axes.lines, *other.lines], loc="lower left")
    if axes.get_legend():
        axes.get_legend().remove()
    _mark_steepening(study, axes.axvline)
    return figure


def _by_fitness(study: Study, axes: Any, name: str, **labels: Any) -> None:
    groups = {"sampled": study.sampled, "evo50": st.on_arrival(study.evo50), "evo90": st.on_arrival(study.evo90)}
    curves = {group: st.by_fitness(samples, name) for group, samples in groups.items()}
    _curves(axes, curves, xlabel="fitness $f$", **labels)


def robustness(study: Study) -> Figure:
    figure, (axes,) = panels(height=3.6)
    _by_fitness(study, axes, "robustness", ylabel="mean robustness $r$", xlim=(0, 1))
    return figure


def robustness_distributions(study: Study) -> Figure:
    figure, panel = panels(3)
    for axes, fitness_bin in zip(panel, (50, 80, TOP), strict=True):
        curves = {}
        for group, like in (("sampled", None), ("evo50", study.sampled)):
            samples = getattr(study, group)
            index = (samples.robustness * _ROBUSTNESS_BINS).astype(int).clip(max=_ROBUSTNESS_BINS - 1)
            curve = st.distribution(samples, index, _ROBUSTNESS_BINS, fitness_bin, like)
            curves[group] = curve.assign_coords(level=(curve.level + 0.5) / _ROBUSTNESS_BINS)
        top = (fitness_bin + 1) / BINS
        title = f"$f$ from {fitness_bin / BINS:.2f} to {top:.2f}"
        _curves(axes, curves, xlabel="robustness $r$", ylabel="probability", title=title, xlim=(0.3 * top, top + 0.02))
        axes.set_ylim(bottom=0)
    return figure


def bistability(study: Study) -> Figure:
    figure, panel = panels(2, height=3.3)
    for axes, criterion in zip(panel, ("strict", "loose"), strict=True):
        _by_fitness(study, axes, f"bistable_{criterion}", ylabel="share bistable", title=criterion, xlim=(0, 1))
        axes.set_ylim(-0.02, 1.02)
    return figure


def fragility(study: Study) -> Figure:
    figure, panel = panels(2, height=3.6)
    counts = st.fitness_and_robustness(study.sampled)["count"].compute()
    scale = LogNorm(1, max(10, float(counts.max())))
    for axes, count, title in zip(panel, counts, ("monostable", "bistable"), strict=True):
        image = axes.imshow(
            count.where(count > 0).T, origin="lower", extent=(0, 1, 0, 1), norm=scale, interpolation="none"
        )
        axes.set(xlabel="fitness $f$", ylabel="robustness $r$", title=title)
    figure.colorbar(image, ax=panel, label="networks")
    return figure


def _some(samples: xarray.Dataset, low: float, high: float) -> np.ndarray:
    """The indices of evenly spaced samples within a range of fitness."""
    chosen = np.flatnonzero((samples.fitness >= low) & (samples.fitness < high))
    return chosen[:: len(chosen) // _SCATTERED + 1]


def paths(study: Study) -> Figure:
    figure, (left, right) = panels(2, height=3.3)
    curves = {}
    for group, samples in (("sampled", study.sampled), ("evo50", st.on_arrival(study.evo50))):
        curve = st.distribution(samples, (samples.n_paths - 1) // 10, 40, TOP)
        curves[group] = curve.assign_coords(level=10 * curve.level + 5.5)
        chosen = _some(samples, ARRIVAL_BAND[0], ARRIVAL_BAND[1] if group == "evo50" else 2)
        if len(chosen):
            look = {key: _LOOKS[group][key] for key in ("color", "label")}
            points = samples[["n_paths", "n_essential"]].isel(sample=chosen).compute()
            right.scatter(points.n_paths, points.n_essential, s=5, alpha=0.5, linewidth=0, rasterized=True, **look)
    _curves(left, curves, xlabel="paths, in bins of ten", ylabel="probability", xlim=(0, 400))
    left.set_ylim(bottom=0)
    finish(right, xlabel="paths", ylabel="essential edges", xlim=(-10, 1000))
    return figure


def steady_state(study: Study) -> Figure:
    figure, panel = panels(2)
    for axes, first, title in zip(panel, (True, False), ("first arrival", "steady state"), strict=True):
        runs = max(1, study.settings["steady"]["runs"])
        curves = st.by_run(st.at_the_cap(study.steady, first), runs, study.settings["edges"] + 1).value.compute()
        for number, curve in enumerate(curves):
            if curve.notnull().any():
                axes.plot(curve.level, curve, linewidth=1, color=f"C{number % 10}")
        finish(axes, xlabel="essential edges", ylabel="probability", title=title)
        _fit_to_levels(axes)
    return figure


def speed(study: Study) -> Figure:
    figure, (axes,) = panels()
    curves = {group: _trajectory(study, group) for group in ("evo50", "evo90")}
    _curves(axes, curves, xlabel="generation", ylabel="mean fitness of lineages")
    _mark_steepening(study, axes.axhline)
    return figure


def _example(study: Study) -> list[Section]:
    """A typical network: the one with the median count of essential edges among the fittest."""
    group = "evo50" if study.evo50.sizes["sample"] else "sampled"
    samples, settings = getattr(study, group), study.settings
    if not samples.sizes["sample"]:
        return []
    chosen = _some(samples, min(ARRIVAL_BAND[0], float(samples.fitness.max())), 2)
    index = chosen[np.argsort(samples.n_essential[chosen].values, kind="stable")[len(chosen) // 2]]
    network = samples.isel(sample=index).compute()
    text = (
        f"Sample {index} of {group}, typical of the fittest: fitness {float(network.fitness):.4f}, with "
        f"{int(network.n_essential)} essential edges. Each sweep of the input starts afresh from x = 0.5."
    )
    return [Section("One network", text, draw_network(network, settings["genes"], settings["beta"], settings["mu"]))]


_REWEIGHTED = "Networks with fitness of 0.99 or more. Evo50 is reweighted to the sampled networks' fitness."
_FIGURES: tuple[tuple[str, str, Callable[[Study], Figure]], ...] = (
    (
        "Fig 1. Genotypic entropy and the pace of evolution",
        "The share of all networks in each hundredth of fitness, and Evo50's mean fitness by generation. "
        "The vertical line is where Omega falls to half of the exponential that fits it from 0.2 to 0.7. "
        "Here and below, bands are one standard error.",
        entropy,
    ),
    (
        "Fig 2. Robustness against fitness",
        "Mean fitness after deleting one edge. The lineages' top bin ends at 0.991.",
        robustness,
    ),
    (
        "Fig 3. Distributions of robustness",
        "Evo50 is reweighted, in ten sub-bins, to the sampled networks' fitness.",
        robustness_distributions,
    ),
    (
        "Fig 4. Essential edges",
        _REWEIGHTED,
        lambda study: _counts(study, {"n_essential": "essential edges"}, 1, with_random=False),
    ),
    (
        "Fig 5. Effective nodes",
        f"Genes with a path to the output. {_REWEIGHTED}",
        lambda study: _counts(study, {"n_effective": "effective nodes"}, 1),
    ),
    (
        "Fig 6. The emergence of bistability",
        "Strict: a gap of over 1e-6 between sweeps of the input. Loose: a gap of over 0.5.",
        bistability,
    ),
    ("Fig 7. Robustness with and without bistability", "Sampled networks, by the strict criterion.", fragility),
    (
        "Fig 8. Paths from input to output",
        "Sampled networks with fitness of 0.99 or more, and those of Evo50 from 0.99 to 0.991.",
        paths,
    ),
    (
        "Fig 9. Essential edges under a cap on fitness",
        "One line for each run: when all survivors first reach the cap, and afterwards.",
        steady_state,
    ),
    (
        "Fig S1. Evo50 and Evo90",
        "Mean fitness along the ancestry of each population's fittest network. The level line is Fig 1's.",
        speed,
    ),
    (
        "Fig S2. Auto-regulation",
        _REWEIGHTED,
        lambda study: _counts(
            study, {"n_auto_activation": "auto-activations", "n_auto_repression": "auto-repressions"}, 2
        ),
    ),
    ("Fig S3. Motifs", _REWEIGHTED, lambda study: _counts(study, _MOTIFS, 3)),
)


def chapters(archives: Mapping[str, xarray.DataTree]) -> list[Chapter]:
    return [_chapter(archive, name) for name, archive in archives.items()]


def headline(archive: xarray.DataTree) -> dict[str, float]:
    """The reference ensemble beside Evo50, at the top of fitness."""
    labels = {f"robustness {TOP}": "robustness", "essential": "essential edges", "strict": "fitness at bistability"}
    numbers, sides = estimates(Study.of(archive), labels), ("sampled", "evolved")
    return {
        f"{label}, {side}": float(numbers[f"{side} {key}"].value) for side in sides for key, label in labels.items()
    }


def _chapter(archive: xarray.DataTree, name: str) -> Chapter:
    study = Study.of(archive)
    numbers = estimates(study)
    text = "Pairs are sampled networks / Evo50, at fitness 0.99 and above unless stated; ± is one standard error."
    if not study.is_the_papers_model:
        text += " This run's model differs from the paper's, so the paper's numbers need not apply."
    table = [("", "This run", "Kaneko & Kikuchi"), *comparison(study, numbers)]
    sections = [Section("Beside the paper", text, table=table), *_example(study)]
    sections += [Section(title, caption, draw(study)) for title, caption, draw in _FIGURES]
    return Chapter(f"Gene regulatory networks: {name}", findings(study, numbers), sections)
