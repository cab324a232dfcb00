"""The settings of a GRN experiment. The defaults are the paper's."""

from typing import Literal

from pydantic import Field, model_validator

from ...model.grn import Parameters
from ...model.settings import Section
from .. import RunSettings

_MAX_EDGES_IN_MEMORY = 400_000_000
_SHARE = "The share of the population that survives each generation; mutated copies of survivors replace the rest."
_LINEAGES = "Independent populations, each of which gives the ancestry of its fittest network."
_GENERATIONS = "Generations for which each population evolves."


class Evo50(Section):
    lineages: int = Field(100_000, ge=0, le=10**8, description=_LINEAGES)
    surviving_share: float = Field(0.5, gt=0, lt=1, description=_SHARE)
    generations: int = Field(150, ge=1, le=10**6, description=_GENERATIONS)


class Evo90(Section):
    lineages: int = Field(55_000, ge=0, le=10**8, description=_LINEAGES)
    surviving_share: float = Field(0.9, gt=0, lt=1, description=_SHARE)
    generations: int = Field(200, ge=1, le=10**6, description=_GENERATIONS)


class Steady(Section):
    runs: int = Field(10, ge=0, le=1000, description="Independent populations.")
    surviving_share: float = Field(0.9, gt=0, lt=1, description=_SHARE)
    generations: int = Field(1_000_000, ge=1, le=10**9, description=_GENERATIONS)
    cap: float = Field(0.99, gt=0, le=1, description="Selection counts any higher fitness as this.")
    sample_every: int = Field(
        2000,
        ge=1,
        le=10**9,
        description="Generations between samples of all networks at the cap; the first is skipped.",
    )


class Settings(RunSettings, Parameters):
    EXTENT = ("chains", "proposals", "random", "evo50.lineages", "evo90.lineages", "steady.runs", "steady.generations")
    FILES = ("fitness",)

    system: Literal["grn"] = Field("grn", description="The system that evolves.")
    fitness: str = Field(
        "", description='Your own "module:function" from J to a number from 0 to 1, or "" for the paper\'s fitness.'
    )
    wang_landau: int = Field(50_000_000, ge=1, le=10**10, description="Proposals spent on finding the weights.")
    chains: int = Field(10, ge=2, le=10_000, description="Independent entropic chains, which give the errors.")
    proposals: int = Field(800_000_000, ge=1, le=10**12, description="Proposals in each chain.")
    sample_every: int = Field(1600, ge=1, le=10**12, description="Proposals between a chain's samples.")
    random: int = Field(50_000, ge=0, le=10**9, description="Plain random networks, for comparison.")
    population: int = Field(1000, ge=2, le=100_000, description="Networks in every evolving population.")
    thinning: int = Field(
        1,
        ge=1,
        le=10_000,
        description="Measure and store one sample in this many, with that weight. "
        "Chains and lineages keep all those with fitness from 0.99 to 0.991.",
    )
    evo50: Evo50 = Field(Evo50(), description="Evolution under strong selection.")
    evo90: Evo90 = Field(Evo90(), description="Evolution under weak selection.")
    steady: Steady = Field(Steady(), description="Long evolution with a cap on fitness.")

    def survivors(self, table: Evo50 | Evo90 | Steady) -> int:
        return round(table.surviving_share * self.population)

    def births(self, table: Evo50 | Evo90 | Steady) -> int:
        """In each generation."""
        return self.population - self.survivors(table)

    @model_validator(mode="after")
    def _populations_work(self) -> "Settings":
        for name in ("evo50", "evo90", "steady"):
            table = getattr(self, name)
            if not 0 < self.survivors(table) < self.population:
                raise ValueError(
                    f"{name}.surviving_share keeps {self.survivors(table)} of a population of {self.population}, "
                    "but some must survive and some must die"
                )
            held = self.population * (
                table.runs if name == "steady" else 1 + table.generations * (1 - table.surviving_share)
            )
            if held * self.edges > _MAX_EDGES_IN_MEMORY:
                raise ValueError(
                    f"{name} would hold {held:,.0f} networks of {self.edges} edges in memory; "
                    f"the limit is {_MAX_EDGES_IN_MEMORY:,} edges in all"
                )
        return self
