"""Measure a ribosome on sources that it has not seen."""

import re
import time
from dataclasses import dataclass

import numpy as np

from ..generator import generate
from ..network import Dimensions, Network
from ..parser import parse
from ..tokens import SourceError, respelt
from .code import Ribosome

_NUMBER = re.compile(r"\b\d+\b")


@dataclass(frozen=True)
class Quality:
    """Shares of the generated sources, then of the viable parents' single-bit mutants.

    `viable_sources` counts the sources that are viable and within the ribosome's length. Of those, `stay_viable`
    encode to a viable source, and `same_layers` to one that differs at most in its numbers. `lethal_error` and
    `synonymous_error` are standard errors between parents. `small_steps` is the share of parents that one bit takes
    both up and down in `loss_weight` by under 0.1. `minor_allele` is the rarer allele's frequency among the
    ribosome's examples: the least at any site, and the median.
    """

    within_length: float
    exact: float
    builds: float
    loss_weight_exact: float
    viable_sources: int
    stay_viable: float
    same_layers: float
    parents: int
    synonymous: float
    non_synonymous: float
    lethal: float
    lethal_by_cap: float
    synonymous_error: float
    lethal_error: float
    small_steps: float
    minor_allele: tuple[float, float]
    genotypes_per_second: float
    offspring_per_second: float


def check(ribosome: Ribosome, n: int = 5000, parents: int = 200, seed: int = 0) -> Quality:
    """Measure on `n` generated sources, and on the first `parents` of those that fit and encode to a viable one."""
    dimensions = Dimensions(ribosome.genotype_length)

    def build(source: str) -> Network | None:
        try:
            return parse(source, dimensions)
        except SourceError:
            return None

    sources = generate(n, seed, dimensions)
    genotypes = ribosome.encode(sources)
    decoded, genotypes_per_second = _timed_decoding(ribosome, genotypes)
    decoded_as_written = list(map(respelt, decoded))
    networks = [build(source) for source in decoded]

    kinds: list[str] = []
    small_steps = []
    held = [ribosome.holds(source) for source in sources]
    living = {i: network for i, network in enumerate(networks) if held[i] and network and network.is_viable()}
    viable = [i for i, source in enumerate(sources) if held[i] and parse(source, dimensions).is_viable()]
    for index, parent in list(living.items())[:parents]:
        steps = []
        for source in ribosome.decode(genotypes[index] ^ np.eye(ribosome.genotype_length, dtype=np.uint8)):
            mutant = build(source)
            if mutant is None or not mutant.is_viable():
                kinds.append("unbuildable" if mutant is None else "too large")
            else:
                kinds.append("synonymous" if source == decoded[index] else "non-synonymous")
                steps.append(mutant.loss_weight - parent.loss_weight)
        small_steps.append(any(0 < s < 0.1 for s in steps) and any(-0.1 < s < 0 for s in steps))

    def share(flags: list[bool]) -> float:
        return sum(flags) / len(flags) if flags else float("nan")

    def error(*wanted: str) -> float:
        shares = np.isin(kinds, wanted).reshape(-1, ribosome.genotype_length).mean(axis=1)
        return float(shares.std(ddof=1) / len(shares) ** 0.5) if len(shares) > 1 else float("nan")

    # As in a run: the offspring of one parent, each about three bits from it.
    mutations = np.random.default_rng(seed).random((3000, ribosome.genotype_length)) < 3 / ribosome.genotype_length
    offspring = genotypes[next(iter(living), 0)] ^ mutations
    frequencies = ribosome.examples.mean(axis=0)
    minor = np.minimum(frequencies, 1 - frequencies)
    pairs = list(zip(sources, decoded_as_written, strict=True))
    return Quality(
        within_length=share(held),
        exact=share([a == b for a, b in pairs]),
        builds=share([network is not None for network in networks]),
        loss_weight_exact=share([a.split("\n")[-1] == b.split("\n")[-1] for a, b in pairs]),
        viable_sources=len(viable),
        stay_viable=share([i in living for i in viable]),
        same_layers=share([i in living and _differ_only_in_numbers(*pairs[i]) for i in viable]),
        parents=len(small_steps),
        synonymous=share([kind == "synonymous" for kind in kinds]),
        non_synonymous=share([kind == "non-synonymous" for kind in kinds]),
        lethal=share([kind in ("unbuildable", "too large") for kind in kinds]),
        lethal_by_cap=share([kind == "too large" for kind in kinds]),
        synonymous_error=error("synonymous"),
        lethal_error=error("unbuildable", "too large"),
        small_steps=share(small_steps),
        minor_allele=(float(minor.min()), float(np.median(minor))),
        genotypes_per_second=genotypes_per_second,
        offspring_per_second=_timed_decoding(ribosome, offspring)[1],
    )


def _timed_decoding(ribosome: Ribosome, genotypes: np.ndarray) -> tuple[list[str], float]:
    """The genotypes' sources, and how many were decoded a second."""
    start = time.perf_counter()
    sources = ribosome.decode(genotypes)
    return sources, len(sources) / (time.perf_counter() - start)


def _differ_only_in_numbers(source: str, other: str) -> bool:
    return _NUMBER.sub("", source) == _NUMBER.sub("", other)
