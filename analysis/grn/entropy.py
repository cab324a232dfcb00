"""Omega(f), the share of all networks at each fitness, from the chains' histograms."""

import numpy as np
import xarray

from ...model.grn.weights import filled
from ..tally import jackknife, ratio

MIN_ROUND_TRIPS = 10
MIN_FLATNESS = 0.1


def genotypic_entropy(chains: xarray.Dataset, weights: xarray.Dataset) -> xarray.Dataset:
    """`log10_omega(bin)` with its error, and the `flatness`, `round_trips` and verdict `converged` of all chains.

    The estimate is NaN unless every chain has made a round trip, they have made MIN_ROUND_TRIPS in all, and
    their joint histogram has MIN_FLATNESS.
    """
    histogram, rough = chains.histogram.astype(float), weights.log10_omega.compute()
    factor = rough.copy(data=10 ** filled(rough.values))

    def log10_omega(counts: xarray.DataArray) -> xarray.DataArray:
        omega = counts * factor
        return xarray.ufuncs.log10(ratio(omega.where(counts > 0), omega.sum("bin")))

    estimate = jackknife(log10_omega, histogram, dim="chain")
    visits = histogram.sum("chain").isel(bin=np.flatnonzero(np.isfinite(rough.values)))
    flatness, trips = ratio(visits.min(), visits.mean()), chains.round_trips
    converged = (trips.min() >= 1) & (trips.sum() >= MIN_ROUND_TRIPS) & (flatness >= MIN_FLATNESS)
    return xarray.Dataset(
        {
            "log10_omega": estimate.value.where(converged),
            "log10_omega_error": estimate.error.where(converged),
            "flatness": flatness,
            "round_trips": trips.sum(),
            "converged": converged,
        }
    )


def steepening(log10_omega: np.ndarray) -> float | None:
    """The fitness from which Omega stays under half of the exponential that fits it from 0.2 to 0.7, if it does."""
    fitness = (np.arange(len(log10_omega)) + 0.5) / len(log10_omega)
    middle = (fitness > 0.2) & (fitness < 0.7)
    if not np.isfinite(log10_omega[middle]).all():
        return None
    line = np.polynomial.Polynomial.fit(fitness[middle], log10_omega[middle], 1)
    after = np.flatnonzero(log10_omega >= line(fitness) - np.log10(2))[-1] + 1
    return float(fitness[after]) if after < len(fitness) else None
