"""From a source to an adult: steps 1 and 2 of the paper's evolutionary model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .batches import form_batches, widen, widen_state
from .examples import split
from .images import WHITE, Images
from .network import Network, initial_state
from .parser import is_viable, parse
from .protocol import Protocol
from .ribosome.code import Ribosome
from .tokens import SourceError, respelt

if TYPE_CHECKING:
    from .trainer.base import BaseTrainer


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


class Individual(NamedTuple):
    """The seed gives the initial weights, and any imposed mutations. An assay has several genotypes of the source."""

    source: str
    genotype: np.ndarray
    seed: np.random.SeedSequence


class Developer:
    """Develops individuals under one ribosome, protocol and set of images, and keeps what they can share."""

    def __init__(self, ribosome: Ribosome, protocol: Protocol, images: Images | None = None, noise: int = 0) -> None:
        """`noise` is a number of images of random pixels that adults are also shown, for `assay`."""
        images = images or Images.mnist()
        self.dimensions = images.dimensions(ribosome.genotype_length)
        self._ribosome, self._protocol, self._noise = ribosome, protocol.resolved(), noise
        self._training, self._evaluation = split(ribosome.examples, protocol, images)

    @cached_property
    def _trainer(self) -> "BaseTrainer":
        shown = self._evaluation[np.arange(len(self._evaluation.labels) + self._noise) % len(self._evaluation.labels)]
        noise = shown.images[len(self._evaluation.labels) :]
        noise[:] = np.random.default_rng(0).integers(WHITE + 1, size=noise.shape, dtype=np.uint8)
        module = import_module(f"{__package__}.trainer.{self._protocol.backend}_trainer")
        return module.Trainer(self._training, shown, self._protocol)

    def develop(self, batch: Sequence[Individual]) -> list[Adult]:
        """The individuals of one of `form_batches`."""
        return [adult for ((adult, _),) in self.assay([each._replace(genotype=each.genotype[None]) for each in batch])]

    def assay(self, batch: Sequence[Individual], offspring: int | None = None) -> list[list[tuple[Adult, float]]]:
        """Train each individual once, and try it with each of its genotypes, none of which affects another.

        Each gives an adult with a pool of `offspring` from random evaluation images (None: from all of them), and
        its mutation rate on noise.
        """
        cap, size, genotypes = self._protocol.max_parameters, self._protocol.batching, [e.genotype for e in batch]
        try:
            networks = [parse(each.source, self.dimensions) for each in batch]
        except SourceError as error:
            return [[(Adult(cause_of_death=f"its source does not build ({error})"), math.nan)] * len(genotypes[0])]
        if not networks[0].is_viable(cap):
            return [
                [(_dead(networks[0], f"it has more than {cap:,} trainable parameters"), math.nan)] * len(genotypes[0])
            ]

        rngs = [np.random.default_rng(each.seed) for each in batch]
        states = [widen_state(n.layers, initial_state(n.layers, r), size) for n, r in zip(networks, rngs, strict=True)]
        wide, loss_weights = widen(networks[0].layers, size)[0], [network.loss_weight for network in networks]
        trained = self._trainer.train(wide, states, loss_weights, np.array(genotypes))
        return list(map(partial(self._adults, offspring), networks, genotypes, rngs, *trained))

    def _adults(
        self,
        offspring: int | None,
        network: Network,
        genotypes: np.ndarray,
        rng: np.random.Generator,
        loss: float,
        classes: np.ndarray,
        sites: np.ndarray,
    ) -> list[tuple[Adult, float]]:
        count = len(self._evaluation.labels)
        copies = sites > 0
        if (rate := self._protocol.mutation_rate) != "replicated":
            copies = genotypes.astype(bool)[:, None] ^ (rng.random(sites.shape[1:]) < float(rate) / sites.shape[2])
        chosen = slice(count) if offspring is None else np.resize(rng.permutation(count), offspring)
        results = []
        for genotype, guesses, logits, copy in zip(
            genotypes, classes[:, :count], sites[:, :count], copies, strict=True
        ):
            if math.isfinite(loss) and np.isfinite(guesses).all() and np.isfinite(logits).all():
                on_noise = (copy[count:] != genotype).sum() / self._noise if self._noise else math.nan
                results.append((self._adult(network, genotype, guesses, Pool.of(copy[chosen])), on_noise))
            else:
                results.append((_dead(network, "its loss or its outputs became NaN"), math.nan))
        return results

    def _adult(self, network: Network, genotype: np.ndarray, classes: np.ndarray, pool: Pool) -> Adult:
        offspring, cap = pool.genotypes(), self._protocol.max_parameters
        survives = [is_viable(child, self.dimensions, cap) for child in self._ribosome.decode(offspring)]
        return Adult(
            fertility=float(np.mean(classes.argmax(axis=1) == self._evaluation.labels)),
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
    sources: Sequence[str],
    seed: int = 0,
    protocol: Protocol | None = None,
    ribosome: Ribosome | None = None,
    images: Images | None = None,
) -> list[Adult]:
    """Train each source from its own seed, by default under the paper's protocol.

    Each replicates the ribosome's encoding of its source.
    """
    ribosome = ribosome or Ribosome.default()
    protocol, genotypes = (protocol or Protocol()).resolved(), ribosome.encode(sources)
    developer, texts = shared_developer(ribosome, protocol, images), list(map(respelt, sources))
    individuals = list(map(Individual, texts, genotypes, np.random.SeedSequence(seed).spawn(len(sources))))
    adults: dict[int, Adult] = {}
    for indices, _ in form_batches(texts, protocol, developer.dimensions):
        adults.update(zip(indices, developer.develop([individuals[index] for index in indices]), strict=True))
    return [adults[index] for index in range(len(sources))]
