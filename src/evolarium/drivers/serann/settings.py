"""The settings of a SeRANN experiment."""

from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from ...model.serann import Protocol, SourceError, standardise
from ...model.serann.ribosome.code import MAX_GENOTYPE_LENGTH, MIN_GENOTYPE_LENGTH, looks_like_bits
from ...model.settings import Section
from .. import RunSettings

# As an ancestor, this stands for a new draw from the generator each time its turn comes.
GENERATED = "generated"


class Generator(Section):
    max_parameters: int = Field(2_000_000, ge=1, description="Trainable parameters of a generated founder, at most.")
    max_units: int = Field(
        1_000_000, ge=1, description="Outputs of all its Dense and convolutional layers for one example, at most."
    )
    min_loss_weight: float = Field(
        0.0, ge=0, le=1, description="Its `loss_weight`, at least. Near 0 it copies well already, with little to gain."
    )
    max_loss_weight: float = Field(
        1.0, ge=0, le=1, description="Its `loss_weight`, at most. Near 1 it hardly ever has viable offspring."
    )


class Settings(RunSettings):
    EXTENT = ("generations",)
    FILES = ("ribosome", "images")
    PACKAGED = (("ribosome", "affine"),)
    USES_GPU = True

    system: Literal["serann"] = Field("serann", description="The system that evolves.")
    population: int = Field(1000, ge=1, le=100_000, description="N, the individuals in every generation.")
    generations: int = Field(
        6000, ge=1, le=1_000_000, description="Generations to store, founders included. Raise it to extend a run."
    )
    selection_strength: float = Field(
        1.0, ge=0, le=1000, description="The exponent on fertility: 1 is the paper's, and at 0 the living drift."
    )
    genotype_length: int = Field(
        100, ge=MIN_GENOTYPE_LENGTH, le=MAX_GENOTYPE_LENGTH, description="Bits in a genotype; the ribosome's too."
    )
    clones: Literal["trained", "shared"] = Field(
        "trained",
        description='"trained": every individual is trained, as in the paper. "shared": most take the training of '
        "another of their genotype, an approximation that is many times cheaper.",
    )
    ribosome: str = Field(
        "",
        description='"" for our packaged ribosome, "affine" for the packaged one of the paper\'s architecture, or a '
        "file from `evolarium ribosome train` or `import`.",
    )
    images: str = Field("", description='An .npz file with the arrays `images` and `labels`, or "" for MNIST.')
    ancestors: list[str] = Field(
        min_length=1,
        description='Each a source or a string of bits. Founders are copies of them, in turn. "generated" stands for '
        "a new network from the generator at each turn.",
    )
    generator: Generator = Field(Generator(), description="Which generated networks may be founders.")
    development: Protocol = Field(Protocol(), description="How each individual is trained and evaluated.")

    @field_validator("ancestors", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        # Unquoted bits that start with 1 arrive as a number.
        items = value if isinstance(value, list) else [value]
        return [str(item) if type(item) is int else item for item in items]

    @field_validator("ancestors")
    @classmethod
    def _standard_spelling(cls, ancestors: list[str]) -> list[str]:
        spelt = []
        for number, text in enumerate(ancestors, 1):
            if not text.strip():
                raise ValueError(f"ancestor {number} is empty")
            try:
                spelt.append("".join(text.split()) if looks_like_bits(text) else standardise(text))
            except SourceError as error:
                raise ValueError(f"ancestor {number} is neither bits nor a source: {error}") from None
        return spelt

    @model_validator(mode="after")
    def _room_for_every_ancestor(self) -> "Settings":
        if len(self.ancestors) > self.population:
            raise ValueError(f"a population of {self.population} cannot hold {len(self.ancestors)} ancestors")
        return self

    @model_validator(mode="after")
    def _room_for_every_mutation(self) -> "Settings":
        if not isinstance(rate := self.development.mutation_rate, str) and rate > self.genotype_length:
            raise ValueError(f"a mutation_rate of {rate} is more than the {self.genotype_length} sites")
        return self
