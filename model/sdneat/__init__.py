"""NEAT (Stanley & Miikkulainen 2002), with segmental duplication. Numba is imported when `Network` is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .parameters import METHODS, Interface, Neat

if TYPE_CHECKING:
    from .network import Network

# Raise this whenever the same settings and seed would give another result.
NUMERICS_VERSION = 1

__all__ = ["METHODS", "Interface", "Neat", "Network"]


def __getattr__(name: str) -> Any:
    if name != "Network":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(".network", __name__).Network
