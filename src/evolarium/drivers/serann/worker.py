"""What each rank does with a task."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ...model.serann import Adult, Developer, Images, Protocol, Ribosome
from ...mpi.launch import visible_gpus
from ...mpi.pool import TaskRefused


def require_given_gpu() -> None:
    if gpus := visible_gpus():
        from ...model.serann.backend import has_gpu

        if not has_gpu:
            raise TaskRefused(
                f"this run was given a GPU ({gpus[0]}), but TensorFlow cannot use it: its CUDA libraries are missing, "
                "or do not suit the driver. `make setup-gpu` installs them. To train on the CPU, ask for no GPU, or "
                'set CUDA_VISIBLE_DEVICES=""'
            )


def on_given_gpu(make: Callable[..., Any], *arguments: Any) -> Any:
    """Each rank looks at its own GPU before it makes its worker."""
    require_given_gpu()
    return make(*arguments)


class Worker:
    def __init__(self, ribosome: bytes, protocol: Protocol, images: Images | None) -> None:
        self._developer = Developer(Ribosome(ribosome), protocol, images)

    def __call__(self, task: tuple[str, np.ndarray, np.random.SeedSequence]) -> tuple[Adult, float]:
        start = time.perf_counter()
        return self._developer.develop(*task), time.perf_counter() - start


class Assayer:
    def __init__(self, ribosome: bytes, protocol: Protocol, images: Images | None, offspring: int) -> None:
        self._developer, self._offspring = Developer(Ribosome(ribosome), protocol, images, offspring), offspring

    def __call__(self, task: tuple[str, np.ndarray, np.random.SeedSequence]) -> dict[str, np.ndarray]:
        """One training's results for each of its genotypes."""
        adults, on_noise = zip(*self._developer.assay(*task, self._offspring), strict=True)
        site_rates = [
            adult.pool.counts @ (adult.pool.genotypes() != own) / self._offspring if adult.pool else np.zeros(len(own))
            for adult, own in zip(adults, task[1], strict=True)
        ]
        names = ("viable", "fertility", "survival_rate", "mutation_rate")
        traits = {name: np.array([getattr(adult, name) for adult in adults]) for name in names}
        return traits | {"mutation_rate_on_noise": np.array(on_noise), "site_rate": np.array(site_rates)}
