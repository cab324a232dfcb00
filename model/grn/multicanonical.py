"""Wang-Landau and entropic sampling. They know nothing of networks: a state is an array, with a symmetric
`propose(state, out, moves, rng)` and a `score(context, states, out)` from 0 to 1.

A chain is a few walkers that take turns, so that their proposals can be scored together.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..compiled import copy, inlined
from .names import BINS
from .weights import filled

_BLOCK = 5000
# A Wang-Landau stage that has not met every known bin ends after this share of the budget.
_LONGEST_STAGE = 1 / 32


@inlined
def bin_of(score: Any) -> int:
    return min(int(score * BINS), BINS - 1)


@inlined
def walk(
    propose: Any,
    moves: Any,
    score: Any,
    context: Any,
    walkers: np.ndarray,
    log_omega: np.ndarray,
    gain: float,
    histogram: np.ndarray,
    trips: np.ndarray,
    stops: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Metropolis steps toward equal time in every bin, from proposal `stops[0]` on. Returns the walkers at each later
    stop, and leaves them at the last.

    Every step adds `gain` to its bin's `log_omega`. `trips` holds the lowest and highest bin and each walker's number
    of journeys between them; it heads for the lowest while that number is odd.
    """
    count, size = walkers.shape
    states, proposed = np.empty((len(stops) - 1, count, size), walkers.dtype), walkers.copy()
    scores, barriers, bins = np.empty(count), np.empty(count), np.empty(count, np.int64)
    score(context, walkers, scores)
    for walker in range(count):
        bins[walker] = bin_of(scores[walker])
    for stop in range(1, len(stops)):
        done, first = stops[stop - 1], stops[stop - 1] % count
        while done < stops[stop]:
            last = min(count, first + stops[stop] - done)
            for walker in range(first, last):
                propose(walkers[walker], proposed[walker], moves, rng)
                barriers[walker] = rng.standard_exponential()
            score(context, proposed[first:last], scores[first:last])
            for walker in range(first, last):
                here, there = bins[walker], bin_of(scores[walker])
                # Accept with probability Omega(here) / Omega(there).
                if barriers[walker] >= log_omega[there] - log_omega[here]:
                    here = bins[walker] = there
                    copy(proposed[walker], walkers[walker])
                log_omega[here] += gain
                histogram[here] += 1
                trips[2 + walker] += here <= trips[0] if trips[2 + walker] % 2 else here >= trips[1]
            done, first = done + last - first, 0
        copy(walkers, states[stop - 1])
    return states


# `walk`, given all that comes before `walkers`.
Walk = Callable[..., np.ndarray]


def wang_landau(steps: Walk, walkers: np.ndarray, proposals: int, rng: np.random.Generator) -> np.ndarray:
    """Rough log10 Omega, to weigh bins by; NaN for those never reached.

    The gain halves whenever every known bin has been met again, until it falls to bins / time, which it then
    follows (Belardinelli and Pereyra's rule). The budget is fixed, so no bin can hold the run up.
    """
    log_omega, histogram, known = np.zeros(BINS), np.zeros(BINS, np.int64), np.zeros(BINS, bool)
    gain, stage_began = 1.0, 0
    for done in range(0, proposals, _BLOCK):
        floor = known.sum() / max(done, _BLOCK)
        stops = np.array([done, min(done + _BLOCK, proposals)])
        steps(walkers, log_omega, max(gain, floor), histogram, np.zeros(2 + len(walkers), np.int64), stops, rng)
        known |= histogram > 0
        # A bin found late must not start so far behind that the walker is trapped in it.
        log_omega[~known] = log_omega[known].min()
        if histogram[known].all() or done - stage_began >= _LONGEST_STAGE * proposals:
            gain, stage_began, histogram[:] = gain / 2, done, 0
    log10_omega = np.where(known, log_omega - log_omega.max(), np.nan) / np.log(10)
    return log10_omega - np.log10(np.nansum(10**log10_omega))


@dataclass(frozen=True, eq=False)
class Chain:
    """An entropic chain. `crossings` counts each walker's journeys between the lowest and the highest weighted bin."""

    walkers: np.ndarray
    proposals: int
    histogram: np.ndarray
    crossings: np.ndarray

    @classmethod
    def starting(cls, walkers: np.ndarray) -> "Chain":
        return cls(walkers, 0, np.zeros(BINS, np.int64), np.zeros(len(walkers), np.int64))

    @property
    def round_trips(self) -> int:
        return int((self.crossings // 2).sum())


def advance(
    steps: Walk, chain: Chain, log10_omega: np.ndarray, stops: np.ndarray, rng: np.random.Generator
) -> tuple[Chain, np.ndarray]:
    """The chain after `stops[-1]` proposals in all, and its walkers at each of the stops."""
    weighted = np.flatnonzero(np.isfinite(log10_omega))
    walkers, histogram = chain.walkers.copy(), chain.histogram.copy()
    trips, log_omega = np.array([*weighted[[0, -1]], *chain.crossings], np.int64), filled(log10_omega) * np.log(10)
    states = steps(walkers, log_omega, 0.0, histogram, trips, np.append(chain.proposals, stops), rng)
    return Chain(walkers, int(stops[-1]), histogram, trips[2:]), states
