"""`list`, `show` and `run`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..api import as_rank, lead_run
from ..archive.reader import read_root
from ..errors import InputError
from ..mpi import launch
from ..mpi.pool import Pool
from .ranks import Overrides, Ranks, on_ranks, with_seed

if TYPE_CHECKING:
    from ..drivers import RunSettings


def list_experiments() -> None:
    """List the packaged experiments."""
    from ..experiments import catalogue

    for name, text in catalogue().items():
        print(f"{name:<20}{text.splitlines()[0].removeprefix('# ')}")


def show(experiment: str, /) -> None:
    """Print an experiment's full TOML, to copy and edit.

    Parameters
    ----------
    experiment
        A name from `evolarium list`, a TOML file, or an archive's directory, for the settings of that run.
    """
    from ..experiments import Experiment, catalogue, load, overridden, to_toml

    if experiment not in catalogue() and Path(experiment).is_dir():
        recorded = read_root(Path(experiment))["attributes"]["settings"]
        print(to_toml(Experiment(overridden(recorded, [], experiment), "")))
    else:
        print(to_toml(load(experiment)))


def run(
    experiment: str,
    /,
    *,
    out: Path | None = None,
    overrides: Overrides = None,
    seed: int | None = None,
    ranks: Ranks = None,
    dry_run: bool = False,
) -> None:
    """Run an experiment. The same command resumes it, and more generations extend it.

    Parameters
    ----------
    experiment
        A name from `evolarium list`, or a TOML file.
    out
        The archive's directory.
    seed
        Replaces the experiment's seed.
    dry_run
        Write nothing, but time a sample of the work, and predict the run's time, memory and disk on `--ranks` ranks.
    """
    launch.one_thread()
    from ..experiments import load

    overrides, out = with_seed(overrides, seed), out and out.expanduser()
    if dry_run:
        return _dry_run(load(experiment, overrides).settings, out, ranks)
    if out is None:
        raise InputError("--out must name the archive's directory")
    if launch.launched_ranks():
        # Only rank 0 reads the experiment, so that a fault in it is told once.
        return on_ranks(ranks, partial(lead_run, experiment, overrides, out))
    settings = load(experiment, overrides).settings
    on_ranks(ranks, partial(_lead, settings, out), settings.USES_GPU)


def _lead(settings: "RunSettings", out: Path, pool: Pool) -> None:
    from ..runner import lead

    lead(settings, out, pool)


def _dry_run(settings: "RunSettings", out: Path | None, ranks: int | None) -> None:
    if ranks is not None and ranks < 1:
        raise InputError(f"ranks must be at least 1, not {ranks}")
    count = ranks or launch.launched_ranks() or launch.local_ranks(None, settings.USES_GPU)

    def lead(pool: Pool) -> None:
        from ..forecast import forecast

        print(forecast(settings, out, count))

    as_rank(lead, None)
