"""The plain twin of `parse` and of the trainer: execute a source with real Keras, as the paper did."""

import warnings

import numpy as np

from evolarium.model.serann.network import PAPER
from tests.model.serann.backend import NAME, keras, loaded

LAYERS = ("Conv1D", "Conv2D", "Dense", "MaxPool2D", "BatchNormalization", "Reshape", "concatenate")


def build(source, dimensions=PAPER, initialise=True):
    """The Keras model and the loss weight. Raises whatever Python or Keras raises."""
    if not initialise:
        # In this scope Keras makes its variables without their values, which may run to gigabytes.
        with keras.StatelessScope(initialize_variables=False):
            return build(source, dimensions)
    image, genotype = keras.Input(dimensions.image), keras.Input((dimensions.genotype_length, 1))
    names = {name: getattr(keras.layers, name) for name in LAYERS}
    names |= {"X_layer": image, "g_layer": genotype, "__builtins__": {}}
    with warnings.catch_warnings(action="ignore"):
        exec(source, names)
    if not 0 <= names["loss_weight"] <= 1:
        raise ValueError("loss_weight is out of range")
    features = keras.layers.Flatten()(names["con"])
    classes = keras.layers.Dense(dimensions.classes, activation="softmax")(features)
    sites = keras.layers.Dense(dimensions.genotype_length, activation="sigmoid")(features)
    model = keras.Model([image, genotype], [classes, sites])
    # Keras builds with any callable as an activation, such as `Conv1D`, and fails only when the model is run.
    activations = {layer.activation for layer in model.layers if hasattr(layer, "activation")}
    if not all(
        getattr(activation, "__name__", "") in ("linear", "relu", "sigmoid", "softmax") for activation in activations
    ):
        with keras.StatelessScope():
            model([np.zeros((2, *tensor.shape[1:])) for tensor in model.inputs])
    return model, names["loss_weight"]


def in_source_order(model):
    """Keras sorts layers by depth; a variable's creation order is the source's."""
    order = {id(layer): layer._inbound_nodes[0].outputs[0].name for layer in model.layers if layer.weights}
    return sorted(
        (layer for layer in model.layers if layer.weights),
        key=lambda layer: int(order[id(layer)].rpartition("_")[2]),
    )


def inputs(examples):
    dtype = keras.config.floatx()
    return [examples.images.astype(dtype) / 255, examples.genotypes.astype(dtype)]


def targets(examples, classes=10):
    dtype = keras.config.floatx()
    return [np.eye(classes, dtype=dtype)[examples.labels], examples.genotypes[..., 0].astype(dtype)]


def compile_(model, loss_weight, protocol):
    # Keras would round Python floats to float32, even in a float64 model.
    betas = {"beta_1": np.float64(0.9), "beta_2": np.float64(0.999)} if keras.config.floatx() == "float64" else {}
    model.compile(
        keras.optimizers.Adam(protocol.learning_rate, epsilon=protocol.epsilon, **betas),
        loss=["categorical_crossentropy", "mean_squared_error"],
        loss_weights=[loss_weight, 1 - loss_weight],
    )


def as_tensor(array):
    return keras.ops.convert_to_tensor(array, array.dtype)


class Batches(keras.utils.PyDataset):
    def __init__(self, arrays, size):
        super().__init__()
        starts = range(0, len(keras.tree.flatten(arrays)[0]), size)
        self.batches = [keras.tree.map_structure(lambda a, at=at: a[at : at + size], arrays) for at in starts]

    def __len__(self):
        return len(self.batches)

    def __getitem__(self, index):
        return self.batches[index]


def batches(arrays, size):
    """Keras at its quickest. Given arrays, it sleeps after each epoch until tf.data's autotuner next wakes."""
    tensors = keras.tree.map_structure(as_tensor, arrays)
    if NAME == "jax":
        return Batches(tensors, size)
    tf = loaded.tf

    def batch(start):
        return tf.nest.map_structure(lambda tensor: tensor[start : start + size], tensors)

    options = tf.data.Options()
    options.autotune.enabled = False
    return tf.data.Dataset.range(0, len(tf.nest.flatten(arrays)[0]), size).map(batch).with_options(options)


def gradients(model, variables, x, y):
    """The compiled loss on one batch, and its gradients."""

    x, y = keras.tree.map_structure(as_tensor, (x, y))

    def loss(values):
        with keras.StatelessScope(list(zip(variables, values, strict=True))):
            return model.compute_loss(x, y, model(x, training=True))

    values = [keras.ops.convert_to_tensor(variable.numpy(), variable.dtype) for variable in variables]
    if NAME == "jax":
        return loaded.jax.jit(loaded.jax.value_and_grad(loss))(values)

    @loaded.tf.function(autograph=False)
    def taped(values):
        with loaded.tf.GradientTape() as tape:
            tape.watch(values)
            value = loss(values)
        return value, tape.gradient(value, values, unconnected_gradients="zero")

    return taped(values)


def fit(model, loss_weight, x, y, protocol):
    compile_(model, loss_weight, protocol)
    model.fit(batches((tuple(x), tuple(y)), protocol.batch_size), epochs=protocol.epochs, shuffle=False, verbose=0)


def predict(model, evaluation, genotype):
    """The class probabilities and the offspring's sites, for each evaluation image with one genotype."""
    images, genotypes = inputs(evaluation)
    genotypes[:] = genotype[:, None]
    return model.predict(batches(((images, genotypes),), 750), verbose=0)
