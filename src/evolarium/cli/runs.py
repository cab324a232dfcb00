"""`list`, `show`, `run` and `status`."""

import os
import shutil
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..api import COMMAND, run_as_rank
from ..archive.lock import is_locked
from ..archive.reader import ROOT, read_root
from ..mpi import launch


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
        A name from `evolarium list`, or a TOML file.
    """
    from ..experiments import load, to_toml

    print(to_toml(load(experiment)))


def run(
    experiment: str,
    /,
    *,
    out: Path,
    overrides: Annotated[list[str] | None, Parameter(name="--set", json_list=False)] = None,
    seed: int | None = None,
    ranks: int | None = None,
) -> None:
    """Run an experiment. The same command resumes it, and more generations extend it.

    Parameters
    ----------
    experiment
        A name from `evolarium list`, or a TOML file.
    out
        The archive's directory.
    overrides
        KEY=VALUE, such as `population=50` or `development.epochs=2`. May be repeated.
    seed
        Replaces the experiment's seed.
    ranks
        Ranks to start, outside mpirun or srun. By default one for each GPU, else for each core that memory allows.
    """
    overrides = [*(overrides or []), *([] if seed is None else [f"seed={seed}"])]
    if not launch.launched_ranks() and (count := launch.local_ranks(ranks)) > 1:
        from ..progress import TERMINAL_WIDTH

        if sys.stdout.isatty():
            os.environ[TERMINAL_WIDTH] = str(shutil.get_terminal_size().columns)
        options = [f"--out={out}", *(f"--set={override}" for override in overrides)]
        command = [*launch.mpirun(count), *COMMAND, "run", *options, "--", experiment]
        # This process becomes the launcher, so that whatever ends it ends the ranks.
        os.execv(command[0], command)
    run_as_rank(experiment, overrides, out.expanduser(), ranks)


def status(archive: Path, /) -> None:
    """Say how far a run has come, and whether it is going.

    Parameters
    ----------
    archive
        The archive's directory.
    """
    running = is_locked(archive)
    attributes = read_root(archive)["attributes"]
    progress = attributes["progress"]
    if progress["ended"]:
        state = f"ended. {progress['ended']}"
    elif progress["done"] == progress["total"]:
        state = "finished"
    else:
        state = "running" if running else "stopped; the same `evolarium run` command resumes it"
    committed = datetime.fromtimestamp((archive / ROOT).stat().st_mtime).astimezone()
    print(f"System:    {attributes['system']}, seed {attributes['seed']}")
    print(f"State:     {state}")
    print(f"Progress:  {progress['done']:,} of {progress['total']:,} {progress['unit']}")
    print(f"Latest:    {progress['line'] or 'nothing yet'}")
    print(f"Committed: {committed:%Y-%m-%d %H:%M:%S %Z}")
