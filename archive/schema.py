"""How a system declares what it stores."""

from dataclasses import dataclass

# Raise this, with a migration, whenever older code could no longer read an archive.
FORMAT_VERSION = 1


class ArchiveError(ValueError):
    """A directory cannot be used as an archive, or not by this run."""


@dataclass(frozen=True)
class Variable:
    """An array that grows along its first dimension. A `/` in its name puts it in a group."""

    name: str
    dimensions: tuple[str, ...]
    dtype: str
    description: str
    # Whether archives from an earlier release may lack it. Such an archive is resumed without it.
    optional: bool = False

    @property
    def group(self) -> str:
        return self.name.rpartition("/")[0]


def is_repeatable(name: str) -> bool:
    """Whether the settings and the seed fix a variable's values."""
    return not name.endswith("_seconds")
