"""The agent's environments, as an experiment file describes them. The arena is a walled square of side 100."""

from typing import Annotated

from pydantic import AfterValidator, Field, model_validator

from ..settings import Section

SIDE = 100.0
_MAX_BODIES = 500_000


def _ordered(region: list[float]) -> list[float]:
    if region[0] > region[2] or region[1] > region[3]:
        raise ValueError(f"a region is [left, bottom, right, top], unlike {region}")
    return region


Corners = Annotated[list[Annotated[float, Field(ge=0, le=SIDE)]], Field(min_length=4, max_length=4)]
Region = Annotated[Corners, AfterValidator(_ordered)]


class Bodies(Section):
    count: int = Field(0, ge=0, le=1000)
    speed: float = Field(0.0, ge=0, le=1)
    radius: float = Field(2.0, ge=1.5, le=25)
    region: Region = Field([5.0, 5.0, 95.0, 95.0])


class Environment(Section):
    name: str = Field(min_length=1, max_length=100)
    walls: list[Corners] = Field([], max_length=1000)
    start: Region = Field([5.0, 5.0, 95.0, 95.0])
    goals: Bodies = Bodies()
    obstacles: Bodies = Bodies()
    pursuers: Bodies = Bodies()

    @model_validator(mode="after")
    def _has_a_point(self) -> "Environment":
        if not (self.goals.count or self.obstacles.count or self.pursuers.count):
            raise ValueError(f"the environment {self.name!r} needs a count of goals, obstacles or pursuers")
        return self


_FORAGING = Environment(name="foraging", walls=[[30, 35, 30, 65], [70, 35, 70, 65]], goals=Bodies(count=8, speed=0.4))
_CROSSING = Environment(
    name="crossing",
    start=[5, 10, 12, 90],
    goals=Bodies(count=1, radius=3, region=[88, 10, 95, 90]),
    obstacles=Bodies(count=10, speed=0.7, radius=4, region=[28, 4, 72, 96]),
)
_ESCAPE = Environment(name="escape", walls=[[40, 50, 60, 50], [50, 40, 50, 60]], pursuers=Bodies(count=2, speed=0.75))


class Agents(Section):
    steps: int = Field(300, ge=1, le=100_000, description="Steps in an episode. The robot moves at most 1 in each.")
    layouts: int = Field(6, ge=1, le=1000, description="Layouts of each environment on which a run's robots evolve.")
    unseen_layouts: int = Field(
        50, ge=1, le=10_000, description="Other layouts of each, on which champions are tested."
    )
    environments: list[Environment] = Field(
        [_FORAGING, _CROSSING, _ESCAPE],
        min_length=1,
        max_length=100,
        description="In a square of side 100. Walls are [x1, y1, x2, y2], and regions [left, bottom, right, top]. "
        "The robot starts in `start`. Goals and obstacles drift within their region; pursuers start in theirs.",
    )

    @model_validator(mode="after")
    def _not_too_large(self) -> "Agents":
        bodies = sum(1 + each.goals.count + each.obstacles.count + each.pursuers.count for each in self.environments)
        if (count := bodies * (self.layouts + self.unseen_layouts)) > _MAX_BODIES:
            raise ValueError(f"the layouts would hold {count:,} bodies in all; the limit is {_MAX_BODIES:,}")
        return self
