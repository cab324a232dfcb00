"""`evolarium.run`, `assay`, `open`, `open_sweep` and `champion`."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .archive.reader import open_tree
from .errors import BAD_INPUT, REFUSALS, InputError
from .mpi import launch
from .mpi.pool import Pool, join

if TYPE_CHECKING:
    import xarray

    from .model.sdneat import Network

COMMAND = (sys.executable, "-P", "-m", "evolarium")


def open(path: str | Path) -> "xarray.DataTree":
    """An archive as of its last commit, read lazily. Its run may still be going."""
    return open_tree(Path(path).expanduser())


def open_sweep(path: str | Path, group: str = "") -> "xarray.Dataset":
    """A group of every run of a sweep, by default the root, read lazily, with the swept settings as dimensions."""
    from .archive import combined

    return combined.open_sweep(Path(path).expanduser(), group)


def champion(path: str | Path, method: str | None = None, run: int | None = None) -> "Network":
    """A champion of an SDNEAT archive, as a function. By default the best of all, or of a method."""
    from .analysis.sdneat import champions

    return champions.champion(open(path), method, run)


def run(
    experiment: str | Path, out: str | Path, *, ranks: int | None = None, **settings: Any
) -> "xarray.DataTree | None":
    """Run, resume or extend an experiment, and open its archive.

    Keywords override the experiment's settings: `seed=1, development={"epochs": 2}`. Bad input raises
    `InputError`. The run has processes of its own, so that nothing in the caller's can change its result.
    Under mpirun it uses the ranks that are there, and all but rank 0 return None.
    """
    from .experiments import flatten, toml_value

    out = Path(out).expanduser()
    overrides = [f"{key}={toml_value(_plain(key, value))}" for key, value in flatten(settings).items()]
    words = ["run", f"--out={out}", *(f"--set={override}" for override in overrides), "--", os.fspath(experiment)]
    return _on_ranks(words, partial(lead_run, experiment, overrides, out), ranks, out)


def assay(path: str | Path, *, ranks: int | None = None, **options: Any) -> "xarray.DataTree | None":
    """Assay genotypes of a SeRANN archive, and open it. It works as `run` does.

    The keywords are the options of `evolarium assay`: `genotypes=["top:5"], scan=["ancestor"], trainings=10`.
    """
    path, values = Path(path).expanduser(), {key: _plain(key, value) for key, value in options.items()}
    values |= {key: [values[key]] for key in ("genotypes", "scan") if isinstance(values.get(key), str)}
    listed = {key: value if isinstance(value, list) else [value] for key, value in values.items() if value != ""}
    words = ["assay", *(f"--{key}={item}" for key, items in listed.items() for item in items), "--", os.fspath(path)]
    return _on_ranks(words, partial(lead_assay, path, values, False), ranks, path)


def lead_run(experiment: str | Path, overrides: list[str], out: Path, pool: Pool) -> None:
    # Nothing may load NumPy before the rank is bound.
    from . import experiments, runner

    runner.lead(experiments.load(experiment, overrides).settings, out, pool)


def lead_assay(path: Path, values: dict[str, Any], dry_run: bool, pool: Pool) -> None:
    from . import followups

    followups.lead_assay(path, values, dry_run, pool)


def as_rank(lead: Callable[[Pool], None], ranks: int | None) -> int:
    """Play this process's part, which on rank 0 is `lead`, and return its rank."""
    launch.bind()
    with join() as pool:
        if pool.rank:
            pool.serve()
        elif ranks not in (None, pool.size):
            raise InputError(f"{ranks} ranks were asked for, but the launcher started {pool.size}")
        else:
            lead(pool)
        return pool.rank


def _on_ranks(words: list[str], lead: Callable[[Pool], None], ranks: int | None, out: Path) -> "xarray.DataTree | None":
    if launch.launched_ranks():
        try:
            return open(out) if as_rank(lead, ranks) == 0 else None
        except REFUSALS as error:
            raise InputError(str(error)) from None
    options = [] if ranks is None else [f"--ranks={ranks}"]
    with tempfile.TemporaryFile("w+") as errors:
        status = _relay([*COMMAND, words[0], *options, *words[1:]], errors)
        errors.seek(0)
        message = errors.read().strip().removeprefix("evolarium: ")
    if status:
        raise InputError(message) if status == BAD_INPUT else RuntimeError(message or f"exit status {status}")
    return open(out)


def _plain(key: str, value: Any) -> Any:
    """A value as TOML can hold it: NumPy's numbers and paths become Python's numbers and strings."""
    if isinstance(value, list | tuple):
        return [_plain(key, item) for item in value]
    if isinstance(value, dict):
        return {name: _plain(key, item) for name, item in value.items()}
    value = os.fspath(value) if isinstance(value, Path) else getattr(value, "tolist", lambda: value)()
    if not isinstance(value, str | int | float | list):
        raise InputError(f"{key} cannot be {value!r}")
    return value


def _relay(command: list[str], errors: Any) -> int:
    """Run a command with its lines passed through `print`, which a notebook can see."""
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, encoding="utf-8", process_group=0
    ) as process:
        assert process.stdout
        try:
            for line in process.stdout:
                print(line, end="", flush=True)
        except BaseException:
            process.terminate()
            process.communicate()
            raise
    return process.returncode
