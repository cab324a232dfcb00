"""Measure a ribosome on sources that it has not seen."""

import time
from dataclasses import dataclass

import numpy as np

from ..generator import generate
from ..network import Dimensions, Network
from ..parser import parse
from ..tokens import SourceError
from .code import Ribosome


@dataclass(frozen=True)
class Quality:
    """Shares of the generated sources, then of the viable parents' single-bit mutants."""

    exact: float
    builds: float
    loss_weight_exact: float
    parents: int
    synonymous: float
    non_synonymous: float
    lethal: float
    lethal_by_cap: float
    small_steps: float
    genotypes_per_second: float


def check(ribosome: Ribosome, n: int = 5000, parents: int = 200, seed: int = 0) -> Quality:
    """`small_steps` is the share of parents that one bit takes both up and down in `loss_weight` by under 0.1."""
    dimensions = Dimensions(ribosome.genotype_length)

    def build(source: str) -> Network | None:
        try:
            return parse(source, dimensions)
        except SourceError:
            return None

    sources = generate(n, seed, dimensions)
    genotypes = ribosome.encode(sources)
    start = time.perf_counter()
    decoded = ribosome.decode(genotypes)
    seconds = time.perf_counter() - start
    networks = [build(source) for source in decoded]

    kinds: list[str] = []
    small_steps = []
    living = [(i, network) for i, network in enumerate(networks) if network and network.is_viable()]
    for index, parent in living[:parents]:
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

    pairs = list(zip(sources, decoded, strict=True))
    return Quality(
        exact=share([a == b for a, b in pairs]),
        builds=share([network is not None for network in networks]),
        loss_weight_exact=share([a.split("\n")[-1] == b.split("\n")[-1] for a, b in pairs]),
        parents=len(small_steps),
        synonymous=share([kind == "synonymous" for kind in kinds]),
        non_synonymous=share([kind == "non-synonymous" for kind in kinds]),
        lethal=share([kind in ("unbuildable", "too large") for kind in kinds]),
        lethal_by_cap=share([kind == "too large" for kind in kinds]),
        small_steps=share(small_steps),
        genotypes_per_second=n / seconds,
    )
