"""From a source to an adult: steps 1 and 2 of the paper's evolutionary model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from .examples import split
from .network import Dimensions, Network, initial_state
from .parser import is_viable, parse
from .protocol import Protocol
from .ribosome.code import Ribosome
from .tokens import SourceError, respelt

if TYPE_CHECKING:
    from .trainer.tensorflow_trainer import Trainer


@dataclass(frozen=True, eq=False)
class Pool:
    """An individual's potential offspring: the distinct genotypes, bit-packed, and how often each arose."""

    packed: np.ndarray
    counts: np.ndarray
    genotype_length: int

    @classmethod
    def of(cls, genotypes: np.ndarray) -> "Pool":
        packed = np.packbits(genotypes, axis=1)
        distinct, counts = np.unique(packed.view(f"V{packed.shape[1]}"), return_counts=True)
        return cls(distinct.view(np.uint8).reshape(len(counts), -1), counts.astype(np.int32), genotypes.shape[1])

    def genotypes(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.unpackbits(self.packed[rows], axis=1, count=self.genotype_length)


@dataclass(frozen=True, eq=False)
class Adult:
    """A developed individual. Both rates are over its whole pool of potential offspring; NaN for the dead."""

    fertility: float = 0.0
    mutation_rate: float = math.nan
    survival_rate: float = math.nan
    n_parameters: int = -1
    loss_weight: float = math.nan
    cause_of_death: str | None = None
    pool: Pool | None = field(default=None, repr=False)

    @property
    def viable(self) -> bool:
        return self.cause_of_death is None


class Developer:
    """Develops individuals under one ribosome and protocol, and keeps what they can share."""

    def __init__(self, ribosome: Ribosome, protocol: Protocol) -> None:
        self._ribosome, self._protocol = ribosome, protocol.resolved()
        self._dimensions = Dimensions(ribosome.genotype_length)

    @cached_property
    def _sets(self) -> "tuple[Trainer, np.ndarray]":
        from .trainer.tensorflow_trainer import Trainer

        training, evaluation = split(self._ribosome.examples, self._protocol)
        return Trainer(training, evaluation, self._protocol), evaluation.labels

    def develop(self, source: str, genotype: np.ndarray, seed: np.random.SeedSequence) -> Adult:
        """Only the initial weights depend on the seed."""
        cap = self._protocol.max_parameters
        try:
            network = parse(source, self._dimensions)
        except SourceError as error:
            return Adult(cause_of_death=f"its source does not build ({error})")
        if not network.is_viable(cap):
            return _dead(network, f"it has more than {cap:,} trainable parameters")

        trainer, labels = self._sets
        state = initial_state(network.layers, np.random.default_rng(seed))
        loss, classes, sites = trainer.train(network.layers, *state, network.loss_weight, genotype)
        if not (math.isfinite(loss) and np.isfinite(classes).all() and np.isfinite(sites).all()):
            return _dead(network, "its loss or its outputs became NaN")

        pool = Pool.of(sites > 0)
        offspring = pool.genotypes()
        survives = [is_viable(child, self._dimensions, cap) for child in self._ribosome.decode(offspring)]
        return Adult(
            fertility=float(np.mean(classes.argmax(axis=1) == labels)),
            mutation_rate=float(np.average((offspring != genotype).sum(axis=1), weights=pool.counts)),
            survival_rate=float(np.average(survives, weights=pool.counts)),
            n_parameters=network.n_parameters,
            loss_weight=network.loss_weight,
            pool=pool,
        )


def _dead(network: Network, cause: str) -> Adult:
    return Adult(n_parameters=network.n_parameters, loss_weight=network.loss_weight, cause_of_death=cause)


shared_developer = lru_cache(maxsize=1)(Developer)


def develop(
    sources: Sequence[str], seed: int = 0, protocol: Protocol | None = None, ribosome: Ribosome | None = None
) -> list[Adult]:
    """Train each source from its own seed, by default under the paper's protocol.

    Each replicates the ribosome's encoding of its source.
    """
    ribosome = ribosome or Ribosome.default()
    genotypes = ribosome.encode(sources)
    developer = shared_developer(ribosome, protocol or Protocol())
    seeds = np.random.SeedSequence(seed).spawn(len(sources))
    return list(map(developer.develop, map(respelt, sources), genotypes, seeds))
