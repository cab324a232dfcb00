"""Run replicates of an experiment over a grid of settings."""

import math
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import experiments, runner
from .archive.sweep import REPLICATE, Grid, folder, join_grid
from .errors import InputError
from .mpi.pool import Pool

MAX_CELLS = 10_000


class Sweep:
    """Its constructor checks every cell's settings. Replicate r has the experiment's seed plus r."""

    def __init__(
        self, experiment: str | Path, overrides: Sequence[str], varied: Sequence[str], replicates: int
    ) -> None:
        self._experiment, self._overrides = experiment, overrides
        axes = dict(map(_axis, varied))
        if len(axes) < len(varied):
            raise InputError("a setting is varied twice: give all its values to one --vary")
        if not 1 <= (count := replicates * math.prod(map(len, axes.values()))) <= MAX_CELLS:
            raise InputError(f"a sweep has from 1 to {MAX_CELLS:,} runs, not {count:,}")
        first = self._load({key: values[0] for key, values in axes.items()})
        self.seed, self.uses_gpu = first.seed, first.USES_GPU
        self._defaults = experiments.defaults(type(first))
        settings = [runner.recorded(self._load(cell)) for cell in Grid(axes, {}).cells()]
        flat = [experiments.flatten(each) for each in settings]
        # A task brings defaults of its own, which then differ from cell to cell.
        free = {*axes, *first.EXTENT, *(key for key in flat[0] if "task" in axes and key != "seed")}
        shared = {key: value for key, value in flat[0].items() if key not in free}
        self.grid = Grid(axes | {REPLICATE: list(range(replicates))}, shared)

    def describe(self) -> str:
        cells = self.grid.cells()
        lines = [f"{number:>5}  {folder(cell)}" for number, cell in enumerate(cells)]
        return "\n".join([*lines, f"\nAs a job array, that is --array=0-{len(cells) - 1}."])

    def lead(self, out: Path, number: int | None, pool: Pool) -> None:
        """Rank 0's part: run each cell in turn, or only the one of that number."""
        cells = self.grid.cells()
        if number is not None and not 0 <= number < len(cells):
            raise InputError(f"the sweep's runs are numbered from 0 to {len(cells) - 1}, so there is no run {number}")
        join_grid(out, self.grid, self._defaults)
        for place, cell in enumerate(cells):
            if number in (None, place):
                name = folder(cell)
                print(f"\nRun {place} of 0-{len(cells) - 1}: {name}", flush=True)
                runner.lead(self._load(cell), out / name, pool)

    def _load(self, cell: dict[str, Any]) -> Any:
        own = [f"{key}={experiments.toml_value(value)}" for key, value in cell.items() if key != REPLICATE]
        own += [f"seed={self.seed + cell[REPLICATE]}"] if REPLICATE in cell else []
        return experiments.load(self._experiment, [*self._overrides, *own]).settings


def _axis(text: str) -> tuple[str, list[Any]]:
    key, _, listed = (part.strip() for part in text.partition("="))
    if not listed.strip(", "):
        raise InputError(f"--vary takes KEY=VALUE,VALUE,..., not {text!r}")
    if key in ("seed", "system", REPLICATE):
        raise InputError(f"{key} cannot be varied: a sweep is of one system, and --replicates varies the seed")
    values = _value(f"[{listed}]")
    if isinstance(values, str):
        values = [_value(word.strip()) for word in listed.strip("[]").split(",") if word.strip()]
    elif len(values) == 1 and isinstance(values[0], list):
        (values,) = values
    if not values or any(value in values[:place] for place, value in enumerate(values[:MAX_CELLS])):
        raise InputError(f"--vary {key} needs one or more values, all different")
    return key, values


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text
