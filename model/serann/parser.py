"""Read a source into a `Network`, as Python and Keras would, by walking its `ast`. Nothing is executed."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from math import prod
from typing import Any

from .network import MAX_PARAMETERS, PAPER, Dimensions, Kind, Layer, Network, count_parameters
from .tokens import MAX_SOURCE_LENGTH, VOCABULARY, SourceError, syntax_tree

_REQUIRED = object()
_CONV = {"filters": _REQUIRED, "kernel_size": _REQUIRED, "strides": 1}

# Keras's leading positional arguments with their defaults, then the language's keyword-only ones.
_SIGNATURES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "Dense": ({"units": _REQUIRED, "activation": None}, {}),
    "Conv1D": (_CONV, {"activation": None}),
    "Conv2D": (_CONV, {"activation": None}),
    "MaxPool2D": ({"pool_size": 2, "strides": None}, {}),
    "BatchNormalization": ({"axis": -1}, {}),
    "Reshape": ({"target_shape": _REQUIRED}, {}),
    "concatenate": ({"inputs": _REQUIRED, "axis": -1}, {}),
}
_SPATIAL_AXES = {"Conv1D": 1, "Conv2D": 2, "MaxPool2D": 2}
# As we spell it, and as the paper's authors do.
_BEFORE_THE_DECIMALS = ("loss_weight = 0.", "loss_balance=0.")


@dataclass(frozen=True)
class _Tensor:
    index: int


@dataclass(frozen=True)
class _Function:
    name: str


@dataclass
class _Unapplied:
    """A layer that has been constructed, and awaits its input."""

    name: str
    kind: Kind
    channels: int = 0
    width: int = 1
    stride: int = 1
    activation: str | None = None
    axis: int = -1
    applied: bool = False


_FUNCTIONS = {name: _Function(name) for name in _SIGNATURES}


def parse(source: str, dimensions: Dimensions = PAPER) -> Network:
    """The network that a source builds. Raises `SourceError`, a `ValueError`, if it builds none.

    A network over the parameter cap still builds; `is_viable` applies the cap.
    """
    layers = [Layer("image", dimensions.image), Layer("genotype", (dimensions.genotype_length, 1))]
    names: dict[str, Any] = {**_FUNCTIONS, "X_layer": _Tensor(0), "g_layer": _Tensor(1)}
    for line, statement in _statements(source):
        try:
            _run(statement, names, layers)
        except SourceError as error:
            raise SourceError(f"line {line}: {error}") from None
        except RecursionError:
            raise SourceError(f"line {line}: too deeply nested") from None

    con, loss_weight = names.get("con"), names.get("loss_weight")
    if not isinstance(con, _Tensor):
        raise SourceError("the source must assign a layer's output to `con`")
    if not isinstance(loss_weight, int | float) or not 0 <= loss_weight <= 1:
        raise SourceError("the source must assign a number from 0 to 1 to `loss_weight`")

    features = len(layers)
    layers.append(Layer("flatten", (1, prod(layers[con.index].shape)), (con.index,)))
    layers.append(Layer("dense", (1, dimensions.classes), (features,)))
    layers.append(Layer("dense", (1, dimensions.genotype_length), (features,)))
    live = _without_callable_activations(_without_dead_layers(layers))
    return Network(live, float(loss_weight), count_parameters(live))


def is_viable(source: str, dimensions: Dimensions = PAPER, max_parameters: int = MAX_PARAMETERS) -> bool:
    """Whether a source builds a network within the cap on trainable parameters."""
    # Most mutants differ in the decimals of `loss_weight` alone, which cannot matter.
    stem = source.rstrip("0123456789")
    alike = stem if stem.endswith(_BEFORE_THE_DECIMALS) and len(source) <= MAX_SOURCE_LENGTH else source
    return _is_viable(alike, dimensions, max_parameters)


@lru_cache(maxsize=50_000)
def _is_viable(source: str, dimensions: Dimensions, max_parameters: int) -> bool:
    # Most lethal mutants have a garbled line, and then the rest need not be read.
    unreadable = next((line for line in source.split("\n") if _line_statements(line) is None), None)
    if unreadable is not None and not _may_continue(unreadable):
        return False
    try:
        return parse(source, dimensions).is_viable(max_parameters)
    except SourceError:
        return False


def _may_continue(line: str) -> bool:
    """Whether the next line might complete this one. A string or a comment could hide a bracket."""
    bare = line.replace("'relu'", "").replace("'sigmoid'", "")
    return any(mark in bare for mark in "'\"#\\") or sum(map(bare.count, "([{")) > sum(map(bare.count, ")]}"))


@lru_cache(maxsize=8192)
def _line_statements(line: str) -> list[ast.stmt] | None:
    """None if Python cannot read the line by itself."""
    try:
        return syntax_tree(line).body
    except SourceError:
        return None


def _statements(source: str) -> Iterable[tuple[int, ast.stmt]]:
    # Mutants share nearly all their lines, so lines are read one by one wherever each stands alone.
    if len(source) <= MAX_SOURCE_LENGTH:
        lines = list(takewhile(lambda line: line is not None, map(_line_statements, source.split("\n"))))
        if len(lines) > source.count("\n"):
            return [(number, statement) for number, line in enumerate(lines, 1) for statement in line or ()]
    return [(statement.lineno, statement) for statement in syntax_tree(source).body]


def _run(statement: ast.stmt, names: dict[str, Any], layers: list[Layer]) -> None:
    match statement:
        case ast.Assign(targets, expression):
            value = _evaluate(expression, names, layers)
            for target in targets:
                _assign(target, value, names, layers)
        case ast.Expr(expression):
            _evaluate(expression, names, layers)
        case _:
            raise SourceError("the language has only assignments and expressions")


def _assign(target: ast.expr, value: Any, names: dict[str, Any], layers: list[Layer]) -> None:
    match target:
        case ast.Name(name):
            names[name] = value
        case ast.Tuple(parts) | ast.List(parts) if isinstance(value, tuple) and len(value) == len(parts):
            for part, item in zip(parts, value, strict=True):
                _assign(part, item, names, layers)
        case ast.Attribute(owner, name) if name in VOCABULARY and isinstance(_evaluate(owner, names, layers), _Tensor):
            # A line break that mutates into a dot sets an attribute on a tensor, which nothing reads.
            pass
        case _:
            raise SourceError(f"cannot assign to `{ast.unparse(target)}`")


def _evaluate(node: ast.expr, names: dict[str, Any], layers: list[Layer]) -> Any:
    match node:
        case ast.Name(name):
            if name not in names:
                raise SourceError(f"`{name}` is not defined")
            return names[name]
        case ast.Constant(value):
            return value
        case ast.Call(function, positional, keywords):
            callee = _evaluate(function, names, layers)
            arguments = [_evaluate(argument, names, layers) for argument in positional]
            named = [(keyword.arg, _evaluate(keyword.value, names, layers)) for keyword in keywords]
            if isinstance(callee, _Function):
                bound = _bind(callee.name, arguments, named)
                if callee.name != "concatenate":
                    return _construct(callee.name, bound)
                layers.append(_concatenate(bound["inputs"], bound["axis"], layers))
            elif isinstance(callee, _Unapplied):
                if named or len(arguments) != 1 or not isinstance(arguments[0], _Tensor):
                    raise SourceError(f"{callee.name} takes one layer's output")
                layers.append(_apply(callee, arguments[0].index, layers))
            else:
                raise SourceError(f"`{ast.unparse(function)}` cannot be called")
            return _Tensor(len(layers) - 1)
        case ast.Tuple(items) | ast.List(items):
            return tuple(_evaluate(item, names, layers) for item in items)
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
    raise SourceError(f"`{ast.unparse(node)}` is not in the language")


def _bind(name: str, arguments: list[Any], named: list[tuple[str | None, Any]]) -> dict[str, Any]:
    positional, keyword_only = _SIGNATURES[name]
    if len(arguments) > len(positional):
        raise SourceError(f"{name} takes at most {len(positional)} positional arguments")
    defaults = positional | keyword_only
    given = dict(zip(positional, arguments, strict=False))
    for key, value in named:
        if key is None or key not in defaults:
            raise SourceError(f"{name} has no argument `{key}` in the language; it has {', '.join(defaults)}")
        if key in given:
            raise SourceError(f"{name} is given `{key}` twice")
        given[key] = value
    bound = defaults | given
    for key, value in bound.items():
        if value is _REQUIRED:
            raise SourceError(f"{name} needs `{key}`")
    return bound


def _construct(name: str, arguments: dict[str, Any]) -> _Unapplied:
    def count(key: str) -> int:
        value = arguments[key]
        if type(value) is not int or value < 1:
            raise SourceError(f"`{key}` of {name} must be a whole number, at least 1")
        return value

    activation = arguments.get("activation")
    if isinstance(activation, _Function | _Unapplied):
        activation = "flatten" if isinstance(activation, _Unapplied) and activation.kind == "flatten" else "callable"
    elif activation not in (None, "relu", "sigmoid"):
        raise SourceError(f"the activation of {name} must be 'relu' or 'sigmoid'")
    match name:
        case "Dense":
            return _Unapplied(name, "dense", count("units"), activation=activation)
        case "MaxPool2D":
            stride = count("pool_size" if arguments["strides"] is None else "strides")
            return _Unapplied(name, "pool", width=count("pool_size"), stride=stride)
        case "BatchNormalization":
            # Keras rounds a fractional axis down.
            if not isinstance(arguments["axis"], int | float) or not abs(arguments["axis"]) < 1e9:
                raise SourceError("the axis of BatchNormalization must be a small number")
            return _Unapplied(name, "norm", axis=int(arguments["axis"]))
        case "Reshape":
            if arguments["target_shape"] != (1, -1):
                raise SourceError("the language has only `Reshape((1, -1))`")
            return _Unapplied(name, "flatten")
    return _Unapplied(name, "conv", count("filters"), count("kernel_size"), count("strides"), activation)


def _apply(layer: _Unapplied, index: int, layers: list[Layer]) -> Layer:
    if layer.applied:
        raise SourceError(f"{layer.name} is applied twice; the language has no shared weights")
    layer.applied = True
    *extent, channels = shape = layers[index].shape
    if layer.kind == "flatten":
        return Layer("flatten", (1, prod(shape)), (index,))
    if layer.kind == "norm":
        return Layer("norm", shape, (index,), axis=_axis(layer.name, layer.axis, len(shape)))
    if layer.kind != "dense":
        if len(extent) != _SPATIAL_AXES[layer.name]:
            raise SourceError(f"{layer.name} cannot take an input of shape {shape}")
        if layer.width > min(extent):
            raise SourceError(f"{layer.name} of width {layer.width} is wider than its input of shape {shape}")
        extent = [(size - layer.width) // layer.stride + 1 for size in extent]
    # Any stride that leaves a single position gives the same network.
    stride = layer.stride if max(extent) > 1 else min(layer.stride, layer.width)
    shape = (*extent, layer.channels or channels)
    return Layer(layer.kind, shape, (index,), layer.width, stride, layer.activation)


def _concatenate(inputs: Any, axis: Any, layers: list[Layer]) -> Layer:
    if not isinstance(inputs, tuple) or not inputs or not all(isinstance(item, _Tensor) for item in inputs):
        raise SourceError("concatenate takes a list of layers' outputs")
    shapes = [layers[item.index].shape for item in inputs]
    rank = len(shapes[0])
    at = _axis("concatenate", axis, rank)
    others = {(len(shape), shape[: rank + at], shape[rank + at + 1 :]) for shape in shapes}
    if len(others) > 1:
        raise SourceError(f"concatenate cannot join shapes {' and '.join(map(str, shapes))}")
    joined = list(shapes[0])
    joined[at] = sum(shape[at] for shape in shapes)
    return Layer("concatenate", tuple(joined), tuple(item.index for item in inputs), axis=at)


def _axis(name: str, axis: Any, rank: int) -> int:
    """Keras counts the batch axis as 0; we count back from the end."""
    if type(axis) is not int or not 1 <= abs(axis) <= rank:
        raise SourceError(f"{name} cannot work along that axis of an input with {rank} axes")
    return axis if axis < 0 else axis - rank - 1


def _without_callable_activations(layers: tuple[Layer, ...]) -> tuple[Layer, ...]:
    """Keras builds with any callable as an activation. Of the language's, only `Reshape((1, -1))` then trains, and
    only where it changes nothing for the next layer."""
    for layer in layers:
        if layer.activation == "callable":
            raise SourceError("an activation must be 'relu' or 'sigmoid'")
        for source in (layers[index] for index in layer.inputs):
            if source.activation == "flatten" and layer.kind != "flatten" and source.shape[:-1] != (1,):
                raise SourceError("an activation flattens an output that the next layer needs whole")
    return tuple(layer._replace(activation=None) if layer.activation == "flatten" else layer for layer in layers)


def _without_dead_layers(layers: list[Layer]) -> tuple[Layer, ...]:
    live = {0, 1, len(layers) - 2, len(layers) - 1}
    for index in reversed(range(len(layers))):
        if index in live:
            live.update(layers[index].inputs)
    if len(live) == len(layers):
        return tuple(layers)
    renumbered = {old: new for new, old in enumerate(sorted(live))}
    return tuple(layers[old]._replace(inputs=tuple(renumbered[i] for i in layers[old].inputs)) for old in renumbered)
