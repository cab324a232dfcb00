"""Time a miniature of a SeRANN run."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...model import serann
from ...model.serann.sharing import ONE_IN
from .. import Sample
from .settings import Settings

# A smaller sample misses the mutants that selection soon spreads.
_FEWEST, _BATCHES, _GENERATIONS, _SECONDS = 8, 32, 4, 40
_LEADER_SECONDS_AN_INDIVIDUAL = 1e-4
# As in `serann-1000`, where copying became faithful after so many generations.
_SETTLING_GENERATIONS, _SETTLED_SHARE = 50, 0.05


def sample(
    settings: Settings,
    founders: np.ndarray,
    ribosome: serann.Ribosome,
    dimensions: serann.Dimensions,
    worker: Callable[[Any], Any],
    ranks: int,
) -> Sample:
    """New architectures cost a trace each. They come at first as often as here, and hardly at all once copying is
    faithful, so half that rate is assumed."""
    protocol, rng = settings.development, np.random.default_rng(settings.seed)
    seeds = (np.random.SeedSequence([settings.seed, number]) for number in range(2**31))
    individuals = min(_BATCHES * protocol.batching, max(_FEWEST, settings.population))
    genotypes = founders[np.arange(individuals) % len(founders)]

    def generation_of(genotypes: np.ndarray) -> Iterator[tuple[list[serann.Individual], float]]:
        sources = ribosome.decode(genotypes)
        for indices, cost in serann.form_batches(sources, protocol, dimensions):
            yield [serann.Individual(sources[index], genotypes[index], next(seeds)) for index in indices], cost

    # A batch's cost stands for its architecture.
    first, cost = next(generation_of(genotypes))
    worker(first)
    traced, start = {0, cost}, time.perf_counter()
    adults, seen, training, tracing = [], [], [], []
    for _ in range(min(_GENERATIONS, settings.generations)):
        for batch, cost in generation_of(genotypes):
            developed = worker(batch)
            seconds = (developed if cost in traced else worker(batch))[0][1]
            traced.add(cost)
            adults += [adult for adult, _ in developed]
            seen += [each.genotype for each in batch]
            training += [seconds] * len(batch)
            tracing += [developed[0][1] - seconds] * len(batch)
            if time.perf_counter() - start > _SECONDS:
                break
        offspring = serann.reproduce(adults[-individuals:], settings.selection_strength, rng)[1]
        if offspring is None or time.perf_counter() - start > _SECONDS:
            break
        genotypes = offspring

    size, count = settings.population, settings.population * settings.generations
    each = np.mean(training) + np.mean(tracing) / 2
    caveat = "That holds while networks stay as large as those of the first generations, which evolution may change."
    share = _share_trained(settings, adults) if settings.clones == "shared" else 1
    if share < 1:
        caveat += (
            f" It takes {share:.0%} of individuals to be trained. While most offspring are mutants, nearly all are."
        )
    rounds = math.ceil(share * size / ranks) + 0.5 * protocol.batching * (ranks > 1)
    generation = each * rounds + _LEADER_SECONDS_AN_INDIVIDUAL * size
    sources = list(dict.fromkeys(ribosome.decode(seen)))
    values: dict[str, Any] = dict.fromkeys(("genotype", "next_genotype"), (seen, count * settings.genotype_length))
    values |= {
        name: ([getattr(a, name) for a in adults], count) for name in ("fertility", "mutation_rate", "survival_rate")
    }
    values |= {"development_seconds": (training, count), "source": (sources, count * len(sources) / len(seen) / 2)}
    values["ribosome/file"] = np.frombuffer(ribosome.file, np.uint8), len(ribosome.file)
    return Sample(generation * settings.generations, time.perf_counter() - start, values, 0, caveat)


def _share_trained(settings: Settings, adults: Sequence[serann.Adult]) -> float:
    """The share of a whole run's individuals that are trained when clones share. It is the share that are mutants,
    and a few more."""
    rates = [adult.mutation_rate for adult in adults if adult.viable]
    early = min(1, 1 / ONE_IN + np.mean(-np.expm1(-np.array(rates or [0]))))
    if settings.development.mutation_rate != "replicated":
        return float(early)
    settling = min(1, _SETTLING_GENERATIONS / settings.generations)
    return float(settling * early + (1 - settling) * min(early, _SETTLED_SHARE))
