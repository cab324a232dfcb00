"""Tasks that a user brings: a Python function that scores a network, or a Gymnasium environment."""

import math
import random
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from .breeding import Population
from .network import Network
from .parameters import Interface
from .task import Task, TaskError

_UNSEEN_EPISODES = 10


class FunctionTask(Task):
    """Python's and NumPy's global generators are seeded before each generation, so that a noisy function repeats."""

    def __init__(
        self, score: Callable[[Network], Any], interface: Interface, seed: np.random.SeedSequence, target: float
    ) -> None:
        self.interface, self._score, self._target = interface, score, target
        self._entropy = seed.generate_state(4).tolist()

    def evaluate(self, population: Population, generation: int) -> tuple[np.ndarray, int]:
        random.seed(str([*self._entropy, generation]))
        np.random.seed([*self._entropy, generation])  # noqa: NPY002
        fitness = np.empty(len(population.species))
        for genome in range(len(fitness)):
            try:
                fitness[genome] = _checked(self._score, Network(population.genome(genome).copy(), self.interface))
            except TaskError as error:
                raise TaskError(f"generation {generation}, genome {genome}: {error}") from None
            if fitness[genome] >= self._target:
                return fitness[: genome + 1], genome
        return fitness, -1


def _checked(score: Callable[[Network], Any], network: Network) -> float:
    try:
        value = score(network)
    except (Exception, SystemExit) as error:
        ours = traceback.extract_tb(error.__traceback__)
        place = [frame for frame in ours if "evolarium" not in frame.filename][-1:] or ours[-1:]
        where = f"{place[0].filename}, line {place[0].lineno}"
        raise TaskError(f"scoring it raised {type(error).__name__}: {error} ({where})") from None
    if not isinstance(value, float | int) and hasattr(value, "item") and np.size(value) == 1:
        value = value.item()
    if not (isinstance(value, float | int) and abs(value) <= 1e300):
        raise TaskError(f"its fitness is {repr(value)[:100]}, but must be a finite number")
    return float(value)


class GymnasiumTask(FunctionTask):
    """Fitness is the mean return of a run's own episodes, which every genome plays."""

    def __init__(
        self, player: "Player", episodes: int, seed: np.random.SeedSequence, recurrent: bool, target: float
    ) -> None:
        # The unseen episodes have the seeds from 0.
        seeds = (seed.generate_state(episodes, np.uint32).astype(np.int64) + _UNSEEN_EPISODES).tolist()
        interface = Interface(player.inputs, player.outputs, 1.0, recurrent)
        super().__init__(lambda network: player.mean_return(network, seeds), interface, seed, target)
        self._player = player

    def test(self, genes: np.ndarray) -> float:
        return _checked(lambda n: self._player.mean_return(n, range(_UNSEEN_EPISODES)), Network(genes, self.interface))


class Player:
    """Lets networks play an environment. Observations are flattened, and outputs become actions by `action`."""

    def __init__(self, name: str, max_steps: int) -> None:
        try:
            import gymnasium
        except ImportError:
            raise TaskError("this task needs Gymnasium: pip install 'evolarium[gymnasium]'") from None
        try:
            self._environment = gymnasium.make(name, disable_env_checker=True)
            self._spaces, observed = gymnasium.spaces, self._environment.observation_space
            self.inputs = gymnasium.spaces.flatdim(observed)
        except Exception as error:
            raise TaskError(f"cannot use the Gymnasium environment {name!r}: {error}") from None
        self._max_steps, self._actions = max_steps, self._environment.action_space
        self._flat = isinstance(observed, gymnasium.spaces.Box) and len(observed.shape) == 1
        spec, spaces = self._environment.spec, gymnasium.spaces
        self.threshold = float(spec.reward_threshold) if spec and spec.reward_threshold is not None else math.inf
        bounded = isinstance(self._actions, spaces.Box) and self._actions.is_bounded()
        if not (bounded or isinstance(self._actions, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary)):
            raise TaskError(f"{name} has the actions {self._actions}, which are neither discrete nor a bounded Box")
        self.outputs = gymnasium.spaces.flatdim(self._actions)

    def action(self, outputs: list[float]) -> Any:
        """A choice goes to its largest output, a bit is 1 above 0.5, and a Box is spanned from 0 to 1."""
        space: Any = self._actions
        if isinstance(space, self._spaces.Discrete):
            return int(space.start) + outputs.index(max(outputs))
        if isinstance(space, self._spaces.MultiDiscrete):
            choices = [part.argmax() for part in np.split(np.array(outputs), np.cumsum(space.nvec)[:-1])]
            return space.start + np.reshape(choices, space.shape).astype(space.dtype)
        values = np.array(outputs).reshape(space.shape)
        if isinstance(space, self._spaces.MultiBinary):
            return (values > 0.5).astype(space.dtype)
        return np.minimum(space.low + values * (space.high - space.low), space.high).astype(space.dtype)

    def mean_return(self, network: Network, seeds: Any) -> float:
        environment, total = self._environment, 0.0
        for seed in seeds:
            network.reset()
            observation, _ = environment.reset(seed=seed)
            for _ in range(self._max_steps):
                inputs: Any = (
                    observation if self._flat else self._spaces.flatten(environment.observation_space, observation)
                )
                observation, reward, terminated, truncated, _ = environment.step(self.action(network(inputs)))
                total += float(reward)
                if terminated or truncated:
                    break
        return total / len(seeds)
