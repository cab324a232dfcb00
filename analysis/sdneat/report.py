"""The page on an SDNEAT experiment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ...archive.schema import ArchiveError
from ...model.sdneat.agents import AgentTask
from ...model.sdneat.environments import Agents
from ...model.sdneat.network import Network
from ..page import Chapter, Section, panels
from .animation import animate
from .champions import best_run, champion
from .drawing import MOST_LINKS, draw_network
from .findings import LABELS, capital, findings, interval
from .statistics import LEAST_RUNS, effects, success

_COLOURS = {"neat": "#0072b2", "sdneat": "#d55e00", "control": "#009e73"}
_HISTORIES = {
    "best_fitness": "best fitness",
    "mean_fitness": "mean fitness",
    "n_species": "species",
    "mean_hidden_nodes": "hidden nodes",
    "mean_links": "enabled links",
    "duplicated_share": "share of genes duplicated",
}
_MEASURES = {
    "evaluations": ("Evaluations", ",.0f", ".2f", "ratio of evaluations"),
    "champion_fitness": ("Champion's fitness", ".5g", "+.2g", "difference in champion's fitness"),
    "unseen_score": ("Unseen score", ".3g", "+.2g", "difference in unseen score"),
}
_UNSEEN = {
    "poles": "The unseen score is the number of 625 other starts from which the poles stay up for 1,000 steps.",
    "poles-blind": "The unseen score is the number of the 625 starts that are passed; solving takes 200.",
    "agents": "The unseen score is on layouts that no run evolved on.",
    "gymnasium": "The unseen score is the mean return of 10 other episodes.",
}


def chapters(archives: Mapping[str, xarray.DataTree]) -> list[Chapter]:
    return [_chapter(archive, name) for name, archive in archives.items()]


def headline(archive: xarray.DataTree) -> dict[str, float]:
    """Means over the runs that have started. An unsolved one counts with the evaluations that it had."""
    labels = {"solved": "share solved", "evaluations": "evaluations", "champion_fitness": "champion's fitness"}
    runs = archive.to_dataset()[list(labels)].compute()
    means = runs.where(runs.evaluations > 0).mean("run")
    methods = list(enumerate(runs.method.values))
    return {f"{label}, {LABELS[m]}": float(means[name][row]) for name, label in labels.items() for row, m in methods}


def _chapter(archive: xarray.DataTree, name: str) -> Chapter:
    runs, task = archive.to_dataset().compute(), archive.attrs["settings"]["task"]
    title = f"Segmental duplication on {task}: {name}"
    numbers = effects(runs)
    measures = [m for m in _MEASURES if numbers["mean"].sel(measure=m).notnull().any()]
    method, run = best_run(runs, "sdneat" if runs.evaluations[runs.method == "sdneat"].any() else None)
    network = champion(archive, method, run)
    sections = [
        Section(
            "Success against evaluations",
            "Kaplan-Meier curves with 95% bands. An unsolved run counts for as long as it went; a tick marks its end.",
            _success(runs),
        ),
        Section(
            "Effect sizes",
            f"Means over runs, with 95% bootstrap intervals from {LEAST_RUNS} runs on. Evaluations are counted up to "
            f"{numbers.horizon:,}, and compared by their ratio. The control grows as much as SDNEAT, but by "
            "ordinary mutations. " + _UNSEEN.get(task, ""),
            _effects(numbers, measures) if numbers.sizes["pair"] else None,
            _table(numbers, measures),
        ),
        Section(
            "Growth of networks and species",
            "Medians and quartiles over the runs that are still going, for as long as a fifth of them are.",
            _histories(runs),
        ),
        Section(
            "The champion",
            f"The best of {LABELS[method]}, from run {run}, with {network.genes['enabled'].sum()} enabled links. "
            + f"The {MOST_LINKS} strongest are drawn. " * int(network.genes["enabled"].sum() > MOST_LINKS)
            + "Width is a weight's size, recurrent links bend, and each duplicated segment has a colour.",
            draw_network(network),
        ),
    ]
    if task == "agents":
        sections.append(_episodes(Agents.model_validate(archive.attrs["settings"]["agents"]), network))
    return Chapter(title, findings(runs, numbers), sections)


def _success(runs: xarray.Dataset) -> Figure:
    figure, (axes,) = panels(height=3.4)
    curves = success(runs)
    for method in runs.method.values:
        curve, own, colour = curves.sel({"method": method}), runs.sel({"method": method}), _COLOURS[method]
        axes.step(curve.evaluations, curve.solved, where="post", color=colour, label=LABELS[method])
        axes.fill_between(curve.evaluations, curve.low, curve.high, step="post", color=colour, alpha=0.15, linewidth=0)
        censored = curve.solved.sel(evaluations=np.unique(own.evaluations[~own.solved & (own.evaluations > 0)]))
        axes.plot(censored.evaluations, censored, "|", color=colour, markersize=9)
    axes.set(xlabel="evaluations", ylabel="share of runs solved", ylim=(-0.02, 1.02), xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.legend(loc="lower right")
    return figure


def _effects(numbers: xarray.Dataset, measures: list[str]) -> Figure:
    figure, panel = panels(len(measures), height=1.7)
    for axes, measure in zip(panel, measures, strict=True):
        value, low, high = numbers.effect.sel(measure=measure).values.T
        rows = -np.arange(len(value))
        axes.axvline(1 if measure == "evaluations" else 0, color="#999", linewidth=0.8)
        axes.hlines(rows, low, high, color="#333")
        axes.plot(value, rows, "o", color="#333")
        axes.set(xlabel=_MEASURES[measure][3], ylim=(rows[-1] - 0.6, 0.6))
        axes.locator_params(axis="x", nbins=4)
        axes.set_yticks(rows, [_pair(pair) if axes is panel[0] else "" for pair in numbers.pair.values])
    return figure


def _pair(pair: str) -> str:
    return " vs ".join(LABELS[method] for method in pair.split(" vs "))


def _table(numbers: xarray.Dataset, measures: list[str]) -> list[list[str]]:
    table = [["", *(_MEASURES[measure][0] for measure in measures)]]
    for method in numbers.method.values:
        means = numbers["mean"].sel({"method": method})
        table.append([capital(LABELS[method]), *(interval(means.sel(measure=m), _MEASURES[m][1]) for m in measures)])
    for pair in numbers.pair.values:
        effect = numbers.effect.sel(pair=pair)
        table.append([capital(_pair(pair)), *(interval(effect.sel(measure=m), _MEASURES[m][2]) for m in measures)])
    return table


def _histories(runs: xarray.Dataset) -> Figure:
    figure, panel = panels(3, 2, height=2.4)
    for method in runs.method.values:
        going = runs.best_fitness.sel({"method": method}).count("run").values
        shown = int((going >= max(1, going[0] / 5)).sum())
        for axes, (name, label) in zip(panel, _HISTORIES.items() if shown else (), strict=False):
            low, middle, high = np.nanquantile(runs[name].sel({"method": method})[:, :shown], [0.25, 0.5, 0.75], axis=0)
            look: Any = {"color": _COLOURS[method], "marker": "." * (shown < 3)}
            axes.plot(middle, label=LABELS[method], linewidth=1.2, **look)
            axes.fill_between(range(shown), low, high, color=_COLOURS[method], alpha=0.12, linewidth=0)
            axes.set(xlabel="generation", ylabel=label)
    panel[0].legend()
    return figure


def _episodes(settings: Agents, network: Network) -> Section:
    task = AgentTask(settings, np.random.SeedSequence(0), network.interface.recurrent, 1)
    if network.interface != task.interface:
        raise ArchiveError("the archive is damaged: its networks do not fit the robot")
    episodes = []
    for index, environment in enumerate(settings.environments):
        film, score = task.film(network.genes, index)
        episodes.append((f"{environment.name[:24]}: score {score:.2f}", film, task.unseen[index].walls))
    scores = zip(settings.environments, task.unseen_scores(network.genes), strict=True)
    return Section(
        "The champion at work",
        "On the first unseen layout of each environment. The robot and its path are blue, goals green, obstacles "
        "grey and pursuers orange.",
        animate(episodes),
        [("Environment", "Mean score on unseen layouts"), *((each.name, f"{score:.2f}") for each, score in scores)],
    )
