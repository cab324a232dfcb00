"""NEAT's settings. The defaults are those of Stanley & Miikkulainen 2002, where they give one."""

from typing import NamedTuple

from pydantic import Field

from ..settings import Section

METHODS = ("neat", "sdneat", "control")
# A genome of this many genes grows no further.
MAX_GENES = 20_000


class Interface(NamedTuple):
    """The kind of network that a run evolves. Nodes are numbered: inputs, the bias, outputs, then hidden nodes."""

    inputs: int
    outputs: int
    bias: float = 1.0
    recurrent: bool = False


def _chance(default: float, description: str) -> float:
    return Field(default, ge=0, le=1, description=description)


def _size(default: float, description: str) -> float:
    return Field(default, ge=0, le=1e6, description=description)


class Neat(Section):
    excess_coefficient: float = _size(1.0, "c1: the distance that each excess gene adds.")
    disjoint_coefficient: float = _size(1.0, "c2: the distance that each disjoint gene adds.")
    weight_coefficient: float = _size(0.4, "c3: the factor on the mean difference of matching genes' weights.")
    threshold: float = _size(3.0, "A genome joins the first species that is nearer than this.")
    stagnation: int = Field(15, ge=1, description="A species has no offspring after so many generations without gain.")
    population_stagnation: int = Field(
        20, ge=1, description="After so many generations without a new best, only the two best species breed."
    )
    elite_above: int = Field(5, ge=0, description="A species of more members than this keeps its champion unchanged.")
    breeding_share: float = _chance(0.2, "The share of each species, from its best, that breeds.")
    mutation_only: float = _chance(0.25, "The share of offspring that have one parent.")
    mating_only: float = _chance(0.2, "The share of the offspring of two different parents that do not mutate.")
    between_species: float = _chance(0.001, "The chance that a mate is of another species.")
    averaging: float = _chance(0.4, "The share of crossovers that average matching weights, rather than pick one.")
    stays_disabled: float = _chance(0.75, "The chance that a gene is disabled if it is so in either parent.")
    weight_mutation: float = _chance(0.8, "The chance that an offspring's weights mutate.")
    perturbation: float = _chance(0.9, "The chance that each weight is then perturbed, rather than redrawn.")
    power: float = _size(2.5, "Perturbations and redrawn weights are uniform within this, either way.")
    weight_cap: float = _size(8.0, "No weight is larger than this, either way.")
    add_node: float = _chance(0.03, "The chance that an offspring has a link split by a new node.")
    add_link: float = _chance(0.05, "The chance that an offspring gains a link.")
    recurrent: float = _chance(0.0, "The share of new links that close a cycle; 0 keeps networks feed-forward.")
    duplication: float = _chance(0.03, "The chance that an offspring has a segment duplicated, or grows as if it had.")
    duplication_power: float = _size(2.0, "A duplicate's weights are all perturbed, with this many times `power`.")


class Rates(NamedTuple):
    """`Neat` as the kernels take it."""

    excess_coefficient: float
    disjoint_coefficient: float
    weight_coefficient: float
    threshold: float
    stagnation: float
    population_stagnation: float
    elite_above: float
    breeding_share: float
    mutation_only: float
    mating_only: float
    between_species: float
    averaging: float
    stays_disabled: float
    weight_mutation: float
    perturbation: float
    power: float
    weight_cap: float
    add_node: float
    add_link: float
    recurrent: float
    duplication: float
    duplication_power: float

    @classmethod
    def of(cls, neat: Neat) -> "Rates":
        return cls(**{name: float(value) for name, value in neat})
