"""How a SeRANN is trained and evaluated. The defaults are the paper's."""

import os
from collections.abc import Mapping
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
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
    backend: Literal["auto", "tensorflow", "jax"] = Field(
        "auto",
        description='"tensorflow" or "jax". "auto" is "jax" on a GPU if JAX\'s CUDA plugin is installed, or if '
        "TensorFlow is not installed.",
    )
    networks_per_batch: int | Literal["auto"] = Field(
        "auto",
        description="Small networks that JAX trains together; a large one takes the place of several. "
        '"auto" is 32 for JAX on a GPU, else 1.',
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

    @field_validator("networks_per_batch", mode="before")
    @classmethod
    def _a_count(cls, value: Any) -> Any:
        if value != "auto" and not (type(value) is int and 1 <= value <= 1024):
            raise ValueError(f'networks_per_batch must be "auto" or a whole number from 1 to 1024, not {value!r}')
        return value

    @property
    def batching(self) -> int:
        """`networks_per_batch` as a number."""
        return int(self.resolved().networks_per_batch)

    def resolved(self, recorded: Mapping[str, Any] | None = None) -> "Protocol":
        """This protocol with each "auto" replaced by what a run has `recorded`, or else by what suits this machine."""
        if not (free := [key for key, value in self if value == "auto"]):
            return self
        from numpy._core._multiarray_umath import __cpu_features__ as features

        listed = os.environ.get("CUDA_VISIBLE_DEVICES")
        on_gpu = Path("/dev/nvidiactl").exists() if listed is None else listed not in ("", "-1", "NoDevFiles")
        cuda = on_gpu and any("cuda" in plugin.name for plugin in metadata.entry_points(group="jax_plugins"))
        backend = "jax" if cuda or (find_spec("jax") and not find_spec("tensorflow")) else "tensorflow"
        suited = {
            "precision": "bfloat16" if features.get("AVX512BF16") and not on_gpu else "float32",
            "backend": backend,
            "networks_per_batch": 32 if cuda and self.backend != "tensorflow" else 1,
        }
        return self.model_copy(update={key: (recorded or suited)[key] for key in free})
