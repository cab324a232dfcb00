"""A dry run: time a sample of the work in this process, and say what the whole would take."""

import time
from datetime import timedelta
from math import prod
from pathlib import Path

import numpy as np
import psutil
from numcodecs import Zstd

from . import runner
from .archive.reader import ROOT, read_root
from .drivers import BaseDriver, RunSettings, Sample

# An array's metadata, in its own file and in the root.
_METADATA_BYTES = 1900


def forecast(settings: RunSettings, out: Path | None, ranks: int) -> str:
    """Nothing is written. If `out` holds part of the run, the time is for the rest."""
    driver, share = runner.driver_for(settings, out), 1.0
    if out and (out / ROOT).exists():
        attributes = read_root(out)["attributes"]
        runner.check_same_run(driver, attributes, out)
        share = 0 if attributes["progress"]["ended"] else 1 - attributes["progress"]["done"] / driver.total
    sample = driver.sample(ranks)
    starting = time.time() - psutil.Process().create_time() - sample.timed_seconds
    rank_bytes = psutil.Process().memory_info().rss
    memory = ranks * rank_bytes + sample.leader_bytes
    return "\n".join(
        [
            f"On {ranks:,} rank{'s' * (ranks > 1)} like this one, the {'run' if share == 1 else 'rest'} would take:",
            f"Time:    {timedelta(seconds=round(starting + share * sample.seconds))}",
            f"Memory:  {memory / 1e9:,.2f} GB in all; {rank_bytes / 1e9:.2f} GB a rank",
            f"Disk:    {_disk(driver, sample) / 1e6:,.2f} MB",
            sample.caveat,
        ]
    ).strip()


def _disk(driver: BaseDriver, sample: Sample) -> float:
    total = float(_METADATA_BYTES * len(driver.variables))
    for variable in driver.variables:
        if variable.name in sample.values:
            values, count = sample.values[variable.name]
            data = "".join(values).encode() if variable.dtype == "str" else np.asarray(values, variable.dtype).tobytes()
            total += len(Zstd(3).encode(data)) * count / max(1, prod(np.shape(values)))
    return total
