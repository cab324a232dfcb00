"""What each rank does with a task."""

import gc
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from ...model import serann
from ...model.serann import Adult, Developer, Images, Individual, Protocol, Ribosome
from ...mpi.launch import visible_gpus
from ...mpi.pool import Stopped, TaskRefused


def require_device(protocol: Protocol) -> None:
    """Refuse a back end that is missing, or that would leave a GPU idle."""
    serann.backend.require(protocol.backend)
    if (gpus := visible_gpus()) and not import_module(f"{serann.backend.__name__}.{protocol.backend}").has_gpu:
        raise TaskRefused(
            f"this run was given a GPU ({gpus[0]}), but {protocol.backend} cannot use it: its CUDA libraries are "
            "missing, or do not suit the driver. `make setup-gpu` installs them. To train on the CPU, ask for no GPU, "
            'or set CUDA_VISIBLE_DEVICES=""'
        )


def on_device(make: Callable[..., Any], ribosome: bytes, protocol: Protocol, *arguments: Any) -> Any:
    """Each rank looks at its own GPU before it makes its worker."""
    require_device(protocol)
    _load_for_good(protocol.backend)
    return make(ribosome, protocol, *arguments)


@cache
def _load_for_good(backend: str) -> None:
    """Tracing makes Python collect garbage often, and each time it would go through all of the back end's objects."""
    import_module(f"{serann.backend.__name__}.{backend}")
    gc.freeze()


@contextmanager
def _stopping_when_full(protocol: Protocol) -> Iterator[None]:
    """Nobody may die of a device's size, which is no part of the settings."""
    try:
        yield
    except MemoryError:
        smaller = "networks_per_batch" if protocol.batching > 1 else "batch_size"
        raise Stopped(
            f"a device ran out of memory. Give each rank more, or `evolarium fork` the run with a smaller "
            f"development.{smaller} than {getattr(protocol, smaller)}"
        ) from None


class Worker:
    def __init__(self, ribosome: bytes, protocol: Protocol, images: Images | None) -> None:
        self._protocol, self._developer = protocol, Developer(Ribosome(ribosome), protocol, images)

    def __call__(self, batch: Sequence[Individual]) -> list[tuple[Adult, float]]:
        """Each adult, and its share of the time."""
        start = time.perf_counter()
        with _stopping_when_full(self._protocol):
            adults = self._developer.develop(batch)
        seconds = (time.perf_counter() - start) / len(batch)
        return [(adult, seconds) for adult in adults]


def one_at_a_time(protocol: Protocol) -> Protocol:
    """An assay's protocol: each of its networks may be tried with many genotypes, whose outputs fill the memory."""
    return protocol.model_copy(update={"networks_per_batch": 1})


class Assayer:
    def __init__(self, ribosome: bytes, protocol: Protocol, images: Images | None, offspring: int) -> None:
        self._protocol, self._offspring = protocol, offspring
        self._developer = Developer(Ribosome(ribosome), protocol, images, offspring)

    def __call__(self, task: Individual) -> dict[str, np.ndarray]:
        """One training's results for each of its genotypes."""
        with _stopping_when_full(self._protocol):
            adults, on_noise = zip(*self._developer.assay([task], self._offspring)[0], strict=True)
        site_rates = [
            adult.pool.counts @ (adult.pool.genotypes() != own) / self._offspring if adult.pool else np.zeros(len(own))
            for adult, own in zip(adults, task.genotype, strict=True)
        ]
        names = ("viable", "fertility", "survival_rate", "mutation_rate")
        traits = {name: np.array([getattr(adult, name) for adult in adults]) for name in names}
        return traits | {"mutation_rate_on_noise": np.array(on_noise), "site_rate": np.array(site_rates)}
