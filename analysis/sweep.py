"""One chapter on a whole sweep: each run's headline numbers against the swept settings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas
from matplotlib.figure import Figure

from .page import Chapter, Section, finish, panels, plain

# More lines than this could not be told apart, and the table has them all.
_MOST_LINES = 10


def chapter(
    name: str, cells: Sequence[Mapping[str, Any]], headlines: Sequence[Mapping[str, float]], notes: list[str]
) -> Chapter:
    """Each cell has the swept settings and `replicate`. Its headline is empty if it has no results."""
    keys = [key for key in cells[0] if key != "replicate"]
    labels = pandas.DataFrame([{key: str(cell[key]) for key in keys or ["replicate"]} for cell in cells])
    numbers = pandas.DataFrame(list(headlines), dtype=float).dropna(axis=1, how="all")
    findings = [f"{len(cells):,} runs, over {', '.join([*keys, 'replicates'])}.", *notes]
    if numbers.columns.empty:
        return Chapter(f"Sweep: {name}", findings)
    groups = numbers.groupby([labels[key] for key in labels], sort=False)
    means, errors, counts = groups.mean(), groups.sem(), groups.count().max(axis=1)
    table = [[*labels, "Runs", *numbers]]
    for row, label in enumerate(means.index.to_frame().values):
        shown = (_number(mean, error) for mean, error in zip(means.values[row], errors.values[row], strict=True))
        table.append([*label, str(counts.values[row]), *shown])
    text = "Points are runs and lines their means; ± is one standard error. Each run's own folder gives a full report."
    return Chapter(f"Sweep: {name}", findings, [Section("Across the sweep", text, _figure(labels, numbers), table)])


def _number(mean: float, error: float) -> str:
    digits = ",.0f" if abs(mean) >= 100 else ".3g"
    return (
        "-"
        if np.isnan(mean)
        else f"{mean:{digits}}"
        + ("" if np.isnan(error) else f"\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{error:{digits.replace('3', '2')}}")
    )


def _figure(labels: pandas.DataFrame, numbers: pandas.DataFrame) -> Figure:
    """The first setting runs along each panel, and each combination of the others has a line."""
    figure, panel = panels(3, -(-numbers.shape[1] // 3), height=2.6)
    places, ticks = pandas.factorize(labels.iloc[:, 0])
    lines = pandas.Series([", ".join(f"{k}={v[:12]}" for k, v in row.iloc[1:].items()) for _, row in labels.iterrows()])
    for axes, measure in zip(panel, numbers, strict=False):
        for number, line in enumerate(lines.unique()[:_MOST_LINES]):
            x, y = places[lines == line], numbers[measure][lines == line]
            axes.plot(x, y, ".", color=f"C{number}", alpha=0.4)
            axes.plot(y.groupby(x).mean(), color=f"C{number}", label=plain(line) if line and axes is panel[0] else None)
        axes.set_xticks(range(len(ticks)), [plain(tick[:12]) for tick in ticks], rotation=45 * (len(ticks) > 5))
        finish(axes, xlabel=plain(labels.columns[0]), ylabel=measure, xlim=(-0.4, len(ticks) - 0.6))
    for axes in panel[numbers.shape[1] :]:
        axes.remove()
    return figure
