"""The trainer beside Keras `fit`, on freshly generated viable networks, by the paper's protocol, on one core.

Each time runs from the source's text to the evaluation outputs, so it includes building and tracing. Ours also
includes decoding and parsing the pool of offspring. Keras is given its data ready in float32, and in ready batches.
"""

import argparse
import multiprocessing
import os
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice, product

from evolarium.mpi import launch

OURS = {"ours": "auto", "ours float32": "float32"}
KERAS = {"Keras float32": "float32", "Keras bfloat16": "mixed_bfloat16"}


def contender(name, protocol):
    """A function from a source to its fertility."""
    import numpy as np

    from evolarium.model import serann
    from evolarium.model.serann.examples import split

    ribosome = serann.Ribosome.default()
    if name in OURS:
        developer = serann.Developer(ribosome, protocol.model_copy(update={"precision": OURS[name]}))
        seed = np.random.SeedSequence(0)
        return lambda text: developer.develop([serann.Individual(text, *ribosome.encode([text]), seed)])[0].fertility

    from tests.model.serann import keras_twin

    training, evaluation = split(ribosome.examples, protocol)
    keras = keras_twin.keras
    x, y = keras.tree.map_structure(keras.ops.array, (keras_twin.inputs(training), keras_twin.targets(training)))

    def train(text):
        keras.config.set_dtype_policy(KERAS[name])
        model, loss_weight = keras_twin.build(text)
        keras_twin.fit(model, loss_weight, x, y, protocol)
        classes, _ = keras_twin.predict(model, evaluation, ribosome.encode([text])[0])
        return np.mean(classes.argmax(axis=1) == evaluation.labels)

    return train


def set_up(cores, names):
    global trainers
    os.sched_setaffinity(0, {cores.get()})
    from evolarium.model import serann
    from tests.model.serann.sources import EVERY_KERNEL

    # Nobody is charged for loading TensorFlow and the kernels.
    for name in names:
        contender(name, serann.Protocol(examples=750, epochs=1))(EVERY_KERNEL)
    trainers = [contender(name, serann.Protocol()) for name in names]


def race(text):
    results = []
    for train in trainers:
        start = time.perf_counter()
        fertility = train(text)
        results.append((time.perf_counter() - start, fertility))
    return results


def outline(text):
    layers = (line for line in text.split("\n")[:-1] if "concatenate" not in line)
    return " ".join(re.sub(r"_layer|on =| =| |\w+=|'|\(\w+\)$|(?<=[A-Z])[a-z]\w+", "", line) for line in layers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=20)
    parser.add_argument("--seed", type=int, default=2028)
    parser.add_argument("--cores", type=int, default=1, help="race this many networks at once, each on its own core")
    parser.add_argument("--only", nargs="+", choices=[*OURS, *KERAS], default=[*OURS, *KERAS])
    options = parser.parse_args()
    launch.bind()
    from evolarium.model import serann
    from evolarium.model.serann.generator import stream

    texts = list(islice(filter(serann.is_viable, stream(options.seed)), options.networks))
    context = multiprocessing.get_context("spawn")
    cores = context.SimpleQueue()
    for core in sorted(os.sched_getaffinity(0))[: options.cores]:
        cores.put(core)
    print("Seconds (fertility):", *options.only, sep=" | ")
    seconds = []
    with ProcessPoolExecutor(options.cores, context, set_up, (cores, options.only)) as pool:
        for text, results in zip(texts, pool.map(race, texts), strict=True):
            seconds.append({name: taken for name, (taken, _) in zip(options.only, results, strict=True)})
            print(*(f"{taken:6.1f} ({fertility:.3f})" for taken, fertility in results), outline(text), flush=True)
    for ours, theirs in product(OURS, KERAS):
        if {ours, theirs} <= set(options.only):
            ratios = [row[theirs] / row[ours] for row in seconds]
            print(
                f"{ours} against {theirs}: geometric mean "
                f"{statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x, most {max(ratios):.1f}x"
            )


if __name__ == "__main__":
    main()
