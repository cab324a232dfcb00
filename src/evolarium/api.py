"""`evolarium.run`, `evolarium.open` and `evolarium.champion`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .archive.reader import open_tree
from .errors import BAD_INPUT, REFUSALS, InputError
from .mpi import launch
from .mpi.pool import join

if TYPE_CHECKING:
    import xarray

    from .model.sdneat import Network

COMMAND = (sys.executable, "-P", "-m", "evolarium")


def open(path: str | Path) -> "xarray.DataTree":
    """An archive as of its last commit, read lazily. Its run may still be going."""
    return open_tree(Path(path).expanduser())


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
    if launch.launched_ranks():
        try:
            return open(out) if run_as_rank(experiment, overrides, out, ranks) == 0 else None
        except REFUSALS as error:
            raise InputError(str(error)) from None

    options = [f"--out={out}", *(f"--set={override}" for override in overrides)]
    options += [] if ranks is None else [f"--ranks={ranks}"]
    with tempfile.TemporaryFile("w+") as errors:
        status = _relay([*COMMAND, "run", *options, "--", os.fspath(experiment)], errors)
        errors.seek(0)
        message = errors.read().strip().removeprefix("evolarium: ")
    if status:
        raise InputError(message) if status == BAD_INPUT else RuntimeError(message or f"exit status {status}")
    return open(out)


def run_as_rank(experiment: str | Path, overrides: list[str], out: Path, ranks: int | None) -> int:
    """Play this process's part in a run, and return its rank."""
    launch.bind()
    with join() as pool:
        if pool.rank:
            pool.serve()
        elif ranks not in (None, pool.size):
            raise InputError(f"{ranks} ranks were asked for, but the launcher started {pool.size}")
        else:
            from .runner import lead

            lead(experiment, overrides, out, pool)
        return pool.rank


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
