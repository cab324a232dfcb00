"""What each rank does: one method for each kind of task. Each gives samples, and a walker its new state too."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...model.grn import multicanonical
from ...model.grn.edges import unpack
from ...model.grn.landscape import FitnessError, Landscape
from ...model.grn.multicanonical import Chain
from ...model.grn.names import ARRIVAL_BAND, WALKERS
from ...mpi.pool import TaskRefused
from ..functions import load_function
from .settings import Settings

Columns = dict[str, np.ndarray]
State = Mapping[str, Any]

_STREAMS = ("wang_landau", "sampled", "random", "evo50", "evo90", "steady")
# Random networks are drawn in blocks, each from its own seed.
_RANDOM_BLOCK = 100
# A steady run forgets its dead after this many births.
_BIRTHS_IN_MEMORY = 50_000


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._landscape = Landscape(settings, load_function(settings.fitness)[0] if settings.fitness else None)

    def __call__(self, order: Callable[["Worker"], Any]) -> Any:
        try:
            return order(self)
        except FitnessError as error:
            raise TaskRefused(f"{self._settings.fitness}: {error}") from None

    def wang_landau(self) -> np.ndarray:
        rng = self._generator("wang_landau", 0)
        start = self._landscape.random(WALKERS, rng)
        return multicanonical.wang_landau(self._landscape.walk, start, self._settings.wang_landau, rng)

    def random(self, group: str, numbers: range) -> Columns:
        first = numbers.start // _RANDOM_BLOCK
        blocks = range(first, (numbers.stop - 1) // _RANDOM_BLOCK + 1)
        networks = np.concatenate([self._landscape.random(_RANDOM_BLOCK, self._generator(group, b)) for b in blocks])
        index = np.array(numbers)
        return self._samples(networks[index - first * _RANDOM_BLOCK], self._weights(index))

    def lineages(self, group: str, numbers: range) -> Columns:
        return joined([self._lineage(group, number) for number in numbers])

    def chain(self, number: int, state: State | None, until: int, weights: np.ndarray) -> tuple[Columns, State]:
        rng, every = self._generator("sampled", number, state), self._settings.sample_every
        if state is None:
            chain = Chain.starting(self._landscape.random(WALKERS, rng))
        else:
            chain = Chain(state["state"], int(state["steps"]), state["histogram"], state["crossings"])
        due = np.arange(chain.proposals // every + 1, until // every + 1)
        chain, states = multicanonical.advance(self._landscape.walk, chain, weights, np.append(due * every, until), rng)
        # The walkers take turns to be sampled, by a rule that no thinning falls in step with.
        networks = states[np.arange(len(due)), np.bitwise_count(due) % WALKERS]
        kept = self._weights(due, self._landscape.scores(networks))
        weighted = chain.histogram[np.isfinite(weights)]
        return self._samples(networks, kept, chain=number, proposal=due * every), {
            "steps": until,
            "histogram": chain.histogram,
            "crossings": chain.crossings,
            "round_trips": chain.round_trips,
            "flatness": weighted.min() / (weighted.mean() or 1),
            "state": chain.walkers,
            "generator": _words(rng),
        }

    def steady(self, number: int, state: State | None, until: int) -> tuple[Columns, State]:
        settings, table = self._settings, self._settings.steady
        rng, survivors = self._generator("steady", number, state), settings.survivors(table)
        population = self._landscape.random(settings.population, rng) if state is None else state["state"]
        generation, arrived = (0, False) if state is None else (int(state["steps"]), bool(state["arrived"]))
        parts = []
        while generation < until:
            span = min(until - generation, table.sample_every - generation % table.sample_every)
            span = min(span, _BIRTHS_IN_MEMORY // settings.births(table) + 1)
            networks, fitness, _, alive, ran = self._landscape.evolve(
                population, settings.genes, survivors, span, table.cap, not arrived, rng
            )
            population, generation = networks[alive], generation + ran
            capped = population[fitness[alive] >= table.cap]
            first = not arrived and len(capped) >= survivors
            if first or (arrived and generation % table.sample_every == 0 and generation > table.sample_every):
                weights = self._weights(np.arange(len(capped)))
                parts.append(self._samples(capped, weights, lineage=number, generation=generation, first_arrival=first))
            arrived |= first
        return joined(parts), {"steps": until, "arrived": arrived, "state": population, "generator": _words(rng)}

    def _lineage(self, group: str, number: int) -> Columns:
        settings, table, rng = self._settings, getattr(self._settings, group), self._generator(group, number)
        founders = self._landscape.random(settings.population, rng)
        networks, fitness, parent, alive, _ = self._landscape.evolve(
            founders, settings.genes, settings.survivors(table), table.generations, 1.0, False, rng
        )
        line = [alive[fitness[alive].argmax()]]
        while parent[line[-1]] >= 0:
            line.append(parent[line[-1]])
        ancestors = np.array(line[::-1])
        born = np.maximum(0, (ancestors - settings.population) // settings.births(table) + 1)
        weights = self._weights(number + np.arange(len(line)), fitness[ancestors])
        duration = np.diff(born, append=table.generations + 1)
        return self._samples(networks[ancestors], weights, lineage=number, generation=born, duration=duration)

    def _weights(self, index: np.ndarray, fitness: np.ndarray | None = None) -> np.ndarray:
        """0 for the samples that thinning drops."""
        weights = self._settings.thinning * (index % self._settings.thinning == 0)
        if fitness is not None:
            weights[(ARRIVAL_BAND[0] <= fitness) & (fitness < ARRIVAL_BAND[1])] = 1
        return weights

    def _samples(self, networks: np.ndarray, weights: np.ndarray, **origins: Any) -> Columns:
        kept = np.flatnonzero(weights)
        if not len(kept):
            return {}
        # As one record each, rows are sorted far faster.
        records = networks[kept].view(f"V{networks[0].nbytes}").ravel()
        _, distinct, copies = np.unique(records, return_index=True, return_inverse=True)
        measured = self._landscape.measure(networks[kept[distinct]])
        edges = (part.astype(np.int8) for part in unpack.py_func(networks[kept]))
        return (
            {name: values[copies] for name, values in measured.items()}
            | dict(zip(("edge_source", "edge_target", "edge_sign"), edges, strict=True))
            | {name: np.broadcast_to(values, len(weights))[kept] for name, values in origins.items()}
            | {"weight": weights[kept]}
        )

    def _generator(self, stream: str, number: int, state: State | None = None) -> np.random.Generator:
        bits = np.random.PCG64(np.random.SeedSequence(self._settings.seed, spawn_key=(_STREAMS.index(stream), number)))
        if state is not None:
            high, low = map(int, state["generator"])
            saved: Any = bits.state
            saved["state"]["state"] = high << 64 | low
            bits.state = saved
        return np.random.Generator(bits)


def joined(parts: list[Columns]) -> Columns:
    parts = [part for part in parts if part]
    return {name: np.concatenate([part[name] for part in parts]) for name in (parts[0] if parts else ())}


def _words(rng: np.random.Generator) -> np.ndarray:
    return np.array(divmod(rng.bit_generator.state["state"]["state"], 2**64), np.uint64)
