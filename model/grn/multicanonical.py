"""Wang-Landau and entropic sampling. They know nothing of networks: a state is an array, with a symmetric
`propose(state, out, moves, rng)` and a `score(context, state)` from 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..compiled import inlined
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
    state: np.ndarray,
    log_omega: np.ndarray,
    gain: float,
    histogram: np.ndarray,
    trips: np.ndarray,
    stops: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Metropolis steps toward equal time in every bin. Returns the state after each number of steps in `stops`.

    Every step adds `gain` to its bin's `log_omega`. `trips` holds the lowest and highest bin and the number of
    journeys between them, and the walker heads for the lowest while that number is odd.
    """
    states = np.empty((len(stops), len(state)), state.dtype)
    pair = np.empty((2, len(state)), state.dtype)
    for index in range(len(state)):
        pair[0, index] = state[index]
    current, here, done = 0, bin_of(score(context, state)), 0
    for stop in range(len(stops)):
        for _ in range(stops[stop] - done):
            propose(pair[current], pair[1 - current], moves, rng)
            barrier = rng.standard_exponential()
            there = bin_of(score(context, pair[1 - current]))
            # Accept with probability Omega(here) / Omega(there).
            if barrier >= log_omega[there] - log_omega[here]:
                here, current = there, 1 - current
            log_omega[here] += gain
            histogram[here] += 1
            trips[2] += here <= trips[0] if trips[2] % 2 else here >= trips[1]
        done = stops[stop]
        for index in range(len(state)):
            states[stop, index] = state[index] = pair[current, index]
    return states


# `walk`, given all that comes before `state`.
Walk = Callable[..., np.ndarray]


def wang_landau(steps: Walk, state: np.ndarray, proposals: int, rng: np.random.Generator) -> np.ndarray:
    """Rough log10 Omega, to weigh bins by; NaN for those never reached.

    The gain halves whenever every known bin has been met again, until it falls to bins / time, which it then
    follows (Belardinelli and Pereyra's rule). The budget is fixed, so no bin can hold the run up.
    """
    log_omega, histogram, known = np.zeros(BINS), np.zeros(BINS, np.int64), np.zeros(BINS, bool)
    gain, stage_began = 1.0, 0
    for done in range(0, proposals, _BLOCK):
        floor = known.sum() / max(done, _BLOCK)
        stops = np.array([min(_BLOCK, proposals - done)])
        steps(state, log_omega, max(gain, floor), histogram, np.zeros(3, np.int64), stops, rng)
        known |= histogram > 0
        # A bin found late must not start so far behind that the walker is trapped in it.
        log_omega[~known] = log_omega[known].min()
        if histogram[known].all() or done - stage_began >= _LONGEST_STAGE * proposals:
            gain, stage_began, histogram[:] = gain / 2, done, 0
    log10_omega = np.where(known, log_omega - log_omega.max(), np.nan) / np.log(10)
    return log10_omega - np.log10(np.nansum(10**log10_omega))


@dataclass(frozen=True, eq=False)
class Chain:
    """An entropic chain. `crossings` counts its journeys between the lowest and the highest weighted bin."""

    state: np.ndarray
    proposals: int
    histogram: np.ndarray
    crossings: int

    @property
    def round_trips(self) -> int:
        return self.crossings // 2


def advance(
    steps: Walk, chain: Chain, log10_omega: np.ndarray, stops: np.ndarray, rng: np.random.Generator
) -> tuple[Chain, np.ndarray]:
    """The chain after `stops[-1]` proposals in all, and its state at each of the stops."""
    weighted = np.flatnonzero(np.isfinite(log10_omega))
    state, histogram = chain.state.copy(), chain.histogram.copy()
    trips = np.array([weighted[0], weighted[-1], chain.crossings], np.int64)
    states = steps(state, filled(log10_omega) * np.log(10), 0.0, histogram, trips, stops - chain.proposals, rng)
    return Chain(state, int(stops[-1]), histogram, int(trips[2])), states
