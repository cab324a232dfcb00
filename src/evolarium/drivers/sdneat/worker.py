"""What each rank does: advance runs for some seconds."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...model.sdneat import METHODS, Interface, evolution
from ...model.sdneat.agents import AgentTask
from ...model.sdneat.parameters import Rates
from ...model.sdneat.poles import BlindPoles, Poles
from ...model.sdneat.task import Task, TaskError
from ...model.sdneat.user_tasks import FunctionTask, GymnasiumTask, Player
from ...model.sdneat.xor import Xor
from ..functions import load_function
from .settings import Settings

# A method's place in the settings, and a run's number.
Key = tuple[int, int]

_EVOLUTION, _TASK = range(2)


@dataclass(frozen=True, eq=False)
class Advance:
    """A run after some more generations. `checkpoint` is empty once it is solved."""

    key: Key
    records: list[evolution.Record]
    champion: np.ndarray
    outcome: dict[str, float]
    checkpoint: bytes


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._rates = settings, Rates.of(settings.neat)
        self._function = load_function(settings.fitness)[0] if settings.fitness else None

    def __call__(self, order: tuple[Sequence[tuple[Key, bytes]], float]) -> tuple[list[Advance], str | None, float]:
        """Take runs in turn until the seconds are up. Gives what was done, any fault of the user's, and the time."""
        runs, seconds = order
        start, advances, fault = time.perf_counter(), [], None
        for key, checkpoint in runs:
            advance, fault = self._advance(key, checkpoint, start + seconds)
            advances += [advance] if advance else []
            if fault or time.perf_counter() > start + seconds:
                break
        return advances, fault, time.perf_counter() - start

    def task(self, number: int) -> Task:
        """The runs of one number meet the same layouts or episodes, whatever their method."""
        s, seed = self._settings, np.random.SeedSequence(self._settings.seed, spawn_key=(_TASK, number))
        recurrent, target = s.neat.recurrent > 0, s.solving_fitness
        if self._function:
            interface = Interface(s.function.inputs, s.function.outputs, 1.0, recurrent)
            return FunctionTask(self._function, interface, seed, target)
        if s.task == "gymnasium":
            target = self._player.threshold if s.target == "task" else target
            return GymnasiumTask(self._player, s.gymnasium.episodes, seed, recurrent, target)
        if s.task == "agents":
            return AgentTask(s.agents, seed, recurrent, target)
        return Xor(recurrent) if s.task == "xor" else Poles(recurrent) if s.task == "poles" else BlindPoles(recurrent)

    @cached_property
    def _player(self) -> Player:
        return Player(self._settings.gymnasium.environment, self._settings.gymnasium.max_steps)

    @cached_property
    def _examiner(self) -> Task:
        """The unseen cases are the same for every run, so they are made once."""
        return self.task(0)

    def _advance(self, key: Key, checkpoint: bytes, deadline: float) -> tuple[Advance | None, str | None]:
        settings, number, method = self._settings, key[1], self._settings.methods[key[0]]
        records, outcome, fault = [], {}, None
        try:
            task = self.task(number)
            if checkpoint:
                run = evolution.Run.from_bytes(checkpoint)
            else:
                seed = np.random.SeedSequence(settings.seed, spawn_key=(_EVOLUTION, METHODS.index(method), number))
                run = evolution.start(settings.population, task.interface, self._rates, seed)
                outcome["random_score"] = self._examiner.test(run.champion)
            while not (run.solved or run.generations == settings.generations):
                run, record = evolution.step(run, task, method, self._rates)
                records.append(record)
                if time.perf_counter() > deadline:
                    break
            over = run.solved or run.generations == settings.generations
            outcome["unseen_score"] = self._examiner.test(run.champion) if over else math.nan
        except TaskError as error:
            fault = f"{method} run {number}, {error}"
            # A run that ended but was never scored must be done again.
            if not records or run.solved or run.generations == settings.generations:
                return None, fault
            outcome["unseen_score"] = math.nan
        outcome |= {"solved": run.solved, "evaluations": run.evaluations, "n_generations": run.generations}
        outcome["champion_fitness"] = run.champion_fitness
        return Advance(key, records, run.champion, outcome, b"" if run.solved else run.to_bytes()), fault
