"""Generations of a run that shared trainings, computed again on one core, beside Keras `fit` on every individual.

Each replay starts a few generations early, so that the rank knows what it would have known in the run. Keras trains
a sample of the timed generations' living, each from its text to its evaluation outputs, and is scaled up to them all.
"""

import argparse
import contextlib
import io
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from unittest import mock

from evolarium.mpi import launch

launch.bind()

import numpy as np

import evolarium
from benchmarks.overhead import clocked
from benchmarks.trainer import contender
from evolarium import api, followups
from evolarium.model import serann

PARTS = {
    "tracing": "trainer.tensorflow_trainer._Program._trace",
    "training, with tracing": "trainer.base.BaseTrainer.train",
    "scoring offspring": "development.Developer._adults",
}


def replay(archive, first, count, warm_up):
    """A fork that repeats the run. Gives its last `count` generations, and the seconds of each part in those."""
    spent, overrides = {name: [] for name in PARTS}, [f"generations={warm_up + count}"]
    with tempfile.TemporaryDirectory() as out, contextlib.ExitStack() as stack:
        for name, path in PARTS.items():
            path = f"evolarium.model.serann.{path}"
            stack.enter_context(mock.patch(path, clocked(resolve_name(path), spent[name])))
        ends = []

        def committed(reporter, done, line):
            ends.append((time.perf_counter(), Counter({name: sum(each) for name, each in spent.items()})))

        stack.enter_context(mock.patch("evolarium.progress.Reporter.committed", committed))
        with contextlib.redirect_stdout(io.StringIO()):
            api.as_rank(partial(followups.lead_fork, archive, first - warm_up, overrides, Path(out)), 1)
        timed = evolarium.open(out).to_dataset().isel(generation=slice(warm_up, None)).load()
    (start, before), (end, after) = ends[warm_up - 1], ends[-1]
    return timed, {"all": end - start} | dict(after - before)


def keras_seconds(timed, protocol, count):
    """The mean and standard error of `fit`'s time for one of the living."""
    living = timed.phenotype_id.values[timed.viable.values]
    sources = timed.source.values[np.random.default_rng(0).choice(living, count + 1)].tolist()
    train, seconds = contender("Keras float32", protocol), []
    for source in sources:
        start = time.perf_counter()
        train(source)
        seconds.append(time.perf_counter() - start)
    # The first pays for loading.
    return np.mean(seconds[1:]), np.std(seconds[1:], ddof=1) / count**0.5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--archive", type=Path, default=Path("archive/reference/serann-1000"))
    parser.add_argument("--generation", type=int, default=-5, help="the first to time; negative from the end")
    parser.add_argument("--count", type=int, default=5)
    parser.add_argument("--warm-up", type=int, default=5)
    parser.add_argument("--keras", type=int, default=12, help="individuals that Keras trains")
    options = parser.parse_args()
    tree = evolarium.open(options.archive)
    timed, seconds = replay(
        options.archive, options.generation % tree.sizes["generation"], options.count, options.warm_up
    )
    trainings = int(((timed.development_seconds > 0) & timed.viable).sum())
    print(f"{trainings / options.count:.0f} trainings and {seconds['all'] / options.count:.1f} s a generation.")
    print("A training's share:", ", ".join(f"{name} {each / trainings:.3f} s" for name, each in seconds.items()))
    if options.keras:
        mean, error = keras_seconds(timed, serann.Protocol(**tree.attrs["settings"]["development"]), options.keras)
        ratio = mean * int(timed.viable.sum()) / seconds["all"]
        print(f"Keras takes {mean:.2f} ± {error:.2f} s an individual: we are {ratio:.0f}x as fast.")


if __name__ == "__main__":
    main()
