"""Gene regulatory networks under multicanonical sampling and evolution (Kaneko & Kikuchi).

Numba is imported when one of the functions is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .parameters import Parameters

if TYPE_CHECKING:
    from .matrices import fitness, hysteresis, is_bistable, measure, robustness, sample, wang_landau

# Raise this whenever the same settings and seed would give another result.
NUMERICS_VERSION = 1

__all__ = ["Parameters", "fitness", "hysteresis", "is_bistable", "measure", "robustness", "sample", "wang_landau"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".matrices", __name__), name)
