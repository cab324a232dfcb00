"""What evolution asks of a task."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from .breeding import Population
from .parameters import Interface


class Task(ABC):
    """One run's task. Its scores depend on the genomes and the generation alone."""

    interface: Interface
    # Whether a genome solves a task that fitness alone cannot settle. One genome a generation is examined.
    examine: Callable[[np.ndarray], bool] | None = None

    @abstractmethod
    def evaluate(self, population: Population, generation: int) -> tuple[np.ndarray, int]:
        """The genomes' fitness, and the index of one that solves the task or -1. It may stop at that one."""

    def test(self, genes: np.ndarray) -> float:
        """A genome's score on cases that it never met; NaN if the task has none."""
        return math.nan


class TaskError(ValueError):
    """A user's task cannot be used, or failed on a genome."""
