"""What a system's `checks` module gives `verify`.

It has `INVARIANTS`, each a rule in words and a function from the archive to where the rule holds, and `recompute`,
which gives an `Outcome` for each sample.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from .functions import load_function

Invariants = dict[str, Callable[[Any], Any]]


class CannotRecompute(Exception):
    """Why an archive's work cannot be done again here."""


@dataclass(frozen=True)
class Supplied:
    """What an archive names but does not hold. No code runs unless the user names it here."""

    fitness: str = ""
    gymnasium: str = ""
    images: str = ""

    def function(self, attributes: Mapping[Any, Any]) -> str:
        """The run's fitness function, or "" if it has none."""
        if not (named := attributes["settings"]["fitness"]):
            return ""
        if not self.fitness:
            raise CannotRecompute(f"that would run the code {named!r}. To allow it, name the function with --fitness")
        if load_function(self.fitness)[1] != attributes["input_sha256"].get("fitness"):
            raise InputError(f"{self.fitness} is not the function that the run had: its file or its name differs")
        return self.fitness


class Outcome(NamedTuple):
    what: str
    identical: bool
    # Whether another processor's rounding could explain any difference.
    close: bool


def compare(what: str, stored: Mapping[str, Any], found: Mapping[str, Any], margins: Mapping[str, float]) -> Outcome:
    """A value with no margin may differ by any amount on other hardware."""
    pairs = {
        name: (np.asarray(value), np.asarray(found[name], np.asarray(value).dtype)) for name, value in stored.items()
    }
    differing = [name for name, pair in pairs.items() if not np.array_equal(*pair, equal_nan=True)]
    close = all(np.allclose(*pairs[name], 0, margins[name], equal_nan=True) for name in differing if name in margins)
    return Outcome(f"{what}: {', '.join(differing)}", not differing, close)
