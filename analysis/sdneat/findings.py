"""An SDNEAT experiment in words and numbers."""

import numpy as np
import xarray

from .statistics import LEAST_RUNS, effects

LABELS = {"neat": "NEAT", "sdneat": "SDNEAT", "control": "the control"}


def findings(runs: xarray.Dataset, numbers: xarray.Dataset | None = None) -> list[str]:
    """`numbers` is `effects(runs)`, if that is at hand."""
    numbers = effects(runs) if numbers is None else numbers
    started, solved = (runs.evaluations.values > 0).sum(axis=1), runs.solved.values.sum(axis=1)
    lines = []
    for method, count, done in zip(runs.method.values, started, solved, strict=True):
        own = numbers["mean"].sel({"method": method})
        line = f"{capital(LABELS[method])} solved {done} of {count} runs"
        if done:
            bound = "" if done == count else "at least "
            line += f", in a mean of {bound}{interval(own.sel(measure='evaluations'), ',.0f')} evaluations"
        elif count:
            line += f"; its champions' mean fitness is {interval(own.sel(measure='champion_fitness'), '.4g')}"
        lines.append(f"{line}.")
    for pair in numbers.pair.values:
        if pair.startswith("sdneat"):
            lines += _verdict(numbers.effect.sel(pair=pair), LABELS[pair.split()[-1]], solved.any(), started.min())
    if runs.unseen_score.notnull().any():
        champions, founders = (float(runs[name].mean()) for name in ("unseen_score", "random_score"))
        lines.append(
            f"On unseen cases, champions score {champions:.3g} on average, and random networks {founders:.3g}."
        )
    return lines


def _verdict(effect: xarray.DataArray, other: str, any_solved: bool, runs: int) -> list[str]:
    if runs < LEAST_RUNS:
        return [f"It takes at least {LEAST_RUNS} runs of each method to compare SDNEAT with {other}."]
    if any_solved:
        ratio = effect.sel(measure="evaluations")
        size, (better, worse) = (
            f"SDNEAT takes {interval(ratio, '.2f')} times the evaluations",
            (ratio[2] < 1, ratio[1] > 1),
        )
    else:
        gain = effect.sel(measure="champion_fitness")
        size, (better, worse) = (
            f"SDNEAT's champions differ in fitness by {interval(gain, '+.3g')}",
            (gain[1] > 0, gain[2] < 0),
        )
    verdict = "duplication helps" if better else "duplication hinders" if worse else "no clear difference"
    return [f"Against {other}: {verdict}. {size}."]


def interval(estimate: xarray.DataArray, style: str) -> str:
    value, low, high = estimate.values
    if np.isnan(value):
        return "-"
    return f"{value:{style}}" + ("" if np.isnan(high) else f" ({low:{style}} to {high:{style}})")


def capital(text: str) -> str:
    return text[0].upper() + text[1:]
