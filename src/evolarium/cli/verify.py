"""`verify`."""

from pathlib import Path

from ..archive.sweep import is_sweep, started
from ..errors import InputError
from ..mpi import launch


def verify(
    archive: Path, /, *, samples: int = 4, seed: int = 0, fitness: str = "", gymnasium: str = "", images: str = ""
) -> None:
    """Check an archive's checksums and invariants, and compute a sample of its work again.

    Parameters
    ----------
    archive
        An archive, or a sweep.
    samples
        Individuals, networks of each group, or runs to recompute. With 0, nothing is.
    seed
        Chooses them.
    fitness
        The run's own module:function, if it had one. Without this, it is not run.
    gymnasium
        The run's Gymnasium environment, if it had one. Without this, it is not run.
    images
        The run's own images, if it had any.
    """
    if min(samples, seed) < 0:
        raise InputError("--samples and --seed cannot be negative")
    launch.bind()
    from ..drivers.checks import Supplied
    from ..verify import verify

    for path in [place for _, place in started(archive) if place] if is_sweep(archive) else [archive]:
        print(path)
        for line in verify(path, samples, seed, Supplied(fitness, gymnasium, images)):
            print(line, flush=True)
