"""`sweep`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..errors import InputError
from ..mpi import launch
from .ranks import Overrides, Ranks, on_ranks, with_seed


def sweep(
    experiment: str,
    /,
    *,
    out: Path | None = None,
    vary: Annotated[list[str] | None, Parameter(json_list=False)] = None,
    replicates: int = 1,
    overrides: Overrides = None,
    seed: int | None = None,
    only: int | None = None,
    ranks: Ranks = None,
    dry_run: bool = False,
) -> None:
    """Run an experiment for every combination of some settings. The same command resumes, and more values extend it.

    Parameters
    ----------
    experiment
        A name from `evolarium list`, or a TOML file.
    out
        The sweep's directory, which gets an archive for each run.
    vary
        KEY=VALUE,VALUE,..., such as `population=50,100`. May be repeated.
    replicates
        Runs of each combination. Their seeds count up from the experiment's.
    seed
        Replaces the experiment's seed.
    only
        Do only the run of this number, as a task of a job array does.
    dry_run
        Only list the runs, with their numbers.
    """
    launch.one_thread()
    from ..sweeps import Sweep

    overrides, vary = with_seed(overrides, seed), vary or []
    plan = Sweep(experiment, overrides, vary, replicates)
    if dry_run:
        return print(plan.describe())
    if out is None:
        raise InputError("--out must name the sweep's directory")
    on_ranks(ranks, partial(plan.lead, out.expanduser(), only), plan.uses_gpu)
