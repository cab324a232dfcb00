"""The work that a GRN run has left, and how a share of it is cut into tasks.

No result depends on where the cuts fall, so they can follow the clock and the number of ranks.
Costs are in fitness evaluations.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from ...archive.writer import Writer
from .variables import VARIABLES
from .worker import Columns, State, joined

_REORDER_ROWS = 2**16


class Task(NamedTuple):
    cost: float
    # Calls a method of the worker.
    order: methodcaller
    # The pieces or the sequence that it advances.
    subject: Any = None


def _names(group: str, dimension: str | None = None) -> list[str]:
    return [v.name for v in VARIABLES if v.group == group and dimension in (None, v.dimensions[0])]


def _rows(group: str, columns: Columns) -> dict[str, np.ndarray]:
    return {f"{group}/{name}": values for name, values in columns.items()}


@dataclass
class Batch:
    """Independent pieces, numbered from 0: lineages or random networks."""

    group: str
    method: str
    setting: str
    total: int
    cost: float
    done: int = 0

    def resume(self, archive: Writer) -> None:
        self.done = archive.attributes["progress"]["reached"].get(self.setting, 0)

    def left(self) -> float:
        return (self.total - self.done) * self.cost

    def reached(self) -> dict[str, int]:
        return {self.setting: self.done}

    def plan(self, share: float, budget: float) -> list[Task]:
        """Small tasks, which fill the gaps that long ones leave."""
        numbers = range(self.done, self.done + math.ceil(share * (self.total - self.done)))
        size = math.ceil(budget / 50 / self.cost)
        pieces = (numbers[start : start + size] for start in range(0, len(numbers), size))
        return [Task(len(piece) * self.cost, methodcaller(self.method, self.group, piece), piece) for piece in pieces]

    def absorb(self, tasks: list[Task], results: list[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        self.done += sum(len(task.subject) for task in tasks)
        return _rows(self.group, joined(results)), {}


@dataclass
class Sequences:
    """Long sequences that carry a state: chains or steady runs. Their samples stand by time, then by sequence."""

    group: str
    method: str
    settings: tuple[str, str]
    count: int
    steps: int
    cost: float
    state_group: str
    order: tuple[str, str]
    arguments: tuple[Any, ...] = ()
    states: list[State] = field(default_factory=list)

    def resume(self, archive: Writer) -> None:
        columns = {name.partition("/")[2]: archive.read(name) for name in _names(self.state_group)}
        self.states = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _done(self) -> list[int]:
        return [int(state["steps"]) for state in self.states] + [0] * (self.count - len(self.states))

    def left(self) -> float:
        return (self.count * self.steps - sum(self._done())) * self.cost

    def reached(self) -> dict[str, int]:
        return dict(zip(self.settings, (len(self.states), max(self._done(), default=0)), strict=True))

    def plan(self, share: float, budget: float) -> list[Task]:
        """Those that an extension added catch up with the rest, and then all go on together."""
        done = self._done()
        behind = min(done, default=self.steps)
        until = behind + math.ceil(min(share * (self.steps - behind), budget / self.cost))
        states = [*self.states, *[None] * (self.count - len(self.states))]
        return [
            Task((until - steps) * self.cost, methodcaller(self.method, number, state, until, *self.arguments), number)
            for number, (steps, state) in enumerate(zip(done, states, strict=True))
            if steps < until
        ]

    def absorb(self, tasks: list[Task], results: list[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        for task, (_, state) in zip(tasks, results, strict=True):
            self.states[task.subject : task.subject + 1] = [state]
        samples = joined([samples for samples, _ in results])
        order = np.lexsort([samples.get(name, []) for name in self.order[::-1]])
        replacements = _rows(
            self.state_group, {name: np.array([s[name] for s in self.states]) for name in self.states[0]}
        )
        rows = _rows(self.group, {name: values[order] for name, values in samples.items()})
        return rows, {name: [values] for name, values in replacements.items()}

    def reordered(self, archive: Writer) -> dict[str, Iterator[np.ndarray]]:
        """The samples as they would stand had all sequences been there from the start; nothing if they do."""
        order = np.lexsort([archive.read(f"{self.group}/{name}") for name in self.order[::-1]])
        if (order[1:] > order[:-1]).all():
            return {}

        def blocks(name: str) -> Iterator[np.ndarray]:
            return (archive.read(name, order[at : at + _REORDER_ROWS]) for at in range(0, len(order), _REORDER_ROWS))

        return {name: blocks(name) for name in _names(self.group, "sample")}
