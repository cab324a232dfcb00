"""The SeRANN report on a synthetic archive of the paper's size: its time and memory, alone and on a dask cluster."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from distributed import LocalCluster

import evolarium
from evolarium.analysis import serann
from evolarium.api import COMMAND
from tests.analysis.synthetic import wright_fisher, write

EFFECTS = np.random.default_rng(0).normal(0, 0.004, 100)


def develop(alleles, rng):
    fertility = 0.8 + alleles @ EFFECTS + rng.normal(0, 0.005, len(alleles))
    return fertility * ~alleles[:, :5].any(axis=1), rng.beta(50, 1, len(alleles)), rng.exponential(0.025, len(alleles))


def timed(*arguments):
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return f"{time.perf_counter() - start:.0f} s, {usage.ru_maxrss / 1e6:.2f} GB"


def main(folder, generations):
    if not (archive := folder / "archive").exists():
        write(archive, 1000, generations, develop, wright_fisher(np.full(100, 0.01)))
    print(
        f"report on {generations:,} generations:", timed("report", archive, "--out", folder / "local.html"), flush=True
    )
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        cost = timed("report", archive, "--out", folder / "cluster.html", "--scheduler", cluster.scheduler_address)
    same = (folder / "local.html").read_bytes() == (folder / "cluster.html").read_bytes()
    print(f"on a cluster of two workers: {cost} in the client; the pages are {'identical' if same else 'DIFFERENT'}")
    for kind in ("tskit", "alife"):
        with tempfile.TemporaryDirectory() as out:
            print(
                f"export as {kind}:", timed("export", archive, "--format", kind, "--out", Path(out, kind)), flush=True
            )
    print(f"{serann.study(evolarium.open(archive)).sizes['variant']:,} distinct genotypes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=6000)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the archive for another time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(options.keep or Path(scratch), options.generations)
