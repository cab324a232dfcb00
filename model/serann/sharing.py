"""Decide which individuals are trained when clones share trainings, and whose training each of the others takes.

The decision rests on the genotypes alone, never on how a training went, so it can be replayed from an archive.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

# However common a genotype is, one of its individuals in so many is trained.
ONE_IN = 30
# The others take turns among its latest trainings. Each training then serves a set number of individuals, so a lucky
# one does not last longer for its luck.
IN_USE = 8
# The genotypes that are remembered, as a multiple of the population. The living are always among them.
REMEMBERED = 2


def trainings_due(individuals: int) -> int:
    """How many of a genotype's first so many individuals are trained.

    The root favours young clones. One bad training can end them early, which biases the mutation rate downward.
    """
    return min(individuals, 1 + int(math.sqrt(individuals) + individuals / ONE_IN))


class Training(NamedTuple):
    """A training is named after the individual whose seed it has."""

    generation: int
    individual: int


@dataclass
class Clone:
    """How many individuals a genotype has had, and its trainings that are still in use, the oldest first."""

    individuals: int = 0
    trainings: list[Training] = field(default_factory=list)

    def admit(self, own: Training) -> Training:
        """Count one more individual, and give it its `own` training or an earlier one."""
        self.individuals += 1
        due = trainings_due(self.individuals)
        if due == trainings_due(self.individuals - 1):
            return self.trainings[(self.individuals - due) % len(self.trainings)]
        self.trainings = [*self.trainings, own][-IN_USE:]
        return own


@dataclass
class Ledger:
    """The clones that are alive or were lately, by their packed bits, from the longest unseen to the latest."""

    clones: dict[bytes, Clone] = field(default_factory=dict)

    def assign(self, generation: int, genotypes: np.ndarray) -> list[Training]:
        """Enter a generation's (individual, site) genotypes, and give the training of each individual."""
        keys = [row.tobytes() for row in np.packbits(genotypes, axis=1)]
        for key in dict.fromkeys(keys):
            self.clones[key] = self.clones.pop(key, Clone())
        for key in list(self.clones)[: -REMEMBERED * len(keys)]:
            del self.clones[key]
        return [self.clones[key].admit(Training(generation, index)) for index, key in enumerate(keys)]

    def in_use(self) -> set[Training]:
        """The trainings that a later individual may still be given."""
        return {training for clone in self.clones.values() for training in clone.trainings}
