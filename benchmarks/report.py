"""The SeRANN report on a synthetic archive of the paper's size, alone and on a dask cluster."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from distributed import LocalCluster

import evolarium
from benchmarks.table import EVOLARIUM, timed
from evolarium.analysis import serann
from tests.analysis.synthetic import wright_fisher, write

EFFECTS = np.random.default_rng(0).normal(0, 0.004, 100)


def develop(alleles, rng):
    fertility = 0.8 + alleles @ EFFECTS + rng.normal(0, 0.005, len(alleles))
    return fertility * ~alleles[:, :5].any(axis=1), rng.beta(50, 1, len(alleles)), rng.exponential(0.025, len(alleles))


def synthetic(path, generations):
    return write(path, 1000, generations, develop, wright_fisher(np.full(100, 0.01)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            archive = pool.submit(synthetic, Path(folder, "archive"), 6000).result()

        def report(*options):
            return "{:.1f} s, {:.2f} GB".format(*timed([EVOLARIUM, "report", archive, *options], folder))

        print("alone:", report("--out=alone.html"), flush=True)
        with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
            cost = report("--out=cluster.html", "--scheduler", cluster.scheduler_address)
        same = Path(folder, "alone.html").read_bytes() == Path(folder, "cluster.html").read_bytes()
        print(f"on two workers: {cost} in the client; the pages are {'identical' if same else 'DIFFERENT'}")
        print(f"{serann.study(evolarium.open(archive)).sizes['variant']:,} distinct genotypes")
