"""The agent task: one controller, scored in every environment."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .arena import BODY, GOAL, OBSTACLE, PURSUER, ROBOT, SENSORS, is_clear, play
from .breeding import Population
from .environments import SIDE, Agents, Bodies, Environment
from .parameters import Interface
from .task import Task, TaskError

_BOUNDARY = [[0, 0, SIDE, 0], [SIDE, 0, SIDE, SIDE], [SIDE, SIDE, 0, SIDE], [0, SIDE, 0, 0]]
# Nothing starts within this of the robot's edge.
_HEAD_START = 10.0
_TRIES = 2000
_NO_FILM = np.empty((0, 0), BODY)


class World(NamedTuple):
    """An environment's (layout, body) starting positions, and its (wall, 4) walls."""

    layouts: np.ndarray
    walls: np.ndarray


class AgentTask(Task):
    """Fitness is the mean score over environments and layouts, from 0 to 1."""

    def __init__(self, settings: Agents, seed: np.random.SeedSequence, recurrent: bool, target: float) -> None:
        self.interface, self._settings, self._target = Interface(SENSORS, 2, 1.0, recurrent), settings, target
        rng = np.random.default_rng(seed)
        self._met = [world(environment, settings.layouts, rng) for environment in settings.environments]

    @cached_property
    def unseen(self) -> list[World]:
        """The same for every run."""
        rng = np.random.default_rng(0)
        return [world(environment, self._settings.unseen_layouts, rng) for environment in self._settings.environments]

    def evaluate(self, population: Population, generation: int) -> tuple[np.ndarray, int]:
        fitness = self._scores(population.genes, population.starts, self._met).mean(axis=0)
        return fitness, int((fitness >= self._target).argmax()) if fitness.max() >= self._target else -1

    def test(self, genes: np.ndarray) -> float:
        return float(self.unseen_scores(genes).mean())

    def unseen_scores(self, genes: np.ndarray) -> np.ndarray:
        """In each environment."""
        return self._scores(genes, np.array([0, len(genes)]), self.unseen)[:, 0]

    def film(self, genes: np.ndarray, environment: int) -> tuple[np.ndarray, float]:
        """The (step, body) course of an episode on an environment's first unseen layout, and its score."""
        (layouts, walls), steps = self.unseen[environment], self._settings.steps
        film = np.empty((steps, layouts.shape[1]), BODY)
        (score,), taken = play(genes, np.array([0, len(genes)]), self.interface, layouts[:1], walls, steps, film)
        return np.concatenate([layouts[:1], film[:taken]]), score

    def _scores(self, genes: np.ndarray, starts: np.ndarray, worlds: list[World]) -> np.ndarray:
        steps = self._settings.steps
        return np.array([play(genes, starts, self.interface, *each, steps, _NO_FILM)[0] for each in worlds])


def world(environment: Environment, layouts: int, rng: np.random.Generator) -> World:
    walls = np.array([*_BOUNDARY, *environment.walls], np.float64)
    return World(np.array([_layout(environment, walls, rng) for _ in range(layouts)], BODY), walls)


def _layout(environment: Environment, walls: np.ndarray, rng: np.random.Generator) -> list[tuple[float, ...]]:
    kinds = {
        "the robot": (ROBOT, Bodies(count=1, speed=1, region=environment.start)),
        "a goal": (GOAL, environment.goals),
        "an obstacle": (OBSTACLE, environment.obstacles),
        "a pursuer": (PURSUER, environment.pursuers),
    }
    placed: list[tuple[float, ...]] = []
    wanted = [(name, kind, bodies) for name, (kind, bodies) in kinds.items() for _ in range(bodies.count)]
    # A robot may stand where something else has no room, so a long run of misses starts the layout again.
    misses, crowded = 0, "everything"
    for _ in range(_TRIES + 20 * len(wanted)):
        name, kind, bodies = wanted[len(placed)]
        (left, bottom, right, top), (across, up, turn) = bodies.region, rng.random(3).tolist()
        x, y, angle = left + across * (right - left), bottom + up * (top - bottom), 2 * np.pi * turn
        apart = not placed or np.hypot(x - placed[0][0], y - placed[0][1]) >= placed[0][5] + bodies.radius + _HEAD_START
        if apart and (kind == OBSTACLE or is_clear(x, y, bodies.radius, walls)):
            placed.append((x, y, np.cos(angle), np.sin(angle), bodies.speed, bodies.radius, *bodies.region, kind))
            misses = 0
            if len(placed) == len(wanted):
                return placed
        elif (misses := misses + 1) % 50 == 0:
            placed, crowded = [], name
    raise TaskError(
        f"the environment {environment.name!r} has no room for {crowded}: it must start clear of the walls, "
        f"and everything must start at least {_HEAD_START:g} from the robot"
    )
