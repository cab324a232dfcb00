"""Time the first runs of an SDNEAT experiment."""

import time
from typing import Any

import numpy as np

from ...errors import InputError
from ...model.sdneat.evolution import Record
from .. import Sample
from .settings import Settings
from .worker import Worker

_SECONDS = 15.0


def sample(settings: Settings, ranks: int, slice_seconds: float) -> Sample:
    worker, count = Worker(settings), settings.runs * len(settings.methods)
    keys = [((method, run), b"") for run in range(settings.runs) for method in range(len(settings.methods))]
    # One generation loads the kernels, which is part of starting up.
    worker((keys[:1], 0))
    start = time.perf_counter()
    advances, fault, seconds = worker((keys, _SECONDS))
    if fault:
        raise InputError(f"{settings.fitness or settings.task}: {fault}")
    lengths = [len(advance.records) for advance in advances]
    ended = [
        length
        for length, a in zip(lengths, advances, strict=True)
        if a.outcome["solved"] or length == settings.generations
    ]
    generations = sum(lengths) / len(ended) if ended else settings.generations
    each = seconds / sum(lengths) * min(generations, settings.generations)

    histories = np.concatenate([advance.records for advance in advances]).T
    values: dict[str, Any] = {
        name: (own, count * generations) for name, own in zip(Record._fields, histories, strict=True)
    }
    genes = np.concatenate([advance.champion for advance in advances])
    values |= {
        f"champion_{name}": (genes[name], count * len(genes) / len(advances)) for name in ("weight", "innovation")
    }
    # A replaced variable of one chunk leaves its last version behind.
    copies = 1 + (each * count / ranks > slice_seconds)
    values = {name: (own, copies * total) for name, (own, total) in values.items()}
    kept = np.frombuffer(b"".join(a.checkpoint for a in advances[: len(ended) or 1]), np.uint8)
    values["checkpoints/file"] = kept, (checkpoints := count * len(kept) / max(1, len(ended)))
    caveat = (
        f"That is from {len(ended):,} whole runs." if ended else "That is if no run solves the task, and none grows."
    )
    held = checkpoints + 2 * 32 * count * settings.generations
    return Sample(each * max(1, count / ranks), time.perf_counter() - start, values, held, caveat)
