"""Rank 0's own work in a generation, at the paper's population and ten times it. Training is replaced by a copy
with random errors, so what is timed is decoding, sampling and committing."""

import tempfile
import time
from pathlib import Path

from evolarium.mpi import launch


def main():
    launch.bind()
    import numpy as np

    from evolarium import experiments
    from evolarium.archive.writer import writing
    from evolarium.drivers.serann.driver import Driver
    from evolarium.model.serann.development import Adult, Pool

    rng = np.random.default_rng(0)

    class Copier:
        seconds = 0.0

        def start(self, make_worker):
            pass

        def map(self, tasks, costs, on_result, families):
            start = time.perf_counter()
            pools = (Pool.of(each.genotype ^ (rng.random((2, 100)) < 0.001)) for (each,) in tasks)
            results = [[(Adult(0.9 + rng.random() / 20, rng.random(), rng.random(), pool=pool), 1.0)] for pool in pools]
            self.seconds += time.perf_counter() - start
            return results

    for population, generations in ((1000, 40), (1000, 400), (10_000, 40)):
        overrides = [f"population={population}", f"generations={generations}"]
        driver, copier = Driver(experiments.load("benchmarks/one-ancestor.toml", overrides).settings, None), Copier()
        with tempfile.TemporaryDirectory() as out, writing(Path(out)) as archive:
            archive.declare(driver.variables, driver.sizes)
            archive.commit({}, {})
            start = time.perf_counter()
            for step in driver.steps(archive, 0, copier, lambda done: None):
                archive.commit(step.rows, {})
            seconds = time.perf_counter() - start - copier.seconds
            sizes = [file.stat().st_size for file in Path(out).rglob("*") if file.is_file()]
        print(
            f"N = {population:,}, {generations} generations: {1000 * seconds / generations:.0f} ms a generation; "
            f"{sum(sizes) / 1e6:.1f} MB in {len(sizes)} files",
            flush=True,
        )


if __name__ == "__main__":
    main()
