"""How a SeRANN is trained and evaluated. The defaults are the paper's."""

import os
from typing import Literal

from pydantic import Field, model_validator

from ..settings import Section
from .network import MAX_PARAMETERS

IMAGES = 60_000

Precision = Literal["auto", "float32", "bfloat16", "float64"]


class Protocol(Section):
    examples: int = Field(57_000, ge=1, description="Training pairs, from the start of MNIST's 60,000.")
    evaluation_examples: int = Field(
        3000, ge=1, description="Images from the end of the 60,000. Each gives one potential offspring."
    )
    epochs: int = Field(5, ge=1, le=10_000, description="Passes over the training pairs, all in one order.")
    batch_size: int = Field(750, ge=1, le=10_000, description="Training pairs in each step.")
    learning_rate: float = Field(1e-3, gt=0, description="Adam's learning rate.")
    epsilon: float = Field(1e-4, gt=0, description="Adam's epsilon.")
    max_parameters: int = Field(
        MAX_PARAMETERS, ge=1, le=100_000_000, description="A network with more trainable parameters is dead."
    )
    precision: Precision = Field(
        "auto",
        description='"float32", "float64", or "bfloat16" for large activations only. '
        '"auto" is "bfloat16" on a CPU that has it, else "float32".',
    )

    @model_validator(mode="after")
    def _sets_do_not_overlap(self) -> "Protocol":
        if self.examples + self.evaluation_examples > IMAGES:
            raise ValueError(
                f"examples ({self.examples:,}) and evaluation_examples ({self.evaluation_examples:,}) "
                f"must add up to at most MNIST's {IMAGES:,} images"
            )
        return self

    def resolved(self) -> "Protocol":
        """This protocol with "auto" replaced by the precision that suits this processor."""
        if self.precision != "auto":
            return self
        from numpy._core._multiarray_umath import __cpu_features__ as features

        on_gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "") not in ("", "-1")
        quick = features.get("AVX512BF16") and not on_gpu
        return self.model_copy(update={"precision": "bfloat16" if quick else "float32"})
