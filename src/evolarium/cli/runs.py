"""`list`, `show`, `run` and `status`."""

from datetime import datetime
from functools import partial
from pathlib import Path

from ..api import lead_run, run_words
from ..archive.lock import is_locked
from ..archive.reader import ROOT, read_root
from .ranks import Overrides, Ranks, on_ranks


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
    overrides: Overrides = None,
    seed: int | None = None,
    ranks: Ranks = None,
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
    """
    overrides = [*(overrides or []), *([] if seed is None else [f"seed={seed}"])]
    on_ranks(ranks, run_words(experiment, overrides, out), partial(lead_run, experiment, overrides, out.expanduser()))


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
    for group, assay in attributes.get("assays", {}).items():
        print(f"Assay:     {assay['done']:,} of {assay['total']:,} genotypes last asked for are in `{group}`")
    print(f"Committed: {committed:%Y-%m-%d %H:%M:%S %Z}")
