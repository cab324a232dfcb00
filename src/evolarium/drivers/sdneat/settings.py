"""The settings of an SDNEAT experiment. A task brings its published values as defaults."""

import math
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from ...model.sdneat import METHODS, Neat
from ...model.sdneat.environments import Agents
from ...model.sdneat.parameters import MAX_GENES
from ...model.settings import Section
from .. import RunSettings

_POLES = {"power": 1.8, "breeding_share": 0.4}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "poles": {"neat": _POLES},
    "poles-blind": {
        "population": 1000,
        "neat": _POLES | {"weight_coefficient": 3.0, "threshold": 4.0, "add_link": 0.3, "recurrent": 0.2},
    },
    "agents": {"target": 0.9, "neat": {"power": 1.0, "add_link": 0.1}},
}
_MAX_RECORDS = 2_000_000
_MAX_GENOMES = 5_000_000
_MAX_FOUNDING_GENES = 20_000_000


class Function(Section):
    inputs: int = Field(0, ge=0, description="The numbers that `fitness` gives a network, without the bias.")
    outputs: int = Field(0, ge=0, description="The numbers that it gets back.")


class Gymnasium(Section):
    environment: str = Field("", description='A registered environment\'s id, such as "CartPole-v1".')
    episodes: int = Field(5, ge=1, le=10_000, description="Episodes whose mean return is a genome's fitness.")
    max_steps: int = Field(10_000, ge=1, le=10**9, description="An episode is cut off here, if it lasts so long.")


class Settings(RunSettings):
    EXTENT = ("runs", "generations")
    FILES = ("fitness",)

    system: Literal["sdneat"] = Field("sdneat", description="The system that evolves.")
    task: Literal["xor", "poles", "poles-blind", "agents", "function", "gymnasium"] = Field(
        description='"xor", "poles", "poles-blind", "agents", "function" (see `fitness`) or "gymnasium".'
    )
    methods: list[Literal["neat", "sdneat", "control"]] = Field(
        list(METHODS),  # type: ignore[arg-type]
        min_length=1,
        description="The control is NEAT that grows by ordinary mutations whenever SDNEAT would duplicate.",
    )
    runs: int = Field(10, ge=1, le=100_000, description="Independent runs of each method.")
    population: int = Field(150, ge=2, le=100_000, description="Genomes in every generation.")
    generations: int = Field(100, ge=1, le=1_000_000, description="A run that is unsolved by then is censored.")
    fitness: str = Field("", description='Your own "module:function" from a network to a number; larger is better.')
    target: float | Literal["task"] = Field(
        "task",
        description='The fitness that solves the task. "task" is a published task\'s own test, a Gymnasium '
        "environment's threshold, and for your own function none.",
    )
    neat: Neat = Field(Neat(), description="Speciation, breeding and mutation.")
    function: Function = Field(Function(), description='For the task "function".')
    gymnasium: Gymnasium = Field(Gymnasium(), description='For the task "gymnasium".')
    agents: Agents = Field(Agents(), description='For the task "agents".')

    @property
    def solving_fitness(self) -> float:
        return math.inf if self.target == "task" else float(self.target)

    @model_validator(mode="before")
    @classmethod
    def _with_the_tasks_defaults(cls, values: Any) -> Any:
        implied = "function" if values.get("fitness") else "gymnasium" if "gymnasium" in values else None
        values = ({"task": implied} if implied else {}) | values
        defaults = _DEFAULTS.get(str(values.get("task")), {})
        neat = values.get("neat", {})
        return defaults | values | {"neat": defaults.get("neat", {}) | neat if isinstance(neat, dict) else neat}

    @field_validator("methods", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        names = [name.strip() for name in value.strip("[]").split(",")] if isinstance(value, str) else value
        known = isinstance(names, list) and all(name in METHODS for name in names)
        return [name for name in METHODS if name in names] if known else names

    @field_validator("target", mode="before")
    @classmethod
    def _a_number(cls, value: Any) -> Any:
        if value != "task" and not (type(value) in (int, float) and abs(value) <= 1e300):
            raise ValueError(f'target must be "task" or a finite number, not {value!r}')
        return value

    @model_validator(mode="after")
    def _fits_the_task(self) -> "Settings":
        given = {
            "function": bool(self.fitness) or self.function != Function(),
            "gymnasium": self.gymnasium != Gymnasium(),
            "agents": self.agents != Agents(),
        }
        for task, is_set in given.items():
            if is_set and self.task != task:
                raise ValueError(f'there are settings for task = "{task}", but the task is "{self.task}"')
        if self.task == "function" and not (self.fitness and self.function.inputs and self.function.outputs):
            raise ValueError('your own task needs fitness = "module:function", function.inputs and function.outputs')
        if self.task == "gymnasium" and not self.gymnasium.environment:
            raise ValueError('the task "gymnasium" needs gymnasium.environment, such as "CartPole-v1"')
        if self.task not in given and self.target != "task":
            raise ValueError(f'the task "{self.task}" has its own test of a solution, so it takes no target')
        if self.runs * self.generations > _MAX_RECORDS:
            raise ValueError(f"runs x generations is {self.runs * self.generations:,}; the limit is {_MAX_RECORDS:,}")
        if self.runs * self.population > _MAX_GENOMES:
            raise ValueError(f"runs x population is {self.runs * self.population:,}; the limit is {_MAX_GENOMES:,}")
        return self

    def check_size(self, inputs: int, outputs: int) -> None:
        genes = (inputs + 1) * outputs
        if genes > MAX_GENES or genes * self.population > _MAX_FOUNDING_GENES:
            raise ValueError(
                f"{inputs:,} inputs and {outputs:,} outputs make {genes:,} genes; "
                f"the limit is {MAX_GENES:,} in a genome, and {_MAX_FOUNDING_GENES:,} in a population"
            )
