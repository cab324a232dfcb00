"""Time a little of each part of a GRN study."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import Sample
from .settings import Settings
from .worker import Worker


def sample(settings: Settings, ranks: int) -> Sample:
    s, worker = settings, Worker(settings)

    def weights(proposals: int) -> np.ndarray:
        return Worker(s.model_copy(update={"wang_landau": proposals})).wang_landau()

    # Loading the kernels is part of starting up.
    worker.chain(0, None, 1, weights(1))
    worker.random("random", range(1))
    worker.steady(0, None, 1)
    start = time.perf_counter()
    found, share, finding = _timed(weights, s.wang_landau, 3)
    longest = total = finding / share
    # Each part's function of a size, its full size, how many of it there are, and whether ranks can share one.
    parts: dict[str, tuple[Callable[[int], Any], int, int, bool]] = {
        "sampled": (lambda steps: worker.chain(0, None, steps, found)[0], s.proposals, s.chains, False),
        "steady": (lambda steps: worker.steady(0, None, steps)[0], s.steady.generations, s.steady.runs, False),
        "random": (partial(_pieces, worker.random, "random"), s.random, 1, True),
        "evo50": (partial(_pieces, worker.lineages, "evo50"), s.evo50.lineages, 1, True),
        "evo90": (partial(_pieces, worker.lineages, "evo90"), s.evo90.lineages, 1, True),
    }
    values: dict[str, Any] = {}
    for group, (work, size, count, shared) in parts.items():
        if size and count:
            columns, share, seconds = _timed(work, size, 1 if shared else 3)
            total += count * seconds / share
            serial = 0 if shared else -(-count // ranks) * seconds / share
            longest = longest + serial if group == "sampled" else max(longest, serial)
            values |= {f"{group}/{name}": (each, each.size * count / share) for name, each in columns.items()}
    states = 2 * s.edges * s.population * s.steady.runs
    return Sample(max(longest, total / ranks), time.perf_counter() - start, values, 4 * states, "")


def _pieces(work: Callable[[str, range], Any], group: str, count: int) -> Any:
    return work(group, range(count))


def _timed(work: Callable[[int], Any], full: int, seconds: float) -> tuple[Any, float, float]:
    """Larger and larger sizes, until one takes about so long: its result, its share of `full`, and its time."""
    size = 1
    while True:
        start = time.perf_counter()
        result, taken = work(size), time.perf_counter() - start
        if taken > seconds / 2 or size == full:
            return result, size / full, taken
        size = min(full, int(size * min(10, seconds / taken)))
