"""What each rank does with a task."""

import time

import numpy as np

from ...model.serann import Adult, Developer, Images, Protocol, Ribosome


class Worker:
    def __init__(self, ribosome: bytes, protocol: Protocol, images: Images | None) -> None:
        self._developer = Developer(Ribosome(ribosome), protocol, images)

    def __call__(self, task: tuple[str, np.ndarray, np.random.SeedSequence]) -> tuple[Adult, float]:
        start = time.perf_counter()
        return self._developer.develop(*task), time.perf_counter() - start
