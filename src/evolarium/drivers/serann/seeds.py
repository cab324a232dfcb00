"""Every seed of a SeRANN run and its assays, from the run's seed and the place of the task."""

import hashlib

import numpy as np

DEVELOPMENT, REPRODUCTION, _ASSAY = range(3)


def seed_of(seed: int, *key: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=key)


def training_seed(seed: int, source: str, number: int) -> np.random.SeedSequence:
    """By the source, so that a genotype's assay does not depend on which others share its trainings."""
    return seed_of(seed, _ASSAY, source_hash(source), number)


def source_hash(source: str) -> int:
    return int.from_bytes(hashlib.sha256(source.encode()).digest()[:8])
