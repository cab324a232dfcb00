"""The model's settings. The defaults are the paper's."""

from pydantic import Field, model_validator

from ..settings import Section

MAX_GENES = 128


class Parameters(Section):
    genes: int = Field(32, ge=2, le=MAX_GENES, description="N. Gene 0 is the input, and the last is the output.")
    edges: int = Field(80, ge=1, description="K, the regulations in every network.")
    beta: float = Field(2.0, ge=0.01, le=1000, description="The steepness of a gene's response.")
    mu: float = Field(0.0, ge=-1000, le=1000, description="The threshold of a gene's response.")
    essential_below: float = Field(
        0.8, gt=0, le=1, description="An edge is essential if fitness is below this without it."
    )
    max_paths: int = Field(10_000, ge=1, le=10**7, description="Counting paths stops here, and records that it did.")

    @model_validator(mode="after")
    def _edges_fit(self) -> "Parameters":
        if self.edges > self.genes**2:
            raise ValueError(f"{self.genes} genes have room for {self.genes**2} edges, not {self.edges}")
        return self
