"""A shorthand for writing sources in tests."""

from evolarium.model.serann.generator import MERGE

DENSE = "Dense(units=12, activation='relu')"
SIGMOID = "Dense(units=9, activation='sigmoid')"
NORM = "BatchNormalization()"


def conv(axes, filters, width, stride=1):
    return f"Conv{axes}D(filters={filters}, kernel_size={width}, strides={stride})"


def pool(size):
    return f"MaxPool2D(pool_size={size})"


def source(image=(), genotype=(), merged=(DENSE,), loss_weight="0.3000"):
    """A layer with ` = ` in it is a whole line."""

    def lines(name, layers):
        return [layer if " = " in layer else f"{name} = {layer}({name})" for layer in layers]

    body = [*lines("X_layer", image), *lines("g_layer", genotype), MERGE, *lines("con", merged)]
    return "\n".join([*body, f"loss_weight = {loss_weight}"])


ANCESTOR = source([pool(2)], [conv(1, 16, 5)], ["Dense(units=160, activation='relu')"], "0.2000")
EVERY_KERNEL = source(
    [conv(2, 8, 5), NORM, pool(2), DENSE], [conv(1, 4, 3), "Dense(units=40, activation='sigmoid')"], ["Dense(40)"]
)
