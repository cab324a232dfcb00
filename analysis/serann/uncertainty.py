"""95% intervals for figures whose observations depend on one another.

Neighbouring generations are alike, and births share genotypes and trainings, so the usual formulas would give
intervals that are far too narrow. All of these describe one run. Only replicates show how runs differ.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

# A statistic takes one array for each series, and reduces their last axis.
Statistic = Callable[..., np.ndarray]

_RESAMPLES = 1000
_RESAMPLES_AT_ONCE = 100
_FEWEST_UNITS = 3


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. Whatever the data cannot give is NaN.

    >>> f"{Estimate(0.5, 0.25, 0.75):.0%}"
    '50% (25% to 75%)'
    """

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    def __format__(self, style: str) -> str:
        if not np.isfinite([self.value, self.low, self.high]).all():
            return number(self.value, style)
        return f"{number(self.value, style)} ({number(self.low, style)} to {number(self.high, style)})"


def number(value: float, style: str) -> str:
    """Format a number for a table: a dash if it is missing, and never with an exponent."""
    if not np.isfinite(value):
        return "-"
    text = format(value, style)
    return np.format_float_positional(float(text), trim="-") if "e" in text else text


def mean(values: np.ndarray) -> np.ndarray:
    """Return the mean along the last axis."""
    return values.mean(axis=-1)


def median(values: np.ndarray) -> np.ndarray:
    """Return the median along the last axis."""
    return np.median(values, axis=-1)


def ratio_of_sums(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Return one sum over another, along the last axis, or NaN where there is nothing to divide by."""
    total = bottom.sum(axis=-1)
    return top.sum(axis=-1) / np.where(total > 0, total, np.nan)


def pearson(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return Pearson's correlation along the last axis, or NaN unless there are three points and both vary."""
    if x.shape[-1] < 3:
        return np.full(x.shape[:-1], np.nan)
    x, y = x - x.mean(axis=-1, keepdims=True), y - y.mean(axis=-1, keepdims=True)
    spread_x, spread_y = np.sqrt(mean(x**2)), np.sqrt(mean(y**2))
    both_vary = (spread_x > 1e-9) & (spread_y > 1e-9)
    return mean(x * y) / np.where(both_vary, spread_x * spread_y, np.nan)


def over_generations(statistic: Statistic, *series: np.ndarray, seed: int = 0) -> Estimate:
    """Estimate a statistic of series by generation, with an interval from a circular block bootstrap.

    A block is twice as long as the series take to forget their past, but at most a third of their length.
    Generations in which any series is NaN are left out, and fewer than six get no interval.
    """
    columns = _complete(*series)
    length = len(columns[0])
    if not length:
        return Estimate()
    value = float(statistic(*columns))
    if length < 2 * _FEWEST_UNITS:
        return Estimate(value)
    memory = max(_autocorrelation_time(column) for column in columns)
    block = min(int(np.ceil(2 * memory)), length // _FEWEST_UNITS)
    rng, draws = np.random.default_rng(seed), []
    for _ in range(_RESAMPLES // _RESAMPLES_AT_ONCE):
        starts = rng.integers(length, size=(_RESAMPLES_AT_ONCE, -(-length // block), 1))
        chosen = (starts + np.arange(block)).reshape(_RESAMPLES_AT_ONCE, -1)[:, :length] % length
        draws.append(statistic(*(column[chosen] for column in columns)))
    return _from_resamples(value, np.concatenate(draws), length // block)


def over_groups(statistic: Statistic, groups: np.ndarray, *values: np.ndarray, seed: int = 0) -> Estimate:
    """Estimate a statistic of observations that come in groups, with an interval from resampling whole groups.

    `groups` labels each observation. Those with a NaN are left out, and fewer than three groups get no interval.
    """
    groups, *columns = _complete(groups, *values)
    if not len(groups):
        return Estimate()
    value = float(statistic(*columns))
    labels, group_of = np.unique(groups, return_inverse=True)
    if len(labels) < _FEWEST_UNITS:
        return Estimate(value)
    rng, draws = np.random.default_rng(seed), []
    for _ in range(_RESAMPLES):
        copies = np.bincount(rng.integers(len(labels), size=len(labels)), minlength=len(labels))[group_of]
        draws.append(statistic(*(column.repeat(copies) for column in columns)))
    return _from_resamples(value, np.array(draws), len(labels))


def proportion(hits: np.ndarray, groups: np.ndarray, *other_groups: np.ndarray) -> Estimate:
    """Estimate the share of observations that are hits, with Clopper and Pearson's interval for their effective number.

    Observations with one label in `groups` are taken to tell no more than one would, as births of one genotype do
    about whether it is lethal. The effective number is lower still if hits cluster in any of the `other_groups`.
    Labels are whole numbers from 0.
    """
    if not len(hits):
        return Estimate()
    share = float(hits.mean())
    effective = len(hits) ** 2 / (np.bincount(groups).astype(np.float64) ** 2).sum()
    for labels in (groups, *other_groups):
        variance = (np.bincount(labels, hits - share) ** 2).sum() / len(hits) ** 2
        if variance > 0:
            effective = min(effective, share * (1 - share) / variance)
    successes, failures = share * effective, (1 - share) * effective
    low = scipy.stats.beta.ppf(0.025, successes, failures + 1) if successes else 0.0
    high = scipy.stats.beta.ppf(0.975, successes + 1, failures) if failures else 1.0
    return Estimate(share, float(low), float(high))


def correlation(x: np.ndarray, y: np.ndarray) -> Estimate:
    """Estimate Pearson's correlation between independent points, with Fisher's interval if there are four."""
    x, y = _complete(x, y)
    value = float(pearson(x, y))
    if len(x) < 4 or not abs(value) < 1:
        return Estimate(value)
    margin = scipy.stats.norm.ppf(0.975) / np.sqrt(len(x) - 3)
    return Estimate(value, *np.tanh(np.arctanh(value) + np.array([-margin, margin])))


def count_of_events(count: int) -> Estimate:
    """Give a count of independent events the exact interval for a Poisson mean."""
    low = scipy.stats.gamma.ppf(0.025, count) if count else 0.0
    return Estimate(count, float(low), float(scipy.stats.gamma.ppf(0.975, count + 1)))


def quotient(top: Estimate, bottom: Estimate) -> Estimate:
    """Divide two positive estimates. The interval joins the far ends of theirs, so it errs on the wide side."""
    if not bottom.value > 0:
        return Estimate()
    if not bottom.low > 0:
        return Estimate(top.value / bottom.value)
    return Estimate(top.value / bottom.value, top.low / bottom.high, top.high / bottom.low)


def _complete(*columns: np.ndarray) -> list[np.ndarray]:
    """Keep the rows in which every column has a value."""
    table = np.array(columns, np.float64)
    return list(table[:, np.isfinite(table).all(axis=0)])


def _autocorrelation_time(series: np.ndarray) -> float:
    """Return how many generations tell as much as one independent one would."""
    centred = series - series.mean()
    covariances = np.correlate(centred, centred, "full")[len(series) - 1 :]
    if covariances[0] <= 0:
        return 1.0
    # From the first lag that is not positive, the rest is mostly noise.
    lags = int(np.argmax(covariances <= 0))
    return 1 + 2 * float(covariances[1:lags].sum() / covariances[0])


def _from_resamples(value: float, draws: np.ndarray, units: int) -> Estimate:
    """Take a percentile interval, widened as Student's t would be, since a bootstrap of few units is too narrow."""
    draws = draws[np.isfinite(draws)]
    if not len(draws):
        return Estimate(value)
    tail = scipy.stats.norm.sf(np.sqrt(units / (units - 1)) * scipy.stats.t.ppf(0.975, units - 1))
    return Estimate(value, *np.quantile(draws, [tail, 1 - tail]))
