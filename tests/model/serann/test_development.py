import hashlib
from functools import partial

import numpy as np
import pytest
from scipy import stats

from evolarium.model import serann
from evolarium.model.serann.examples import split
from tests.model.serann import keras_twin
from tests.model.serann.backend import NAME, keras
from tests.model.serann.sources import ANCESTOR, NORM, conv, pool, source

Protocol = partial(serann.Protocol, backend=NAME)
BRIEF = Protocol(examples=1000, evaluation_examples=200, epochs=1, batch_size=100, learning_rate=0.01)
SHORT = Protocol(examples=15_000, epochs=2, batch_size=125, learning_rate=4e-3)
MERGED = ["Dense(units=160, activation='relu')"]


def test_the_default_protocol_is_the_papers():
    protocol = Protocol()
    training, evaluation = split(serann.Ribosome.default().examples, protocol)
    assert (len(training.images), protocol.epochs, protocol.max_parameters) == (57_000, 5, 2_000_000)
    np.testing.assert_array_equal(evaluation.images, serann.Images.mnist().pixels[57_000:])


def test_mnist_is_the_original():
    header = np.array([2051, 60_000, 28, 28], ">i4").tobytes()
    assert (
        hashlib.md5(header + serann.Images.mnist().pixels.tobytes()).hexdigest() == "6bbc9ace898e44ae57da46a324031adb"
    )


def test_clones_differ_but_a_seed_fixes_each_whatever_came_before():
    first, second = serann.develop([ANCESTOR] * 2, 5, BRIEF)
    _, again = serann.develop([source(), ANCESTOR], 5, BRIEF)
    assert first.mutation_rate != second.mutation_rate
    assert (again.fertility, again.mutation_rate) == (second.fertility, second.mutation_rate)
    np.testing.assert_array_equal(again.pool.packed, second.pool.packed)


def test_the_rates_are_over_the_whole_pool():
    ribosome = serann.Ribosome.default()
    (adult,) = serann.develop([ANCESTOR], 0, BRIEF)
    offspring = np.repeat(adult.pool.genotypes(), adult.pool.counts, axis=0)
    assert len(offspring) == BRIEF.evaluation_examples
    assert adult.mutation_rate == pytest.approx((offspring != ribosome.encode([ANCESTOR])).sum(axis=1).mean())
    assert adult.survival_rate == pytest.approx(np.mean([serann.is_viable(s) for s in ribosome.decode(offspring)]))
    assert 0 < adult.survival_rate < 1


def test_the_dead_have_no_fertility_and_a_cause():
    too_large = source([conv(2, 64, 3)], merged=MERGED)
    adults = serann.develop(["con = (", too_large, ANCESTOR], 0, BRIEF.model_copy(update={"learning_rate": 1e30}))
    assert [(adult.viable, adult.fertility, adult.pool) for adult in adults] == [(False, 0, None)] * 3
    for adult, cause in zip(adults, ["does not build", "2,000,000", "NaN"], strict=True):
        assert cause in adult.cause_of_death
    assert [adult.n_parameters for adult in adults[:2]] == [-1, serann.parse(too_large).n_parameters]


def by_keras(text, protocol, seed):
    ribosome = serann.Ribosome.default()
    (genotype,) = ribosome.encode([text])
    training, evaluation = split(ribosome.examples, protocol)
    keras.utils.set_random_seed(seed)
    model, loss_weight = keras_twin.build(text)
    keras_twin.fit(model, loss_weight, keras_twin.inputs(training), keras_twin.targets(training), protocol)
    classes, sites = keras_twin.predict(model, evaluation, genotype)
    return np.mean(classes.argmax(axis=1) == evaluation.labels), (sites.round() != genotype).sum(axis=1).mean()


def assert_agreement(text, protocol, repeats):
    """The margins of docs/trainer.md, which hold for the means of repeated trainings."""
    ours = np.array([(a.fertility, a.mutation_rate) for a in serann.develop([text] * repeats, 0, protocol)])
    theirs = np.array([by_keras(text, protocol, seed) for seed in range(repeats)])
    for name, sample in (("ours", ours), ("Keras", theirs)):
        (fertility, rate), (fertility_error, rate_error) = sample.mean(axis=0), stats.sem(sample)
        print(
            f"\n{name:>6}: fertility {fertility:.4f} ± {fertility_error:.4f}, rate {rate:.2f} ± {rate_error:.2f}",
            end="",
        )
    difference = abs(ours.mean(axis=0) - theirs.mean(axis=0))
    assert (difference < 3 * np.hypot(stats.sem(ours), stats.sem(theirs))).all()
    assert difference[1] < max(1.0, 0.2 * theirs[:, 1].mean())
    # Some networks differ from their own clones by 0.1, and then only the standard error means anything.
    assert difference[0] < max(0.01, theirs[:, 0].std() / 2)


def test_fertility_and_mutation_rate_agree_with_keras():
    protocol = Protocol(examples=7500, epochs=1, batch_size=125, learning_rate=4e-3)
    assert_agreement(source([conv(2, 8, 5), pool(2)], [conv(1, 8, 5)], MERGED, "0.2000"), protocol, repeats=10)


# All but the first run partly in bfloat16 where the processor has it.
@pytest.mark.science
@pytest.mark.parametrize(
    ("text", "protocol", "repeats"),
    [
        pytest.param(source([pool(2)], [conv(1, 16, 5)], MERGED), Protocol(), 16, id="ancestor"),
        pytest.param(source([], [conv(1, 8, 5)], MERGED), Protocol(), 24, id="whole-image"),
        pytest.param(source([conv(2, 8, 5), pool(2)], [conv(1, 8, 5)], MERGED), Protocol(), 10, id="pooled"),
        pytest.param(
            source([conv(2, 8, 5), pool(3), "Dense(32, 'relu')", NORM], [conv(1, 8, 5), "Dense(32, 'relu')"], MERGED),
            SHORT,
            16,
            id="relu-norm",
        ),
        pytest.param(source([pool(2), "Dense(16, 'sigmoid')", NORM], [], MERGED), SHORT, 16, id="sigmoid-norm"),
    ],
)
def test_fertility_and_mutation_rate_agree_with_keras_at_length(text, protocol, repeats):
    assert_agreement(text, protocol, repeats)
