"""Run the study in rounds of some seconds, each of which advances every part of it and is one commit."""

import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from operator import methodcaller
from typing import Any

import numpy as np
import xarray

from ...analysis.grn.entropy import genotypic_entropy
from ...analysis.grn.findings import describe_run
from ...archive.writer import Writer
from ...model import grn
from ...model.grn.names import BINS, WALKERS
from ...mpi.pool import Pool
from .. import BaseDriver, Sample, Step, between
from ..functions import load_function
from .sample import sample
from .settings import Settings
from .variables import VARIABLES
from .work import Batch, Sequences, Task
from .worker import Worker

_ROUND_SECONDS = 20
# Rank 0 holds a round's samples, so their number is bounded.
_ROUND_SAMPLES = 500_000
# Measuring a network costs about as much as this many fitness evaluations.
_MEASURING = 700


class Driver(BaseDriver):
    numerics_version = grn.NUMERICS_VERSION
    variables = VARIABLES
    unit = "evaluations"
    settings: Settings

    def __init__(self, settings: Settings, recorded: Mapping[str, Any] | None) -> None:
        self.settings = s = settings
        self.inputs = {"fitness": load_function(s.fitness)[1]} if s.fitness else {}
        self.sizes = {"edge": s.edges, "bin": BINS, "individual": s.population, "word": 2, "walker": WALKERS}
        # A sample that thinning drops is not measured, but it is held for a while.
        sampling = _MEASURING / min(s.thinning, 20)
        self._chains = Sequences(
            "sampled", "chain", ("chains", "proposals"), s.chains, s.proposals,
            cost=1 + sampling / s.sample_every, state_group="chains", order=("proposal", "chain"),
        )  # fmt: skip
        self._steady = Sequences(
            "steady", "steady", ("steady.runs", "steady.generations"), s.steady.runs, s.steady.generations,
            cost=s.births(s.steady) + sampling * s.population / s.steady.sample_every,
            state_group="populations", order=("generation", "lineage"),
        )  # fmt: skip
        self._parts: list[Batch | Sequences] = [
            self._chains,
            self._steady,
            Batch("random", "random", "random", s.random, sampling + 1),
        ]
        for name, table in (("evo50", s.evo50), ("evo90", s.evo90)):
            cost = s.population + table.generations * (s.births(table) + sampling * (1 - table.surviving_share))
            self._parts.append(Batch(name, "lineages", f"{name}.lineages", table.lineages, cost))
        # The last unit is for putting the samples in order.
        self.total = s.wang_landau + round(self._left()) + 1

    def steps(self, archive: Writer, done: int, pool: Pool, on_progress: Callable[[float], None]) -> Iterator[Step]:
        pool.start(partial(Worker, self.settings))
        for part in self._parts:
            part.resume(archive)
        weights = archive.read("weights/log10_omega")
        self._chains.arguments = (weights,)
        budget = float(min(self.settings.wang_landau, 10**6) if len(weights) else self.settings.wang_landau)
        while not len(weights) or self._left():
            # The chains wait for their weights, which one rank finds while the others evolve.
            parts = [part for part in self._parts if len(weights) or part is not self._chains]
            tasks = [] if len(weights) else [Task(budget, methodcaller("wang_landau"))]
            work = min(budget * (pool.size - len(tasks)), _ROUND_SAMPLES * _MEASURING)
            share = min(1, work / max(1, sum(part.left() for part in parts)))
            # A last round should not be a sliver.
            plans = [part.plan(1 if share > 0.8 else share, budget * 1.25) for part in parts]
            costs, orders, _ = zip(*tasks, *chain(*plans), strict=True)

            start, before = time.perf_counter(), self._done(weights)
            results = iter(pool.map(orders, costs, between(on_progress, before, before + sum(costs))))
            pace = max(*costs, sum(costs) / pool.size) / (time.perf_counter() - start)
            budget = min(8 * budget, _ROUND_SECONDS * pace)

            rows: dict[str, Any] = {}
            replacements: dict[str, Any] = {}
            if tasks:
                weights = rows["weights/log10_omega"] = next(results)
                self._chains.arguments = (weights,)
            for part, plan in zip(parts, plans, strict=True):
                if plan:
                    new_rows, new_states = part.absorb(plan, list(islice(results, len(plan))))
                    rows, replacements = rows | new_rows, replacements | new_states
            yield self._step(rows, replacements | self._entropy(weights), self._done(weights))
        yield self._step({}, self._chains.reordered(archive) | self._steady.reordered(archive), self.total)

    def sample(self, ranks: int) -> Sample:
        return sample(self.settings, ranks)

    def summary(self, archive: xarray.DataTree) -> str:
        return describe_run(archive)

    def _left(self) -> float:
        return sum(part.left() for part in self._parts)

    def _done(self, weights: np.ndarray) -> int:
        return self.total - 1 - round(self._left()) - (0 if len(weights) else self.settings.wang_landau)

    def _entropy(self, weights: np.ndarray) -> dict[str, Any]:
        if not (states := self._chains.states):
            return {}
        chains = {
            "histogram": (("chain", "bin"), [state["histogram"] for state in states]),
            "round_trips": ("chain", [state["round_trips"] for state in states]),
        }
        estimate = genotypic_entropy(xarray.Dataset(chains), xarray.Dataset({"log10_omega": ("bin", weights)}))
        return {f"sampled/{name}": [estimate[name].values] for name in ("log10_omega", "log10_omega_error")}

    def _step(self, rows: dict[str, Any], replacements: dict[str, Any], done: int) -> Step:
        reached = {key: value for part in self._parts for key, value in part.reached().items()}
        line = (
            f"{done / self.total:.0%}: {reached['proposals']:,} proposals a chain, "
            f"{reached['evo50.lineages']:,} + {reached['evo90.lineages']:,} lineages, "
            f"{reached['steady.generations']:,} steady generations"
        )
        return Step(rows, done, reached, line, replacements=replacements)
