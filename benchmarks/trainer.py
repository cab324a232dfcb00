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
from itertools import islice

from evolarium.mpi import launch

CONTENDERS = ("ours", "ours float32", "Keras float32", "Keras bfloat16")


def contenders(protocol):
    import numpy as np

    from evolarium.model import serann
    from evolarium.model.serann.backend import keras, tf
    from evolarium.model.serann.examples import split
    from tests.model.serann import keras_twin

    ribosome = serann.Ribosome.default()
    training, evaluation = split(ribosome.examples, protocol)
    x, y = tf.nest.map_structure(tf.constant, (keras_twin.inputs(training), keras_twin.targets(training)))

    def ours(precision):
        developer = serann.Developer(ribosome, protocol.model_copy(update={"precision": precision}))
        return lambda text: developer.develop(text, ribosome.encode([text])[0], np.random.SeedSequence(0)).fertility

    def theirs(policy):
        def train(text):
            keras.config.set_dtype_policy(policy)
            model, loss_weight = keras_twin.build(text)
            keras_twin.fit(model, loss_weight, x, y, protocol)
            classes, _ = keras_twin.predict(model, evaluation, ribosome.encode([text])[0])
            return np.mean(classes.argmax(axis=1) == evaluation.labels)

        return train

    return ours("auto"), ours("float32"), theirs("float32"), theirs("mixed_bfloat16")


def set_up(cores):
    global trainers
    os.sched_setaffinity(0, {cores.get()})
    from evolarium.model import serann

    # Nobody is charged for loading TensorFlow.
    for train in contenders(serann.Protocol(examples=750, epochs=1)):
        train("con = Dense(1)(X_layer)\nloss_weight = 0.5")
    trainers = contenders(serann.Protocol())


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
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--cores", type=int, default=1, help="race this many networks at once, each on its own core")
    options = parser.parse_args()
    launch.bind()
    from evolarium.model import serann
    from evolarium.model.serann.generator import stream

    texts = list(islice(filter(serann.is_viable, stream(options.seed)), options.networks))
    context = multiprocessing.get_context("spawn")
    cores = context.SimpleQueue()
    for core in sorted(os.sched_getaffinity(0))[: options.cores]:
        cores.put(core)
    print("Seconds (fertility):", *CONTENDERS, sep=" | ")
    seconds = []
    with ProcessPoolExecutor(options.cores, context, set_up, (cores,)) as pool:
        for text, results in zip(texts, pool.map(race, texts), strict=True):
            seconds.append([taken for taken, _ in results])
            print(*(f"{taken:6.1f} ({fertility:.3f})" for taken, fertility in results), outline(text), flush=True)
    for ours in (0, 1):
        for theirs in (2, 3):
            ratios = [row[theirs] / row[ours] for row in seconds]
            print(
                f"{CONTENDERS[ours]} against {CONTENDERS[theirs]}: geometric mean "
                f"{statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x, most {max(ratios):.1f}x"
            )


if __name__ == "__main__":
    main()
