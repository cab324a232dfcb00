"""Start a run from a generation of another."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray

from ...errors import InputError
from ...model.serann.sharing import Ledger
from .trainings import Trainings, genotypes_between


@dataclass(frozen=True, eq=False)
class Origin:
    """A generation's genotypes, the ribosome that reads them, and the record that a fork keeps of them."""

    genotypes: np.ndarray
    ribosome: bytes
    record: Mapping[str, Any]
    # If clones shared trainings, the ledger as it stood before that generation.
    ledger: Ledger | None

    @classmethod
    def of(cls, archive: xarray.DataTree, name: str, generation: int) -> "Origin":
        attributes, run = archive.attrs, archive.to_dataset()
        if attributes["system"] != "serann":
            raise InputError(f"{name} holds a run of {attributes['system']}, but only SeRANN's can be forked")
        if not 0 <= generation < run.sizes["generation"]:
            raise InputError(f"{name} has {run.sizes['generation']:,} generations from 0, so none is {generation:,}")
        genotypes = run.genotype[generation].values
        record = {
            "name": name,
            "generation": generation,
            # Generations before the fork's first, in all the runs that led to it. Its seeds count on from here.
            "offset": attributes.get("forked_from", {}).get("offset", 0) + generation,
            "genotype_sha256": hashlib.sha256(genotypes.tobytes()).hexdigest(),
        } | {key: attributes[key] for key in ("numerics_version", "settings", "forked_from") if key in attributes}
        trainings = Trainings.at_start_of(archive)
        trainings.skip(generation, genotypes_between(archive, 0, generation))
        return cls(genotypes, archive["ribosome"].to_dataset().file.values.tobytes(), record, trainings.ledger)

    def founders(self, population: int) -> np.ndarray:
        """Evenly spaced, if the population changes, which keeps each family's share."""
        return self.genotypes[(2 * np.arange(population) + 1) * len(self.genotypes) // (2 * population)]

    def sha256(self) -> str:
        text = f"{self.record['offset']} {self.record['genotype_sha256']}"
        for key, clone in self.ledger.clones.items() if self.ledger else ():
            text += f" {key.hex()} {clone.individuals} {list(map(tuple, clone.trainings))}"
        return hashlib.sha256(text.encode()).hexdigest()
