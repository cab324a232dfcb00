"""SplitMix64. Its state is one word in an array, so it is saved with a run, and is drawn from without a call."""

import numpy as np

from ..compiled import part

_STEP, _FIRST, _SECOND = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


@part
def uniform(rng: np.ndarray) -> float:
    """From 0 up to 1."""
    rng[0] += _STEP
    word = rng[0]
    word = (word ^ (word >> np.uint64(30))) * _FIRST
    word = (word ^ (word >> np.uint64(27))) * _SECOND
    return np.int64((word ^ (word >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@part
def below(rng: np.ndarray, count: int) -> int:
    return int(uniform(rng) * count)


@part
def within(rng: np.ndarray, size: float) -> float:
    """From `-size` up to `size`."""
    return (2 * uniform(rng) - 1) * size
