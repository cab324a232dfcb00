"""Statistics of one group's samples. All are lazy, and give a `value` and its standard `error`.

Errors come from a jackknife over independent chains or lineages, because samples within one are correlated.
A lineage counts a network once for each generation that it stays on it.
"""

from typing import Any

import numpy as np
import xarray

from ...model.grn.names import ARRIVAL_BAND, BINS
from ..tally import jackknife, ratio, tally

SUB_BINS = 10
_MOST_UNITS = 50


def _weights(samples: xarray.Dataset) -> xarray.DataArray:
    return samples.weight.astype(float) * samples.get("duration", 1)


def _units(samples: xarray.Dataset) -> dict[str, tuple[xarray.DataArray, int]]:
    """Chains or lineages, pooled if there are many. Random networks are each independent."""
    number = samples.get("chain", samples.get("lineage"))
    if number is None:
        number = xarray.DataArray(np.arange(samples.sizes["sample"]), dims="sample")
    # The last sample is that of the highest number, or near enough for a count of units.
    count = min(_MOST_UNITS, int(number[-10_000:].max()) + 1) if number.size else 1
    return {"unit": (number % count, count)}


def _bin(values: xarray.DataArray, bins: int) -> xarray.DataArray:
    return (values.astype(float) * bins).clip(max=bins - 0.5).fillna(-1).astype(int)


def _centres(bins: int) -> np.ndarray:
    return (np.arange(bins) + 0.5) / bins


def on_arrival(samples: xarray.Dataset) -> xarray.Dataset:
    """Lineages without their networks above 0.991, which are fitter than nearly all of the chains' top bin."""
    return samples.assign(weight=samples.weight * (samples.fitness < ARRIVAL_BAND[1]))


def by_fitness(samples: xarray.Dataset, name: str, bins: int = BINS) -> xarray.Dataset:
    """The mean of a variable in each bin of fitness (Figs 2 and 6)."""
    axes, weights = _units(samples) | {"fitness": (_bin(samples.fitness, bins), bins)}, _weights(samples)
    result = jackknife(ratio, tally(weights * samples[name], axes), tally(weights, axes))
    return result.assign_coords(fitness=_centres(bins))


def _sub_bins(samples: xarray.Dataset, fitness_bin: int | None) -> dict[str, tuple[xarray.DataArray, int]]:
    if fitness_bin is None:
        return {"sub_bin": (xarray.zeros_like(samples.weight), 1)}
    return {"sub_bin": (_bin(samples.fitness, BINS * SUB_BINS) - fitness_bin * SUB_BINS, SUB_BINS)}


def mean(
    samples: xarray.Dataset,
    values: xarray.DataArray,
    fitness_bin: int | None = None,
    like: xarray.Dataset | None = None,
) -> xarray.Dataset:
    """The mean of some values, one for each sample, within a bin of fitness.

    With `like`, the bin's ten sub-bins are reweighted to the shares that they have there, as in the paper.
    Sub-bins that `samples` lacks are left out.
    """
    axes, weights = _units(samples) | _sub_bins(samples, fitness_bin), _weights(samples)
    return _reweighted(tally(weights * values, axes), tally(weights, axes), fitness_bin, like)


def distribution(
    samples: xarray.Dataset,
    index: xarray.DataArray,
    length: int,
    fitness_bin: int | None = None,
    like: xarray.Dataset | None = None,
) -> xarray.Dataset:
    """The probability of each `level` of an index from 0 to `length` - 1; otherwise as `mean`."""
    axes, weights = _units(samples) | _sub_bins(samples, fitness_bin), _weights(samples)
    result = _reweighted(tally(weights, axes | {"level": (index, length)}), tally(weights, axes), fitness_bin, like)
    return result.assign_coords(level=np.arange(length))


def _reweighted(
    sums: xarray.DataArray, counts: xarray.DataArray, fitness_bin: int | None, like: xarray.Dataset | None
) -> xarray.Dataset:
    def statistic(
        sums: xarray.DataArray, counts: xarray.DataArray, shares: xarray.DataArray | None = None
    ) -> xarray.DataArray:
        shares = counts if shares is None else shares * (counts > 0)
        return ratio((ratio(sums, counts) * shares).sum("sub_bin"), shares.sum("sub_bin"))

    shares = [] if like is None else [tally(_weights(like), _sub_bins(like, fitness_bin))]
    return jackknife(statistic, sums, counts, *shares)


def trajectory(lineages: xarray.Dataset, generations: int) -> xarray.Dataset:
    """The lineages' mean fitness in each generation (Figs 1 and S1)."""
    units = _units(lineages)

    def present(amount: xarray.DataArray) -> xarray.DataArray:
        arrive, leave = (
            tally(amount, units | {"generation": (at, generations + 1)})
            for at in (lineages.generation, lineages.generation + lineages.duration)
        )
        return (arrive - leave).cumsum("generation")

    weight = lineages.weight.astype(float)
    result = jackknife(ratio, present(weight * lineages.fitness), present(weight))
    return result.assign_coords(generation=np.arange(generations + 1))


def fitness_and_robustness(samples: xarray.Dataset) -> xarray.Dataset:
    """The `count` of networks by strict bistability, fitness and robustness (Fig 7)."""
    axes = {name: (_bin(samples[name], BINS), BINS) for name in ("fitness", "robustness")}
    counts = tally(_weights(samples), {"bistable": (samples.bistable_strict, 2)} | axes)
    return xarray.Dataset({"count": counts}, {"bistable": [False, True]} | dict.fromkeys(axes, _centres(BINS)))


def monostable_span(samples: xarray.Dataset, name: str) -> xarray.Dataset:
    """The fitness at which networks turn bistable, as the area above the curve of Fig 6.

    It uses every bin, so it is steadier than the point at which the curve crosses a half.
    Empty bins take the mean of their group of five, and it is NaN if a whole group is empty.
    """
    axes, weights = _units(samples) | {"fitness": (_bin(samples.fitness, BINS), BINS)}, _weights(samples)

    def area(monostable: xarray.DataArray, counts: xarray.DataArray) -> xarray.DataArray:
        shares: Any = ratio(monostable, counts).coarsen(fitness=5)
        return shares.mean().mean("fitness", skipna=False)

    return jackknife(area, tally(weights * ~samples[name], axes), tally(weights, axes))


def at_the_cap(steady: xarray.Dataset, first_arrival: bool) -> xarray.Dataset:
    """The steady runs' samples from their first arrival at the cap, or from the steady state (Fig 9)."""
    return steady.assign(weight=steady.weight * (steady.first_arrival == first_arrival))


def by_run(steady: xarray.Dataset, runs: int, length: int) -> xarray.Dataset:
    """Each steady run's own distribution of essential edges. One run gives no error."""
    lineage, weights = {"lineage": (steady.lineage, runs)}, _weights(steady)
    counts = tally(weights, lineage | {"level": (steady.n_essential, length)})
    return xarray.Dataset({"value": ratio(counts, tally(weights, lineage))}, {"level": np.arange(length)})
