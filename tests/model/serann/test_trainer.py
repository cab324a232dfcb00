"""The fast trainer against the plain Keras model."""

from contextlib import contextmanager
from importlib import import_module
from itertools import islice

import numpy as np
import pytest
from scipy.special import expit, softmax

from evolarium.model import serann
from evolarium.model.serann.batches import places, widen, widen_state
from evolarium.model.serann.examples import split
from evolarium.model.serann.network import State, initial_state
from tests.model.serann import keras_twin
from tests.model.serann.backend import NAME, keras, loaded
from tests.model.serann.mutants import decoded_mutants, token_mutants
from tests.model.serann.sources import DENSE, NORM, SIGMOID, conv, pool, source

Trainer = import_module(f"evolarium.model.serann.trainer.{NAME}_trainer").Trainer

WIDE = "Dense(units=40, activation='relu')"

# Between them these take every path through the trainer.
CASES = {
    "bare": source(),
    "ancestor": source([pool(2)], [conv(1, 16, 5)]),
    "affine runs": source([conv(2, 4, 3, 2), conv(2, 6, 3), NORM], [conv(1, 4, 5, 2), NORM, conv(1, 3, 3, 2), NORM]),
    "pools on the raw image": source([pool(2), "MaxPool2D(3, 2)", conv(2, 32, 3), NORM], merged=[DENSE, NORM, SIGMOID]),
    "pointwise genotype": source([pool(5)], [DENSE, NORM, SIGMOID, conv(1, 8, 3), NORM]),
    "table of patterns": source([pool(5)], [conv(1, 4, 5, 2), WIDE, NORM, SIGMOID, conv(1, 40, 1), conv(1, 4, 3)]),
    "table, then a wide window": source([pool(5)], [conv(1, 4, 3), DENSE, conv(1, 5, 3), NORM, DENSE]),
    "too wide for a table": source([pool(5)], [conv(1, 4, 7), DENSE, NORM, NORM, conv(1, 4, 3), conv(1, 2, 5)]),
    "pooled convolutions": source([conv(2, 4, 5), NORM, pool(3), conv(2, 64, 3)]),
    "dense on the image": source([pool(2), SIGMOID, NORM, pool(2), conv(2, 3, 3), NORM, DENSE]),
    "norm on activations": source([conv(2, 8, 5), pool(2), WIDE, NORM]),
    "wide kernels": source([conv(2, 2, 9), conv(2, 3, 9, 2), pool(2)], [conv(1, 2, 9), conv(1, 2, 9), DENSE]),
    "patches larger than batches": source([conv(2, 2, 9, 3), NORM]),
    "norm on the inputs": source([NORM, pool(4)], [NORM, DENSE]),
    "norm on other axes": source([conv(2, 2, 5, 3), "BatchNormalization(1)"], ["BatchNormalization(1)"]),
    "the other branch": source([f"X_layer = {conv(1, 3, 3, 21)}(g_layer)"], [DENSE]),
    "dead lines": source([f"con = {DENSE}(X_layer)", pool(4)], [f"units = {NORM}(g_layer)"], loss_weight="0."),
    "no merge": source([conv(2, 3, 5, 2), NORM], merged=["con = Dense(4)(X_layer)"], loss_weight="1"),
    "one position": source([pool(2), DENSE, conv(2, 4, 13, 2), SIGMOID], [conv(1, 3, 99, 2), DENSE]),
    "strided and overlapping": source([conv(2, 20, 4, 3), "MaxPool2D(3, 2)"]),
    "heads on the merge": source([conv(2, 3, 5, 2)], [DENSE], merged=[]),
    "layers on the merge": source([pool(3)], [conv(1, 2, 3)], [NORM, conv(1, 7, 1, 2), "Dense(5)"]),
    "activated convolutions": source(["Conv2D(3, 5, 3, activation='relu')"], ["Conv1D(9, 3, activation='sigmoid')"]),
    "other joins": "con = concatenate([g_layer, Dense(2, 'relu')(g_layer)])\nloss_weight = 0.5",
}


def cases(names):
    """`make bench-gpu` runs those that are marked."""
    on_device = ("table of patterns", "pooled convolutions", "affine runs")
    return [pytest.param(name, marks=[pytest.mark.device] * (name in on_device)) for name in names]


def small_viable(texts, n, cap):
    return list(islice((text for text in texts if serann.is_viable(text, max_parameters=cap)), n))


def sampled(n, seed, cap):
    sources = (serann.generate(20 * n, seed), token_mutants(80 * n, seed), decoded_mutants(80 * n, seed))
    return [text for texts in sources for text in small_viable(texts, n, cap)]


@contextmanager
def keras_in_float64():
    """Keras narrows float64 to float32 in places, unless it is the default type."""
    if NAME == "jax":
        loaded.jax.config.update("jax_enable_x64", True)
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    try:
        yield
    finally:
        keras.config.set_floatx("float32")
        keras.config.set_dtype_policy("float32")


def twins(text, protocol, images=None):
    """A trainer and a Keras model at the same weights, with none left at zero or one to hide a fault."""
    dimensions = (images or serann.Images.mnist()).dimensions(100)
    rng, network = np.random.default_rng(0), serann.parse(text, dimensions)
    weights, statistics = initial_state(network.layers, rng)
    weights = [(w + rng.normal(0, 0.2, w.shape)) * rng.choice([-1, 1], w.shape) if w.ndim == 1 else w for w in weights]
    model, _ = keras_twin.build(text, dimensions)
    variables = [v for layer in keras_twin.in_source_order(model) for v in layer.trainable_weights]
    for variable, value in zip(variables, weights, strict=True):
        variable.assign(value)
    training, evaluation = split(serann.Ribosome.default().examples, protocol, images)
    return network, weights, statistics, model, variables, training, evaluation


def assert_same_gradients(text, precision, batch_size, tolerance):
    protocol = serann.Protocol(examples=2 * batch_size, batch_size=batch_size, precision=precision)
    with keras_in_float64():
        network, weights, statistics, model, variables, training, evaluation = twins(text, protocol)
        keras_twin.compile_(model, network.loss_weight, protocol)
        x, y = keras_twin.inputs(training[batch_size:]), keras_twin.targets(training[batch_size:])
        expected_loss, expected = keras_twin.gradients(model, variables, x, y)

    dtype = "float64" if precision == "float64" else "float32"
    state = State(*([array.astype(dtype) for array in arrays] for arrays in (weights, statistics)))
    trainer = Trainer(training, evaluation, protocol)
    loss, ours = trainer.gradients(network.layers, state, network.loss_weight, 1, batch_size)

    assert float(loss) == pytest.approx(float(expected_loss), rel=tolerance)
    overall = np.sqrt(sum(np.sum(np.square(gradient)) for gradient in expected))
    for gradient, reference in zip(ours, expected, strict=True):
        # A bias before a BatchNormalization has no gradient but rounding error.
        assert np.linalg.norm(gradient - reference) <= tolerance * max(np.linalg.norm(reference), 0.1 * overall)


def assert_same_outputs_after_twenty_steps(text, images=None, together=1):
    """Ours is widened, as for a batch of so many. Each epoch ends with a short batch of examples."""
    protocol = serann.Protocol(
        examples=4 * 64 + 30,
        evaluation_examples=40,
        batch_size=64,
        epochs=4,
        precision="float64",
        networks_per_batch=together,
    )
    with keras_in_float64():
        network, weights, statistics, model, _, training, evaluation = twins(text, protocol, images)
        genotypes = evaluation.genotypes[:2, :, 0]
        targets = keras_twin.targets(training, network.layers[-2].shape[-1])
        keras_twin.fit(model, network.loss_weight, keras_twin.inputs(training), targets, protocol)
        expected = list(zip(*(keras_twin.predict(model, evaluation, genotype) for genotype in genotypes), strict=True))
    trainer = Trainer(training, evaluation, protocol)
    wide, state = widen(network.layers, together)[0], widen_state(network.layers, State(weights, statistics), together)
    _, (classes,), (sites,) = trainer.train(wide, [state], [network.loss_weight], genotypes[None])
    np.testing.assert_allclose(softmax(classes, axis=-1), expected[0], rtol=0, atol=1e-9)
    np.testing.assert_allclose(expit(sites), expected[1], rtol=0, atol=1e-9)


@pytest.mark.parametrize("case", cases(CASES))
def test_loss_and_gradients_equal_keras(case):
    assert_same_gradients(CASES[case], "float64", 64, 1e-9)


@pytest.mark.parametrize("index", range(9))
def test_loss_and_gradients_equal_keras_on_generated_and_mutant_networks(index):
    assert_same_gradients(sampled(3, seed=0, cap=300_000)[index], "float64", 64, 1e-9)


@pytest.mark.parametrize("case", ["affine runs", "table of patterns", "norm on activations", "dense on the image"])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-3), ("bfloat16", 0.2)])
def test_loss_and_gradients_are_close_at_the_papers_batch_size(case, precision, tolerance):
    assert_same_gradients(CASES[case], precision, 750, tolerance)


@pytest.mark.parametrize("case", cases(name for name, text in CASES.items() if "BatchNormalization" in text))
def test_outputs_equal_keras_after_twenty_steps(case):
    assert_same_outputs_after_twenty_steps(CASES[case], together=2)


@pytest.mark.parametrize(("shape", "inked"), [((9, 14, 3), 0.3), ((66, 70, 1), 1)])
def test_outputs_equal_keras_on_other_images(shape, inked):
    rng = np.random.default_rng(0)
    pixels = rng.integers(256, size=(400, *shape), dtype=np.uint8) * (rng.random((400, *shape)) < inked)
    images = serann.Images(pixels, rng.integers(3, size=400))
    assert_same_outputs_after_twenty_steps(source([conv(2, 4, 3, 2), NORM, pool(2)], merged=["Dense(7)"]), images)


@pytest.mark.skipif(NAME != "tensorflow", reason="JAX has one path for every device")
def test_tensorflows_path_for_a_gpu_equals_keras(monkeypatch):
    monkeypatch.setattr(f"{Trainer.__module__}.has_gpu", True)
    assert_same_outputs_after_twenty_steps(CASES["pooled convolutions"])


@pytest.mark.device
def test_a_network_trains_to_the_same_bits_whatever_shares_its_batch():
    protocol = serann.Protocol(examples=500, evaluation_examples=50, epochs=1, batch_size=250, precision="float32")
    protocol = protocol.model_copy(update={"networks_per_batch": 3})
    texts = [
        source([pool(3), conv(2, n, 3, 2), pool(2)], [conv(1, n, 3, 4), NORM], [f"Dense({7 * n}, 'sigmoid')"])
        for n in (5, 6, 8)
    ]
    networks, genotypes = [serann.parse(text).layers for text in texts], serann.Ribosome.default().examples
    (wide,) = {widen(layers, 3)[0] for layers in networks}
    assert places(wide, 3) == 3
    states = [widen_state(layers, initial_state(layers, np.random.default_rng(0)), 3) for layers in networks]
    trainer = Trainer(*split(genotypes, protocol), protocol)

    def sites(order):
        return trainer.train(wide, [states[i] for i in order], np.array(order) / 4, genotypes[order, None])[2]

    together = sites([0, 1, 2])
    assert (together[0] != together[1]).any()
    for order in ([0, 1, 2], [2, 0], [1]):
        np.testing.assert_array_equal(sites(order), together[order])


def test_a_training_too_large_for_the_device_is_a_memory_error():
    protocol = serann.Protocol(examples=10_000, batch_size=10_000, precision="float32", max_parameters=10**8)
    layers = serann.parse("con = MaxPool2D(28)(Dense(1)(Dense(9_000_000, 'relu')(X_layer)))\nloss_weight = 0.5").layers
    trainer, state = (
        Trainer(*split(np.zeros((1, 100), np.uint8), protocol), protocol),
        initial_state(layers, np.random.default_rng(0)),
    )
    with pytest.raises(MemoryError):
        trainer.train(layers, [state], [0.5], np.zeros((1, 1, 100)))


@pytest.mark.science
def test_many_generated_and_mutant_networks_equal_keras():
    for text in sampled(25, seed=1, cap=2_000_000):
        assert_same_gradients(text, "float64", 128, 1e-9)
        assert_same_outputs_after_twenty_steps(text)


def test_initial_weights_are_distributed_as_keras_draws_them():
    text = source([conv(2, 32, 5, 3), NORM], [conv(1, 64, 9, 9)], ["Dense(200)"])
    weights, _ = initial_state(serann.parse(text).layers, np.random.default_rng(0))
    layers = keras_twin.in_source_order(keras_twin.build(text)[0])
    for ours, theirs in zip(weights, [v.numpy() for layer in layers for v in layer.trainable_weights], strict=True):
        quantiles = [0, 0.25, 0.5, 0.75, 1]
        np.testing.assert_allclose(
            np.quantile(ours, quantiles), np.quantile(theirs, quantiles), atol=0.25 * theirs.max()
        )
