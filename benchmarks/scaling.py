"""Predict SeRANN's efficiency on many ranks, by replaying recorded task costs through the pool's own scheduling.

Each generation of 1,000 is drawn from one of the reference run's. A task takes its architecture's recorded time, and a
trace too if its rank no longer has one.
"""

import heapq
from collections import OrderedDict
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import xarray

from evolarium.model.serann import Dimensions, Protocol, form_batches
from evolarium.mpi.pool import Pool

POPULATION, KEPT_TRACES = 1000, 16
# In seconds. Rank 0's work is from `benchmarks.commits`.
TRACE, LEADER, WAKING, MESSAGE = 0.2, 0.1, 0.005, 0.0003
# Training by the paper's protocol takes this many times as long as by the reference run's.
PAPER = 3


class Replay(Pool):
    """A pool whose ranks are imagined, and whose clock jumps from one result to the next."""

    def __init__(self, size):
        super().__init__(SimpleNamespace(rank=0, size=size))
        self.now, self._ends, self._order = 0.0, [], count()
        self._traces = [OrderedDict() for _ in range(size)]

    def _send(self, rank, kind, body=None):
        (architecture, seconds), traces = body, self._traces[rank]
        if architecture:
            seconds += traces.pop(architecture, TRACE)
            traces[architecture] = 0
            if len(traces) > KEPT_TRACES:
                traces.popitem(last=False)
        self.now += MESSAGE
        heapq.heappush(self._ends, (self.now + WAKING + seconds, next(self._order), rank))

    def _receive(self, busy=False):
        end, _, rank = heapq.heappop(self._ends)
        self.now = max(self.now, end) + MESSAGE
        return "result", rank, None


def main():
    run = xarray.open_zarr(Path(__file__).parents[1] / "archive/reference/serann-small")
    sources, ids, seconds = run.source.values.tolist(), run.phenotype_id.values, run.development_seconds.values
    alone = Protocol(networks_per_batch=1).resolved()
    costs = np.array([form_batches([source], alone, Dimensions())[0][1] for source in sources])
    # A cost stands for a widened architecture, and 0 for the dead.
    kinds = np.unique([0, *costs], return_inverse=True)[1][1:][ids]
    # An architecture's first training in a generation may have paid for a trace; one that was trained once did.
    warm = {
        k: np.median(own) if len(own := seconds[kinds == k]) > 2 else max(0.1, own.min() - TRACE)
        for k in np.unique(kinds)
    }
    warm[0] = 0.0
    for protocol, factor in (("short", 1), ("paper's", PAPER)):
        times = {}
        for ranks in (1, 8, 64, 512):
            pool, rng = Replay(ranks), np.random.default_rng(0)
            for generation in range(len(ids)):
                drawn = rng.integers(ids.shape[1], size=POPULATION)
                tasks = [(kind, factor * warm[kind]) for kind in kinds[generation, drawn].tolist()]
                pool.map(tasks, costs[ids[generation, drawn]].tolist(), families=True)
                pool.now += LEADER
            times[ranks] = pool.now
        shares = ", ".join(f"{times[1] / ranks / times[ranks]:.0%} on {ranks}" for ranks in (8, 64, 512))
        print(f"{protocol} protocol: {times[1] / len(ids):.0f} s a generation on one rank; efficiency {shares}")


if __name__ == "__main__":
    main()
