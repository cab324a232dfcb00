"""Compare methods over independent runs. A run that has not solved its task is censored, never dropped."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np
import xarray

# The bootstrap's intervals are too narrow with fewer runs.
LEAST_RUNS = 10
_RESAMPLES, _BLOCK = 4000, 200
# The method under test comes first in each pair.
_ORDER = ("sdneat", "control", "neat")


def success(runs: xarray.Dataset) -> xarray.Dataset:
    """The Kaplan-Meier share of runs `solved` within each number of `evaluations`, by method.

    `low` and `high` bound it at 95%, by Greenwood's formula on the log-log scale. It is NaN where no run has gone.
    """
    times = np.unique(np.append(runs.evaluations.values, 0))
    curves = []
    for evaluations, solved in zip(runs.evaluations.values, runs.solved.values, strict=True):
        at_risk, events = _risks(evaluations, solved, times)
        with np.errstate(divide="ignore", invalid="ignore"):
            unsolved = np.cumprod(1 - events / np.maximum(at_risk, 1))
            error = np.sqrt(np.cumsum(np.where(events, events / (at_risk * (at_risk - events)), 0))) / np.log(unsolved)
        unsolved[(at_risk == 0) & (unsolved > 0)] = np.nan
        curves.append([1 - unsolved ** np.exp(z * np.nan_to_num(error, neginf=0)) for z in (0, 1.96, -1.96)])
    values = np.swapaxes(curves, 0, 1)
    names = ("solved", "low", "high")
    variables = {name: (("method", "evaluations"), each) for name, each in zip(names, values, strict=True)}
    return xarray.Dataset(variables, {"method": runs.method, "evaluations": times})


def horizon(runs: xarray.Dataset) -> int:
    """The evaluations up to which every method's curve is known."""
    evaluations, solved = runs.evaluations.values, runs.solved.values
    ends = evaluations.max(axis=1)
    open_ended = ((evaluations == ends[:, None]) & ~solved).any(axis=1)
    return int(ends[open_ended].min(initial=ends.max()))


def restricted_mean(evaluations: np.ndarray, solved: np.ndarray, limit: int, counts: np.ndarray) -> np.ndarray:
    """The area above the Kaplan-Meier curve up to `limit`, with each run taken `counts[..., run]` times.

    With no censoring it is the plain mean.
    """
    order = np.lexsort([~solved, evaluations])
    counts = counts[..., order]
    at_risk = counts.sum(axis=-1, keepdims=True) - counts.cumsum(axis=-1) + counts
    unsolved = np.cumprod(1 - counts * solved[order] / np.maximum(at_risk, 1), axis=-1)
    spans = np.diff(np.minimum(evaluations[order], limit), prepend=0, append=limit)
    return spans[0] + unsolved @ spans[1:]


def effects(runs: xarray.Dataset) -> xarray.Dataset:
    """Each method's `mean`, and each pair's `effect`, with 95% bootstrap intervals along `bound`.

    The `measure`s are the restricted mean of evaluations, whose effect is a ratio, and the champions' fitness and
    unseen score, whose effects are differences. Runs that have not started are left out.
    """
    runs = runs[["evaluations", "solved", "champion_fitness", "unseen_score"]].compute()
    limit, rng, methods = horizon(runs), np.random.default_rng(0), runs.method.values.tolist()
    means = np.full((3, len(methods), 1 + _RESAMPLES), np.nan)
    for index, method in enumerate(methods):
        own = runs.sel({"method": method})
        started = own.evaluations.values > 0
        evaluations, solved = own.evaluations.values[started], own.solved.values[started]
        means[0, index] = _resampled(partial(restricted_mean, evaluations, solved, limit), len(solved), rng)
        for row, name in ((1, "champion_fitness"), (2, "unseen_score")):
            scores = own[name].dropna("run").values
            means[row, index] = _resampled(partial(_weighted_mean, scores), len(scores), rng)

    pairs = list(combinations([method for method in _ORDER if method in methods], 2))
    first, second = (means[:, [methods.index(pair[side]) for pair in pairs]] for side in (0, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        contrasts = np.concatenate([first[:1] / second[:1], first[1:] - second[1:]])
    return xarray.Dataset(
        {
            "mean": (("measure", "method", "bound"), _bounds(means)),
            "effect": (("measure", "pair", "bound"), _bounds(contrasts)),
        },
        {
            "measure": ["evaluations", "champion_fitness", "unseen_score"],
            "method": methods,
            "pair": [" vs ".join(pair) for pair in pairs],
            "bound": ["value", "low", "high"],
        },
        {"horizon": limit},
    )


def _risks(evaluations: np.ndarray, solved: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many runs reached each of the sorted times, and how many were solved at it."""
    solutions = np.sort(evaluations[solved])
    events = solutions.searchsorted(times, "right") - solutions.searchsorted(times)
    return len(evaluations) - np.sort(evaluations).searchsorted(times), events


def _resampled(statistic: Callable[[np.ndarray], np.ndarray], runs: int, rng: np.random.Generator) -> np.ndarray:
    """A statistic of how often each run is taken: with each once, and then on each resample, if there are enough."""
    values = np.full(1 + _RESAMPLES, np.nan)
    if runs:
        values[0] = statistic(np.ones(runs))
    for start in range(1, len(values), _BLOCK) if runs >= LEAST_RUNS else ():
        values[start : start + _BLOCK] = statistic(rng.multinomial(runs, np.full(runs, 1 / runs), _BLOCK))
    return values


def _weighted_mean(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return counts @ (values / len(values))


def _bounds(values: np.ndarray) -> np.ndarray:
    ends = np.sort(values[..., 1:])[..., [int(0.025 * _RESAMPLES), int(0.975 * _RESAMPLES) - 1]]
    return np.concatenate([values[..., :1], ends], axis=-1)
