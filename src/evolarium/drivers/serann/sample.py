"""Time a miniature of a SeRANN run."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ...model import serann
from .. import Sample
from .settings import Settings

_INDIVIDUALS, _GENERATIONS, _SECONDS = 8, 4, 40
_LEADER_SECONDS_AN_INDIVIDUAL = 1e-4


def sample(
    settings: Settings, founders: np.ndarray, ribosome: serann.Ribosome, worker: Callable[[Any], Any], ranks: int
) -> Sample:
    """New architectures cost a trace each. They come at first as often as here, and hardly at all once copying is
    faithful, so half that rate is assumed."""
    genotypes, rng = founders[np.arange(_INDIVIDUALS) % len(founders)], np.random.default_rng(settings.seed)
    seeds = (np.random.SeedSequence([settings.seed, number]) for number in range(2**31))
    traced = {_architecture(source := ribosome.decode(genotypes[:1])[0])}
    worker((source, genotypes[0], next(seeds)))

    start, adults, seen, training, tracing = time.perf_counter(), [], [], [], []
    for _ in range(min(_GENERATIONS, settings.generations)):
        for source, genotype in zip(ribosome.decode(genotypes), genotypes, strict=True):
            adult, seconds = first = worker((source, genotype, next(seeds)))
            if adult.viable and _architecture(source) not in traced:
                traced.add(_architecture(source))
                seconds = worker((source, genotype, next(seeds)))[1]
            adults.append(adult)
            seen.append(genotype)
            training.append(seconds)
            tracing.append(first[1] - seconds)
            if time.perf_counter() - start > _SECONDS:
                break
        offspring = serann.reproduce(adults[-_INDIVIDUALS:], settings.selection_strength, rng)[1]
        if offspring is None or time.perf_counter() - start > _SECONDS:
            break
        genotypes = offspring

    size, count = settings.population, settings.population * settings.generations
    each = np.mean(training) + np.mean(tracing) / 2
    generation = each * (-(-size // ranks) + 0.5 * (ranks > 1)) + _LEADER_SECONDS_AN_INDIVIDUAL * size
    sources = list(dict.fromkeys(ribosome.decode(seen)))
    values: dict[str, Any] = dict.fromkeys(("genotype", "next_genotype"), (seen, count * settings.genotype_length))
    values |= {
        name: ([getattr(a, name) for a in adults], count) for name in ("fertility", "mutation_rate", "survival_rate")
    }
    values |= {"development_seconds": (training, count), "source": (sources, count * len(sources) / len(seen) / 2)}
    values["ribosome/file"] = np.frombuffer(ribosome.file, np.uint8), len(ribosome.file)
    caveat = "That holds while networks stay as large as those of the first generations, which evolution may change."
    return Sample(generation * settings.generations, time.perf_counter() - start, values, 0, caveat)


def _architecture(source: str) -> str:
    return source.rpartition("loss_weight")[0]
