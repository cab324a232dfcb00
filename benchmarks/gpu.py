"""Check and time training on this machine's GPU, or on its CPU if it has none.

It runs the trainer's tests of equivalence and repeatability on the device. Then it develops generations of the paper's
ancestor, mutants and compiling included, beside Keras `fit` on the same back end and device.
"""

import argparse
import os
import subprocess
import sys
import time
from itertools import count

from evolarium.mpi import launch


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=["jax", "tensorflow"], default="jax")
    parser.add_argument("--population", type=int, help="by default 1,000 on a GPU, and 16 on a CPU")
    parser.add_argument("--networks-per-batch", type=int, help="by default a run's own on a GPU, and 4 on a CPU")
    parser.add_argument("--seconds", type=float, default=180, help="start no batch after this long")
    options = parser.parse_args()
    launch.bind()
    os.environ["KERAS_BACKEND"] = options.backend
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "device", "tests/model/serann"], check=True)

    import numpy as np

    from benchmarks.trainer import contender
    from evolarium import experiments
    from evolarium.model import serann
    from tests.model.serann.backend import loaded

    gpu = loaded.has_gpu
    size, together = options.population or (1000 if gpu else 16), options.networks_per_batch or ("auto" if gpu else 4)
    protocol = serann.Protocol(backend=options.backend, networks_per_batch=together, precision="float32").resolved()
    device = ", ".join(launch.gpus_in_use()) if gpu else "the CPU, which says nothing of a GPU"
    print(f"{options.backend} on {device}, with {protocol.networks_per_batch} networks a batch")

    ribosome, (ancestor,) = (
        serann.Ribosome.default(),
        experiments.load("benchmarks/one-ancestor.toml").settings.ancestors,
    )
    developer, rng = serann.Developer(ribosome, protocol), np.random.default_rng(0)
    genotypes, seeds = np.tile(ribosome.genotype_of(ancestor), (size, 1)), np.random.SeedSequence(0)
    known, trained, spent = set(), [], 0.0
    for generation in count():
        start, sources = time.perf_counter(), ribosome.decode(genotypes)
        individuals = list(map(serann.Individual, sources, genotypes, seeds.spawn(size)))
        adults, living, first, new = [], [], 0.0, 0
        for indices, cost in serann.form_batches(sources, protocol, developer.dimensions):
            if (began := time.perf_counter()) - start + spent > options.seconds:
                break
            living += [sources[index] for index in indices if cost]
            adults += developer.develop([individuals[index] for index in indices])
            if cost and cost not in known:
                known, first, new = known | {cost}, first + time.perf_counter() - began, new + 1
        taken = time.perf_counter() - start
        print(
            f"generation {generation}: {len(living) / taken:.2f} trainings a second; "
            f"{first / taken:.0%} of its time went on the first batches of {new} new architectures",
            flush=True,
        )
        trained, spent = trained + living, spent + taken
        if spent > options.seconds:
            break
        genotypes = serann.reproduce(adults, 1.0, rng)[1]

    if gpu and options.backend == "tensorflow":
        # Keras keeps its default.
        loaded.tf.config.experimental.enable_tensor_float_32_execution(True)
    train = contender("Keras float32", protocol)
    train(ancestor)
    start = time.perf_counter()
    for text in (sample := rng.choice(trained, 6).tolist()):
        train(text)
    ours, theirs = len(trained) / spent, len(sample) / (time.perf_counter() - start)
    print(f"Trainings a second: ours {ours:.2f}, Keras {theirs:.2f}: {ours / theirs:.1f}x. The aim on a GPU is 20x.")


if __name__ == "__main__":
    main()
