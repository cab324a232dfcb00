"""How a SeRANN is trained and evaluated. The defaults are the paper's."""

import os
from typing import Any, Literal

from pydantic import Field, field_validator

from ..settings import Section
from .network import MAX_PARAMETERS

Precision = Literal["auto", "float32", "bfloat16", "float64"]


class Protocol(Section):
    examples: int = Field(57_000, ge=1, description="Training pairs, from the start of the images.")
    evaluation_examples: int = Field(
        3000, ge=1, description="Images from their end. Each gives one potential offspring."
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
    mutation_rate: float | Literal["replicated"] = Field(
        "replicated",
        description='"replicated": offspring are the network\'s own copies. As a control, a number: offspring are '
        "exact copies, with that many random mutations on average.",
    )

    @field_validator("mutation_rate", mode="before")
    @classmethod
    def _a_rate(cls, value: Any) -> Any:
        if value != "replicated" and not (type(value) in (int, float) and 0 <= value <= 1000):
            raise ValueError(f'mutation_rate must be "replicated" or a number from 0 to 1000, not {value!r}')
        return value

    def resolved(self) -> "Protocol":
        """This protocol with "auto" replaced by the precision that suits this processor."""
        if self.precision != "auto":
            return self
        from numpy._core._multiarray_umath import __cpu_features__ as features

        on_gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "") not in ("", "-1")
        quick = features.get("AVX512BF16") and not on_gpu
        return self.model_copy(update={"precision": "bfloat16" if quick else "float32"})
