"""The share of a run's time that goes on anything but training and the kernels, on one rank, once all is loaded."""

import contextlib
import io
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from unittest import mock

from evolarium import api
from evolarium.mpi import launch

_GRN = [f"landscape.{name}" for name in ("_compiled_walk", "_compiled_evolve", "_compiled_score", "_deletions")]
_GRN += ["bistability.switches", "structure.count", "edges._random_edges"]
_SDNEAT = ["evolution.breed", "evolution.census", "poles._evaluate", "poles._generality", "poles.steps_balanced"]
# Each run's changes to its settings, those of a brief run that loads everything, and the functions that do the work.
RUNS = {
    "benchmarks/one-ancestor.toml": (
        ["population=50", "generations=3"],
        ["population=1", "generations=1"],
        ["serann.trainer.base.BaseTrainer.train"],
    ),
    "grn-demo": (
        [],
        ["wang_landau=1", "proposals=1", "evo50.lineages=1", "evo90.lineages=1", "steady.generations=1"],
        [f"grn.{name}" for name in _GRN],
    ),
    "sdneat-poles": ([], ["runs=1", "generations=2"], [f"sdneat.{name}" for name in _SDNEAT]),
}


def run(experiment, overrides):
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
        start = time.perf_counter()
        api.as_rank(partial(api.lead_run, experiment, overrides, Path(out)), 1)
        return time.perf_counter() - start


def clocked(function, spent):
    def call(*arguments):
        start = time.perf_counter()
        result = function(*arguments)
        spent.append(time.perf_counter() - start)
        return result

    return call


if __name__ == "__main__":
    launch.bind()
    for experiment in sys.argv[1:] or RUNS:
        overrides, brief, names = RUNS[experiment]
        run(experiment, brief)
        spent = []
        with contextlib.ExitStack() as stack:
            for patch in (f"evolarium.model.{name}" for name in names):
                stack.enter_context(mock.patch(patch, clocked(resolve_name(patch), spent)))
            seconds = run(experiment, overrides)
        print(f"{' '.join([experiment, *overrides])}: {1 - sum(spent) / seconds:.1%} of {seconds:.0f} s", flush=True)
