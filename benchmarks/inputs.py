"""The inputs, peers and limits of `benchmarks.table`. A peer does a share of the work, and its time is scaled up."""

from evolarium.mpi import launch

launch.one_thread()

import json
import shutil
import tempfile
import time
from functools import cache, wraps
from pathlib import Path

import numpy as np

import evolarium
from evolarium import experiments
from evolarium.model import grn, serann

ribosome = serann.Ribosome.default


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def once(measure):
    """A rate that is measured once for the whole table, and kept in its folder."""

    @wraps(measure)
    def kept():
        if not (file := Path(f"{measure.__name__}.json")).exists():
            file.write_text(json.dumps(measure()))
        return json.loads(file.read_text())

    return kept


@cache
def ancestor():
    return experiments.load(Path(__file__).with_name("one-ancestor.toml")).settings.ancestors[0]


@cache
def sources(n):
    return serann.generate(2000 * n, seed=n)


def genotypes(n):
    return ribosome().examples[: 2000 * n]


@cache
def matrices(thousands):
    rows = np.tile(np.repeat(np.int8([1, -1, 0]), [40, 40, 944]), (1000 * thousands, 1))
    return np.random.default_rng(thousands).permuted(rows, axis=1).reshape(-1, 32, 32)


@once
def weights():
    return grn.wang_landau().tolist()


def warm(code, n):
    """Make the inputs and load the libraries and kernels that the code uses, so that only its work is timed."""
    if "sources" in code or "ribosome" in code:
        ribosome().decode(ribosome().encode(sources(n)[:1]))
    if "develop" in code:
        serann.develop(["con = Dense(1)(Conv1D(2, 3)(g_layer))\nloss_weight = 0.5"])
    if "grn." in code:
        matrices(n), matrices(10 * n) if "fitness" in code else None
        grn.measure(matrices(1)[:2]), grn.sample(weights(), 1)
    if "open" in code or "champion" in code:
        evolarium.champion(Path(__file__).parents[1] / "archive/reference/sdneat-xor")([0, 1])


def prepare():
    from benchmarks.report import synthetic
    from tests.model.serann.sources import EVERY_KERNEL

    for n in (1, 10):
        np.save(f"networks{n}.npy", matrices(n))
        np.savetxt(f"genotypes{n}.txt", genotypes(n), "%d", delimiter="")
        if not Path(f"serann{n}").exists():
            synthetic(Path(f"serann{n}"), 600 * n)
    Path("source.py").write_text(ancestor())
    for experiment in Path(__file__).parent.glob("*.toml"):
        shutil.copy(experiment, ".")
    # These compile every kernel.
    serann.develop([EVERY_KERNEL], 0, serann.Protocol(examples=750, epochs=1))
    with tempfile.TemporaryDirectory() as folder:
        evolarium.run("sdneat-xor", f"{folder}/xor", ranks=1, runs=1)
        few = {"evo50": {"lineages": 1}, "evo90": {"lineages": 1}, "steady": {"generations": 1}}
        evolarium.run("grn-demo", f"{folder}/grn", ranks=1, wang_landau=1, proposals=1, random=1, **few)
    return f"One core multiplies {flops() / 1e9:.0f} GFLOP a second, and copies {bandwidth() / 1e9:.0f} GB."


@once
def flops():
    from evolarium.model.serann.backend.tensorflow import tf

    square = tf.ones((2000, 2000))
    return 2 * 2000**3 / min(seconds(lambda: square @ square) for _ in range(10))


@once
def bandwidth():
    source, target = np.ones((2, 2**28), np.uint8)
    return 2**28 / min(seconds(lambda: np.copyto(target, source)) for _ in range(5))


def computing(operations):
    return operations / flops()


def moving(count):
    return count / bandwidth()


def reading(path):
    return moving(sum(node.nbytes for node in (each.to_dataset() for each in evolarium.open(path).subtree)))


def training(ancestors):
    """The folded ancestor: 181 inputs in two passes, 110 outputs in three, 176 units, and 285,000 examples."""
    return computing(ancestors * 2 * (2 * 181 + 3 * 110) * 176 * 285_000)


def _steps(count):
    """A gene's step in two trajectories: about 6 inputs, and a response of 9 products and a division worth 5."""
    return computing(count * 2 * 32 * 2 * 20)


def evaluating(networks):
    return _steps(35 * networks)


def sweeping(networks):
    """Each of 1,000 inputs takes some 6 steps in float64."""
    return 2 * _steps(6000 * networks)


def _genomes(path):
    return float(evolarium.open(path).evaluations.sum())


def breeding(path):
    """A genome of some 500 bytes is read and written in breeding, and read in speciating and evaluating."""
    return moving(2000 * _genomes(path))


@once
def _keras_seconds():
    from benchmarks.trainer import contender

    train = contender("Keras float32", serann.Protocol())
    return np.mean([seconds(lambda: train(ancestor())) for _ in range(7)][1:])


def keras_fit(ancestors):
    return ancestors * _keras_seconds()


def keras_build(count):
    from tests.model.serann.keras_twin import build

    return count * np.mean([seconds(lambda text=text: build(text, initialise=False)) for text in sources(1)[:101]][1:])


def plain_mean(path):
    import xarray

    return min(seconds(lambda: xarray.open_zarr(path).fertility.mean().compute()) for _ in range(2))


@once
def _c_seconds():
    from benchmarks.grn import plain_sampler

    return plain_sampler(".", "native", 32, 80, 500_000, np.array(weights()))[0] / 500_000


def plain_c(evaluations):
    return evaluations * _c_seconds()


def plain_fitness(networks):
    from tests.model.grn import oracle

    return networks * seconds(lambda: oracle.fitness(matrices(1))) / 1000


@once
def _sweep_seconds():
    from tests.model.grn import oracle

    return seconds(lambda: oracle.sweeps(matrices(1)[:100], 1000)) / 100


def plain_sweeps(networks):
    return networks * _sweep_seconds()


@once
def _neat_python_rate():
    from benchmarks import sdneat

    return sdneat.theirs(sdneat.xor, sdneat.Neat(), 150, 2, 16, 100)[0]


def neat_python(path):
    return _genomes(path) / _neat_python_rate()
