"""One driver for each system, which joins its model to the ranks and the archive.

A driver is a package named after its system, with a `settings.Settings` and a `driver.Driver`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from ..archive.schema import Variable
from ..model.settings import Section

if TYPE_CHECKING:
    import xarray

    from ..archive.writer import Writer
    from ..mpi.pool import Pool


class RunSettings(Section):
    """The settings that every system has."""

    # Settings that say how far a run goes. Raising one extends the run.
    EXTENT: ClassVar[tuple[str, ...]] = ()
    # Settings that name a file. A run depends on the file's contents, not on its place.
    FILES: ClassVar[tuple[str, ...]] = ()
    # Pairs of such a setting and a value that names a packaged file instead.
    PACKAGED: ClassVar[tuple[tuple[str, str], ...]] = ()
    USES_GPU: ClassVar[bool] = False

    system: str = Field(description="The system that evolves.")
    seed: int = Field(0, ge=0, lt=2**63, description="With the other settings, this fixes the result.")


@dataclass(frozen=True)
class Step:
    """One commit: rows to append, how many units of work are then done, and a line that says how it goes."""

    rows: Mapping[str, Any]
    done: int
    # How far the work has come along each setting in EXTENT, which can no longer be set lower.
    reached: Mapping[str, int]
    line: str
    # Why the run can go no further, if it cannot.
    ended: str | None = None
    # Variables that get new contents, block by block.
    replacements: Mapping[str, Iterable[Any]] | None = None
    # Dimensions that the replacements resize.
    sizes: Mapping[str, int] | None = None


@dataclass(frozen=True)
class Sample:
    """What a little of the work says of the whole run."""

    seconds: float
    # How long the sample took, apart from loading what the run too would load.
    timed_seconds: float
    # Some values of each large variable, and how many values it will have.
    values: Mapping[str, tuple[Any, float]]
    # What rank 0 will hold beyond any rank's memory.
    leader_bytes: float
    caveat: str


def between(on_progress: Callable[[float], None], start: float, end: float) -> Callable[[float], None]:
    """Report a share of one round's work as the units done in all."""
    return lambda share: on_progress(start + share * (end - start))


class BaseDriver(ABC):
    """Its constructor checks all input, before anything is written."""

    numerics_version: ClassVar[int]
    unit: ClassVar[str]

    variables: Sequence[Variable]
    # As they are recorded, with every "auto" resolved.
    settings: RunSettings
    total: int
    # Those of all but the variables' first dimensions.
    sizes: Mapping[str, int]
    # The hash of each input that is not a setting.
    inputs: Mapping[str, str]
    # Any further attributes of the archive's root.
    attributes: Mapping[str, Any] = MappingProxyType({})

    @abstractmethod
    def __init__(self, settings: Any, recorded: Mapping[str, Any] | None) -> None:
        """`recorded` holds the settings of the run that is being resumed."""

    @abstractmethod
    def steps(self, archive: "Writer", done: int, pool: "Pool", on_progress: Callable[[float], None]) -> Iterator[Step]:
        """Carry on from the archive's last commit, telling `on_progress` the units done so far."""

    @abstractmethod
    def sample(self, ranks: int) -> Sample:
        """Time a little of the work in this process."""

    @abstractmethod
    def summary(self, archive: "xarray.DataTree") -> str:
        """What happened, in a few lines."""
