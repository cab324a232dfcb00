"""Self-replicating neural networks (Shvartzman & Ram 2024). Keras is imported at the first training."""

from . import backend
from .batches import form_batches
from .development import Adult, Developer, Individual, develop
from .evolution import offspring_counts, reproduce
from .generator import generate
from .images import Images, ImagesError
from .network import Dimensions, Network
from .parser import is_viable, parse
from .protocol import Protocol
from .ribosome.code import Ribosome, RibosomeError
from .tokens import SourceError, standardise, tokenise

# Raise this whenever the same settings and seed would give another result.
NUMERICS_VERSION = 1

__all__ = [
    "NUMERICS_VERSION",
    "Adult",
    "Developer",
    "Dimensions",
    "Images",
    "ImagesError",
    "Individual",
    "Network",
    "Protocol",
    "Ribosome",
    "RibosomeError",
    "SourceError",
    "backend",
    "develop",
    "form_batches",
    "generate",
    "is_viable",
    "offspring_counts",
    "parse",
    "reproduce",
    "standardise",
    "tokenise",
]
