"""Exclusive or, as in the NEAT paper."""

import numpy as np

from ..compiled import kernel
from .activation import activate, reset, wire, workspace
from .breeding import Population
from .parameters import Interface
from .task import Task


class Xor(Task):
    def __init__(self, recurrent: bool = False) -> None:
        self.interface = Interface(2, 1, 1.0, recurrent)

    def evaluate(self, population: Population, generation: int) -> tuple[np.ndarray, int]:
        return _evaluate(population.genes, population.starts, self.interface)


@kernel
def _evaluate(genes: np.ndarray, starts: np.ndarray, interface: Interface) -> tuple[np.ndarray, int]:
    fitness, room = np.empty(len(starts) - 1), workspace(starts, interface)
    for genome in range(len(fitness)):
        links, values = wire(genes[starts[genome] : starts[genome + 1]], room, interface)
        error, right = 0.0, True
        for case in range(4):
            reset(values, interface)
            values[0], values[1] = case & 1, case >> 1
            # A recurrent network gets a pass for each node that a signal may have to cross.
            for _ in range(len(values) // 2 - 3 if interface.recurrent else 1):
                activate(links, values, interface.recurrent)
            miss = abs(values[3] - ((case & 1) ^ (case >> 1)))
            error, right = error + miss, right & (miss < 0.5)
        fitness[genome] = (4 - error) ** 2
        if right:
            return fitness[: genome + 1], genome
    return fitness, -1
