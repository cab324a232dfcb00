"""Which training each individual of a run has, whether or not clones share them.

An archive holds no pools of offspring. It needs none: the ledger is replayed from its genotypes, and a training
that is still in use is repeated from its seed when it is next needed.
"""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import xarray

from ...analysis.tables import blocks
from ...model.serann.sharing import Clone, Ledger, Training


class Trainings:
    """Follows a run from its first generation. With no ledger, everyone is trained.

    `offset` is the number of generations before a fork's first, from which its seeds count on.
    """

    def __init__(self, ledger: Ledger | None, offset: int) -> None:
        self.ledger, self._generation = deepcopy(ledger), offset
        # Those that this run has used, and may use again.
        self.kept: set[Training] = set()

    @classmethod
    def at_start_of(cls, archive: xarray.DataTree) -> "Trainings":
        offset = archive.attrs.get("forked_from", {}).get("offset", 0)
        if archive.attrs["settings"].get("clones") != "shared":
            return cls(None, offset)
        return cls(_read_ledger(archive["inherited"]) if "inherited" in archive.children else Ledger(), offset)

    def assign(self, genotypes: np.ndarray) -> tuple[list[Training], np.ndarray]:
        """The next generation's trainings, and which individuals are the first in this run to have theirs."""
        generation, self._generation = self._generation, self._generation + 1
        if self.ledger is None:
            return [Training(generation, index) for index in range(len(genotypes))], np.ones(len(genotypes), bool)
        trainings, first = self.ledger.assign(generation, genotypes), np.zeros(len(genotypes), bool)
        for index, training in enumerate(trainings):
            if training not in self.kept:
                self.kept.add(training)
                first[index] = True
        self.kept &= self.ledger.in_use()
        return trainings, first

    def skip(self, count: int, history: Iterable[np.ndarray]) -> None:
        """Pass over `count` finished generations. Their genotypes are read only if clones share."""
        if self.ledger is None:
            self._generation += count
        else:
            for genotypes in history:
                self.assign(genotypes)


def genotypes_between(archive: xarray.DataTree, start: int, stop: int) -> Iterator[np.ndarray]:
    """Each generation's genotypes, with one chunk in memory at a time."""
    if start < stop:
        for block in blocks(archive.to_dataset()[["genotype"]].isel(generation=slice(start, stop)), "generation"):
            yield from block.genotype.values


def ledger_rows(ledger: Ledger, sites: int) -> dict[str, Any]:
    """The ledger as the group `inherited` of a fork, with a row for each training."""
    rows = [(key, clone.individuals, *each) for key, clone in ledger.clones.items() for each in clone.trainings]
    keys, individuals, generations, indices = zip(*rows, strict=True)
    return {
        "inherited/genotype": [np.unpackbits(np.frombuffer(key, np.uint8), count=sites) for key in keys],
        "inherited/n_individuals": individuals,
        "inherited/seed_generation": generations,
        "inherited/seed_individual": indices,
    }


def _read_ledger(group: Any) -> Ledger:
    ledger, keys = Ledger(), np.packbits(group["genotype"].values, axis=1)
    columns = (group[name].values.tolist() for name in ("n_individuals", "seed_generation", "seed_individual"))
    for key, individuals, generation, index in zip(keys, *columns, strict=True):
        ledger.clones.setdefault(key.tobytes(), Clone(individuals)).trainings.append(Training(generation, index))
    return ledger
